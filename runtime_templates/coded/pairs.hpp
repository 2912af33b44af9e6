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

/// Makes pairs of each row's floats, the last with a zero if need be. The rows of the result lie end to end, and may
/// start where the floats do.
struct RoundToPairs {
  template <class V>
  SOFIE_INLINE static void run(float* to, Rows<const float> from, Index rows, Index length) {
    const Index whole = length / (2 * V::lanes), rest = length % (2 * V::lanes), first = lesser(rest, V::lanes);
    for (Index row = 0; row < rows; ++row, to += ceil_div(rest, 2)) {
      const float* floats = from[row];
      V rounded;
      for (Index i = 0; i < whole; ++i, floats += 2 * V::lanes, to += V::lanes) {
        round_to_pairs(rounded, V::load(floats), V::load(floats + V::lanes));
        rounded.store(to);
      }
      if (rest == 0) continue;
      round_to_pairs(rounded, V::load(floats, first), V::load(floats + first, rest - first));
      rounded.store(to, ceil_div(rest, 2));
    }
  }
};

/// Of rows that lie end to end.
inline void round_in_place(float* floats, Index rows, Index length) {
  const Index joined = length % 2 == 0 ? rows : 1;
  dispatch_pairs<RoundToPairs>(floats, Rows<const float>{floats, length}, rows / greater(joined, 1), length * joined);
}

/// As `multiply_tiles`, where both sides hold pairs.
template <Index... widths>
void multiply_pair_tiles(Index rows, Index columns, const Rows<float>& y, const Left& a, const float* packed,
                         const Finish& finish) {
  const tile_detail::Operands<float> operands{columns, y, a, packed, finish};
  dispatch_pairs<tile_detail::Kernel<PairProducts, widths...>>(&operands, rows);
}

/// As `pack_coded`. The depth is even, and then either layout has the same size for 64 columns. Or it is made of runs
/// of `odd_run` rows, each of which gets one more of zeros.
template <class T, Index odd_run>
SOFIE_NOINLINE void pack_bfloat(const Worker& worker, Index depth, Index columns, float* packed, Range rows, Range part,
                                Grid<const T> b) {
  if (!multiplies_pairs(worker)) return pack_coded<BFloat16Codes, 0>(worker, depth, columns, packed, rows, part, b);
  const auto padded = [](Index k) { return odd_run > 0 ? k + k / greater(odd_run, 1) : k; };
  const auto store = [&](Index k, Index column, BFloat16 code) {
    const Index within = column % coded_panel, first = column - within, place = padded(k);
    const Index width = round_up(lesser(coded_panel, columns - first), widest_vector);
    auto* const pair =
        reinterpret_cast<Byte*>(packed + packed_header + first * (padded(depth) / 2) + place / 2 * width + within);
    BFloat16Codes::store(pair, place % 2, code);
    if (padded(k + 1) > place + 1) BFloat16Codes::store(pair, 1, {});
  };
  for_each_code<BFloat16Codes>(columns, widest_vector, packed, rows, part, b, store);
}

}  // namespace sofie_runtime
