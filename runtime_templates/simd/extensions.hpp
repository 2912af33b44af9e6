// Instructions for narrow numbers, which only some processors of an instruction set have.
//
// A kernel writes them as inline assembly within its vector type's code, so they need no vector type of their own.
#pragma once

#include "runtime_templates/simd/isa.hpp"

#if defined(SOFIE_GNU_VECTORS) && defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace sofie_runtime {

struct Extensions {
  bool byte_dots = false;      ///< AVX-512 VNNI, AVX-VNNI with AVX2, or Arm's dot product.
  bool byte_shuffles = false;  ///< AVX-512 VBMI
  bool bfloat_dots = false;    ///< AVX-512 BF16
};

// An assembler is taken to know the instructions that its compiler does.
#if !defined(SOFIE_GNU_VECTORS)
inline constexpr bool assembles_bfloat_dots = false, assembles_avx2_byte_dots = false;
#elif defined(__clang__)
inline constexpr bool assembles_bfloat_dots = true, assembles_avx2_byte_dots = __clang_major__ >= 13;
#else
inline constexpr bool assembles_bfloat_dots = __GNUC__ >= 10, assembles_avx2_byte_dots = __GNUC__ >= 11;
#endif

SOFIE_NOINLINE inline Extensions detect_extensions([[maybe_unused]] Isa isa) {
#if defined(SOFIE_GNU_VECTORS) && defined(__x86_64__)
  if (isa == Isa::baseline) return {};
  const CpuAnswer first = ask_cpu(7), second = first.a > 0 ? ask_cpu(7, 1) : CpuAnswer{};
  const auto has = [](unsigned word, int bit) { return (word >> bit & 1) != 0; };
  if (isa == Isa::avx2) return {assembles_avx2_byte_dots && has(second.a, 4)};
  return {has(first.c, 11), has(first.c, 1), assembles_bfloat_dots && has(second.a, 5)};
#elif defined(SOFIE_GNU_VECTORS) && defined(__ARM_FEATURE_DOTPROD)
  return {true};
#elif defined(SOFIE_GNU_VECTORS) && defined(__linux__)
  return {(getauxval(AT_HWCAP) >> 20 & 1) != 0};
#else
  return {};
#endif
}

/// Tests clear it before they make a Session, so that one build serves processors without them too.
inline bool& uses_extensions() {
  static bool uses = true;
  return uses;
}

/// Those that go with this vector type.
template <class V>
Extensions extensions_of() {
  static const Extensions found = detect_extensions(V::lanes == 16  ? Isa::avx512
                                                    : V::lanes == 8 ? Isa::avx2
                                                                    : Isa::baseline);
  return V::lanes > 1 && uses_extensions() ? found : Extensions{};
}

}  // namespace sofie_runtime
