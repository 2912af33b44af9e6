// The right side of a matrix product, in the order in which the tiles read it.
//
// The columns are cut into panels, each stored row by row. Panels are as wide as the machine's tiles, except the last,
// which is padded to whole vectors with copies of a column: zeros would turn an infinity into NaN, and raise a flag.
// A header in front says whether every element is finite.
#pragma once

#include "runtime_templates/math/basic.hpp"
#include "runtime_templates/product/layouts.hpp"
#include "runtime_templates/session/worker.hpp"
#include "runtime_templates/simd/partial.hpp"

namespace sofie_runtime {

/// The width of a panel, in vectors.
template <class V>
inline constexpr int panel_vectors = V::registers >= 32 || V::lanes == 1 ? 4 : 2;

template <class V>
inline constexpr Index panel_width = panel_vectors<V>* V::lanes;

template <class T>
bool is_known_finite(const T* packed) {
  return packed[0] != 0;
}

/// By its bits, which `fast_math` cannot reason about.
template <class T>
bool has_finite_bits(T x) {
  constexpr BitsOf<T> exponent = Format<ScalarOf<T>>::infinity;
  return (bit_cast<BitsOf<T>>(x) & exponent) != exponent;
}

namespace pack_detail {

struct Kernel {
  template <class V, class T>
  SOFIE_INLINE static void run(Index depth, Index columns, T* packed, Grid<const T> b) {
    *packed = 0;
    T* to = packed + packed_header;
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

template <class T>
SOFIE_NOINLINE void pack(const Worker& worker, Index depth, Index columns, T* packed, Grid<const T> b) {
  dispatch<pack_detail::Kernel, T>(worker.isa, depth, columns, packed, b);
}

/// Also looks for infinities and NaN, which is worth it for a matrix that is used many times.
template <class T>
SOFIE_NOINLINE void pack_weights(const Worker& worker, Index depth, Index columns, T* packed, Grid<const T> b) {
  pack(worker, depth, columns, packed, b);
  for (Index k = 0; k < depth; ++k)
    for (Index i = 0; i < columns; ++i)
      if (!has_finite_bits(b(k, i))) return;
  *packed = 1;
}

}  // namespace sofie_runtime
