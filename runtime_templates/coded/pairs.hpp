// Products of bfloat16 factors with AVX-512 BF16, for --precision bf16.
//
// A step in depth is a pair of factors, which has the place of a float, on both sides: the matrix has the layout of
// product/pack.hpp. The instructions round to even, take subnormal numbers for zeros, and raise no flags.
#pragma once

#include "runtime_templates/coded/pack.hpp"
#include "runtime_templates/product/tiles.hpp"
#include "runtime_templates/simd/extensions.hpp"

namespace sofie_runtime {

#if defined(SOFIE_GNU_VECTORS) && defined(__x86_64__)
namespace avx512 {

SOFIE_AVX512 inline void add_pair_products(Vec& sum, const Vec& a, const Vec& b) {
  __asm__("vdpbf16ps {%2, %1, %0|%0, %1, %2}" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
}

/// vcvtne2ps2bf16 would do all of this, but Bochs 3.0, which the tests run on, gets it wrong.
SOFIE_AVX512 inline void round_to_pairs(Vec& pairs, const Vec& first, const Vec& second) {
  using Half = float __attribute__((vector_size(32)));
  Half low, high;
  __asm__("vcvtneps2bf16 {%1, %0|%0, %1}" : "=v"(low) : "v"(first.raw));
  __asm__("vcvtneps2bf16 {%1, %0|%0, %1}" : "=v"(high) : "v"(second.raw));
  __asm__("vinsertf64x4 {$1, %2, %g1, %0|%0, %g1, %2, 1}" : "=v"(pairs.raw) : "v"(low), "v"(high));
}

}  // namespace avx512

inline constexpr bool may_have_pairs = assembles_bfloat_dots && is_offered(Isa::avx512);
using PairVector = avx512::Vec;
#else
inline constexpr bool may_have_pairs = false;
using PairVector = Scalar;
#endif

/// Otherwise the weights are a coded matrix, and the left side stays as it is.
inline bool multiplies_pairs(const Worker& worker) {
  return may_have_pairs && worker.isa == Isa::avx512 && extensions_of<PairVector>().bfloat_dots;
}

/// Runs a kernel that only a processor which `multiplies_pairs` gets to.
template <class Kernel, class... Args>
SOFIE_INLINE void dispatch_pairs([[maybe_unused]] Args... args) {
  if constexpr (may_have_pairs) PairVector::call<Kernel>(args...);
}

/// The arithmetic of a tile. A pair is never taken for a float: it may well look like a signalling NaN.
struct PairProducts : FusedProducts {
  template <class V>
  SOFIE_INLINE static V left(const float* step) {
    std::uint32_t pair = 0;
    std::memcpy(&pair, step, sizeof pair);
    return V::from_bits(pair);
  }
  template <class V>
  SOFIE_INLINE static V add(const V& left, const V& right, const V& sum) {
    V total = sum;
    add_pair_products(total, left, right);
    return total;
  }
  template <class V>
  SOFIE_INLINE static auto are_zero(const V& steps) {
    return bits_less(bits_and(steps, V::from_bits(0x7fff7fff)), V::from_bits(1));
  }
};

/// Makes `pairs` pairs of each row's floats. The rows of the result lie end to end, and may start where the floats do.
struct RoundToPairs {
  template <class V>
  SOFIE_INLINE static void run(float* to, Rows<const float> from, Index rows, Index pairs) {
    for (Index row = 0; row < rows; ++row, to += pairs)
      for_each_vector<V>(pairs, [&](Index i, Index count) SOFIE_INLINE_LAMBDA {
        const float* const floats = from[row] + 2 * i;
        const Index first = lesser(2 * count, V::lanes);
        V rounded;
        round_to_pairs(rounded, load_some<V>(floats, first), load_some<V>(floats + first, 2 * count - first));
        store_some(to + i, rounded, count);
      });
  }
};

/// As `pack_coded`, for an even depth. Either layout has the same size for 64 columns.
template <class T>
SOFIE_NOINLINE void pack_bfloat(const Worker& worker, Index depth, Index columns, float* packed, Range rows, Range part,
                                Grid<const T> b) {
  if (!multiplies_pairs(worker)) return pack_coded<BFloat16Codes, 0>(worker, depth, columns, packed, rows, part, b);
  const auto store = [&](Index k, Index column, BFloat16 code) {
    const Index within = column % coded_panel, first = column - within;
    const Index width = round_up(lesser(coded_panel, columns - first), widest_vector);
    float* const pair = packed + packed_header + first * (depth / 2) + k / 2 * width + within;
    BFloat16Codes::store(reinterpret_cast<Byte*>(pair), k % 2, code);
  };
  for_each_code<BFloat16Codes>(columns, widest_vector, packed, rows, part, b, store);
}

}  // namespace sofie_runtime
