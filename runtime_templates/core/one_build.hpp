// Two builds of one version of sofie-gen share a namespace, though a file may differ between them. The linker then
// keeps one build's code for both.
#pragma once

#include <initializer_list>

#include "runtime_templates/core/error.hpp"

namespace sofie_runtime {

/// Each embedded file comes with a function that returns the hash of its text, and that is linked as its code is.
inline void expect_one_build(std::initializer_list<unsigned long long (*)()> hashes, unsigned long long sum) {
  // The compiler would otherwise answer from the definitions that it sees.
  for (auto* const volatile hash : hashes) sum -= hash();
  if (sum != 0) fail("this program has headers from different builds of one version of sofie-gen: generate all again");
}

}  // namespace sofie_runtime
