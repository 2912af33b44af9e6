// Packs a large matrix as product/pack.hpp does, but part by part, so that no plain copy of it need ever be whole.
#pragma once

#include "runtime_templates/product/pack.hpp"

namespace sofie_runtime {

namespace pack_part_detail {

/// Only the layout depends on V.
struct Kernel {
  template <class V, class T>
  SOFIE_INLINE static void run(Index depth, Index columns, T* packed, Range rows, Range part, Grid<const T> b) {
    for (Index first = part.first - part.first % panel_width<V>; first < part.last; first += panel_width<V>) {
      const Index width = round_up(lesser(panel_width<V>, columns - first), V::lanes);
      const Index begin = greater(first, part.first) - first, end = lesser(first + width, part.last) - first;
      const Index padded_end = first + end == columns ? width : end;
      for (Index k = rows.first; k < rows.last; ++k) {
        T* const to = packed + packed_header + first * depth + k * width;
        for (Index j = begin; j < end; ++j) {
          to[j] = b(k - rows.first, first + j - part.first);
          if (!has_finite_bits(to[j])) *packed = 0;
        }
        for (Index j = end; j < padded_end; ++j) to[j] = to[end - 1];
      }
    }
  }
};

}  // namespace pack_part_detail

/// As `pack_weights`, where `b` holds only these rows and this part of the columns. The first part must come first.
template <class T>
SOFIE_NOINLINE void pack_part(const Worker& worker, Index depth, Index columns, T* packed, Range rows, Range part,
                              Grid<const T> b) {
  if (rows.first == 0 && part.first == 0) *packed = 1;
  dispatch<pack_part_detail::Kernel, T>(worker.isa, depth, columns, packed, rows, part, b);
}

}  // namespace sofie_runtime
