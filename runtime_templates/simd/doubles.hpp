// The vectors of doubles. They have the interface and the size of those of floats, and so half as many lanes.
#pragma once

#include "runtime_templates/simd/scalar.hpp"
#if !SOFIE_GEN_CUDA
#if !SOFIE_GEN_REFERENCE
#include "runtime_templates/simd/neon_doubles.hpp"
#include "runtime_templates/simd/x86_doubles.hpp"
#endif
#endif

namespace sofie_runtime {

namespace scalar_doubles {
#define SOFIE_NUMBER double
#include "runtime_templates/simd/scalar_body.inc"
#undef SOFIE_NUMBER
}  // namespace scalar_doubles

template <>
struct Counterpart<Scalar, double> {
  using Type = scalar_doubles::Scalar;
};

}  // namespace sofie_runtime
