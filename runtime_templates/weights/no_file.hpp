// What a header whose weights are embedded says when it is given others.
#pragma once

#include <cstdio>
#include <string>

#include "runtime_templates/core/base.hpp"

namespace sofie_runtime {

inline constexpr const char* weight_file_advice = "generate the header with --weights safetensors to load others";

[[noreturn]] inline void refuse_weights(const char* model, const std::string& given) {
  fail(std::string(model) + " has its weights embedded, and cannot load " + given + "; " + weight_file_advice);
}

/// Once for each model.
template <class Weights>
void note_ignored_file(const char* model, const std::string& path) {
  if (path.empty()) return;
  [[maybe_unused]] static const int once = std::fprintf(stderr, "%s has its weights embedded, so '%s' is ignored; %s\n",
                                                        model, path.c_str(), weight_file_advice);
}

}  // namespace sofie_runtime
