// Runs a kernel with the widest vectors that the machine has.
//
// A kernel is a struct with `template <class V> SOFIE_INLINE static void run(...)`. All that it calls with a V must be
// SOFIE_INLINE too, and take vectors by const reference.
#pragma once

#include "runtime_templates/simd/scalar.hpp"
#if !SOFIE_GEN_CUDA
#if !SOFIE_GEN_REFERENCE
#include "runtime_templates/simd/neon.hpp"
#include "runtime_templates/simd/x86.hpp"
#endif
#endif

namespace sofie_runtime {

enum class Isa { baseline, avx2, avx512 };

#if SOFIE_GEN_CUDA
/// A CUDA thread is one lane.
SOFIE_INLINE Isa best_isa() { return Isa::baseline; }

template <class Kernel, class... Args>
SOFIE_INLINE void dispatch(Isa /*isa*/, Args... args) {
  Scalar::call<Kernel>(args...);
}
#else
/// Asks the CPU itself, since ROOT's interpreter cannot link __builtin_cpu_supports.
inline Isa detect_isa() {
#if !SOFIE_GEN_REFERENCE
#if defined(SOFIE_GNU_VECTORS) && defined(__x86_64__)
  unsigned a = 0, b = 0, c = 0, d = 0;
  const auto cpuid = [&](unsigned leaf) { __asm__("cpuid" : "=a"(a), "=b"(b), "=c"(c), "=d"(d) : "a"(leaf), "c"(0U)); };
  const auto has = [](unsigned word, unsigned bits) { return (word & bits) == bits; };
  constexpr unsigned fma_xsave_avx = 1U << 12 | 1U << 27 | 1U << 28, avx2_bit = 1U << 5;
  constexpr unsigned avx512_f_dq_bw_vl = 1U << 16 | 1U << 17 | 1U << 30 | 1U << 31;
  constexpr unsigned ymm_state = 0x06, zmm_state = 0xe6;

  cpuid(0);
  if (a < 7) return Isa::baseline;
  cpuid(1);
  if (!has(c, fma_xsave_avx)) return Isa::baseline;
  unsigned saved_state = 0;
  __asm__ volatile("xgetbv" : "=a"(saved_state), "=d"(d) : "c"(0U));
  cpuid(7);
  if (has(saved_state, zmm_state) && has(b, avx512_f_dq_bw_vl | avx2_bit)) return Isa::avx512;
  if (has(saved_state, ymm_state) && has(b, avx2_bit)) return Isa::avx2;
#endif
#endif
  return Isa::baseline;
}

inline Isa best_isa() {
  static const Isa isa = detect_isa();
  return isa;
}

/// Instruction sets below the one that the compiler's flags guarantee are not compiled.
template <class Kernel, class... Args>
SOFIE_INLINE void dispatch([[maybe_unused]] Isa isa, Args... args) {
#if SOFIE_GEN_REFERENCE
  Scalar::call<Kernel>(args...);
#else
#if !defined(SOFIE_GNU_VECTORS)
  Scalar::call<Kernel>(args...);
#elif defined(__aarch64__)
  neon::Vec::call<Kernel>(args...);
#elif defined(__AVX512F__) && defined(__AVX512DQ__) && defined(__AVX512BW__) && defined(__AVX512VL__)
  avx512::Vec::call<Kernel>(args...);
#elif defined(__AVX2__) && defined(__FMA__)
  if (isa == Isa::avx512) return avx512::Vec::call<Kernel>(args...);
  avx2::Vec::call<Kernel>(args...);
#else
  if (isa == Isa::avx512) return avx512::Vec::call<Kernel>(args...);
  if (isa == Isa::avx2) return avx2::Vec::call<Kernel>(args...);
  sse2::Vec::call<Kernel>(args...);
#endif
#endif
}
#endif

}  // namespace sofie_runtime
