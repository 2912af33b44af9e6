// Runs a kernel with the widest vectors that the machine has.
//
// A kernel is a struct with `template <class V> SOFIE_INLINE static void run(...)`. All that it calls with a V must be
// SOFIE_INLINE too, and take vectors by const reference. For vectors of doubles, simd/doubles.hpp must be included.
#pragma once

#include "runtime_templates/simd/isa.hpp"
#include "runtime_templates/simd/scalar.hpp"
#if !SOFIE_GEN_CUDA
#if !SOFIE_GEN_REFERENCE
#include "runtime_templates/simd/neon.hpp"
#include "runtime_templates/simd/x86.hpp"
#endif
#endif

namespace sofie_runtime {

#if SOFIE_GEN_CUDA
template <class Kernel, class T = float, class... Args>
SOFIE_INLINE void dispatch(Isa /*isa*/, Args... args) {
  ScalarOf<T>::template call<Kernel>(args...);
}
#else
template <class Kernel, class T = float, class... Args>
SOFIE_INLINE void dispatch([[maybe_unused]] Isa isa, Args... args) {
#if SOFIE_GEN_REFERENCE
  ScalarOf<T>::template call<Kernel>(args...);
#else
#if !defined(SOFIE_GNU_VECTORS)
  ScalarOf<T>::template call<Kernel>(args...);
#elif defined(__aarch64__)
  VectorOf<neon::Vec, T>::template call<Kernel>(args...);
#else
  // Instruction sets below the one that the compiler's flags guarantee are not compiled.
#if defined(__AVX512F__) && defined(__AVX512DQ__) && defined(__AVX512BW__) && defined(__AVX512VL__)
  constexpr Isa least = offered_isa(Isa::avx512);
#elif defined(__AVX2__) && defined(__FMA__)
  constexpr Isa least = offered_isa(Isa::avx2);
#else
  constexpr Isa least = offered_isa(Isa::baseline);
#endif
  if constexpr (is_offered(Isa::avx512))
    if (least == Isa::avx512 || isa == Isa::avx512) return VectorOf<avx512::Vec, T>::template call<Kernel>(args...);
  if constexpr (is_offered(Isa::avx2) && least <= Isa::avx2)
    if (least == Isa::avx2 || isa == Isa::avx2) return VectorOf<avx2::Vec, T>::template call<Kernel>(args...);
  if constexpr (least == Isa::baseline) VectorOf<sse2::Vec, T>::template call<Kernel>(args...);
#endif
#endif
}
#endif

}  // namespace sofie_runtime
