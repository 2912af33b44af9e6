// Entry points like those of generated headers, for test_emulation.py.
#include "runtime_templates/simd/extensions.hpp"
#include "tests/harness/shim.hpp"

namespace {

const char* give(shim::Tensor* out, const std::vector<float>& values) {
  static std::vector<float> kept;
  kept = values;
  *out = {kept.data(), 'f', sizeof(float), 1, {static_cast<std::int64_t>(kept.size())}};
  return nullptr;
}

const float* floats(const shim::Tensor* in) { return static_cast<const float*>(in->data); }

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses)
#define PROBE(name)                                                \
  extern "C" const char* create_##name(void**) { return nullptr; } \
  extern "C" const char* run_##name(void*, [[maybe_unused]] const shim::Tensor* in, shim::Tensor* out, long)
// NOLINTEND(bugprone-macro-parentheses)

PROBE(features) {
  using namespace sofie_runtime;
  const Extensions has = detect_extensions(best_isa());
  const auto number = [](auto value) { return static_cast<float>(static_cast<int>(value)); };
  return give(out, {number(best_isa()), number(has.byte_dots), number(has.byte_shuffles), number(has.bfloat_dots)});
}

PROBE(quotient) { return give(out, {floats(in)[0] / floats(in)[1]}); }
