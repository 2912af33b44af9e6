// The right side of a matrix product, in the order in which the tiles read it.
//
// The columns are cut into panels, each stored row by row. Panels are as wide as the machine's tiles, except the last,
// which is padded to whole vectors with copies of a column: zeros would turn an infinity into NaN, and raise a flag.
// One cache line in front says whether every element is finite.
#pragma once

#include "runtime_templates/product/layouts.hpp"
#include "runtime_templates/session/worker.hpp"
#include "runtime_templates/simd/partial.hpp"

namespace sofie_runtime {

/// The width of a panel, in vectors.
template <class V>
inline constexpr int panel_vectors = V::registers >= 32 || V::lanes == 1 ? 4 : 2;

template <class V>
inline constexpr Index panel_width = panel_vectors<V>* V::lanes;

inline bool is_known_finite(const float* packed) { return packed[0] != 0; }

namespace pack_detail {

struct Kernel {
  template <class V>
  SOFIE_INLINE static void run(Index depth, Index columns, float* packed, Grid<const float> b) {
    *packed = 0;
    float* to = packed + packed_header;
    for (Index first = 0; first < columns; first += panel_width<V>) {
      const Index here = lesser(panel_width<V>, columns - first), width = round_up(here, V::lanes);
      for (Index k = 0; k < depth; ++k, to += width) {
        if (b.step == 1) {
          for_each_vector<V>(here, [&](Index i, Index count)
                                       SOFIE_INLINE_LAMBDA { load_padded<V>(&b(k, first + i), count).store(to + i); });
        } else {
          V(b(k, first)).store(to + width - V::lanes);
          for (Index i = 0; i < here; ++i) to[i] = b(k, first + i);
        }
      }
    }
  }
};

}  // namespace pack_detail

SOFIE_NOINLINE inline void pack(const Worker& worker, Index depth, Index columns, float* packed, Grid<const float> b) {
  dispatch<pack_detail::Kernel>(worker.isa, depth, columns, packed, b);
}

/// Also looks for infinities and NaN, which is worth it for a matrix that is used many times.
SOFIE_NOINLINE inline void pack_weights(const Worker& worker, Index depth, Index columns, float* packed,
                                        Grid<const float> b) {
  pack(worker, depth, columns, packed, b);
  constexpr std::uint32_t exponent = 0x7f800000U;
  for (Index k = 0; k < depth; ++k)
    for (Index i = 0; i < columns; ++i)
      if ((bit_cast<std::uint32_t>(b(k, i)) & exponent) == exponent) return;
  *packed = 1;
}

}  // namespace sofie_runtime
