// Reads a large matrix from a weight file into the layout of product/pack.hpp, without ever holding a plain copy.
#pragma once

#include "runtime_templates/product/pack.hpp"

namespace sofie_runtime {

namespace read_packed_detail {

/// Packs the part of the matrix that `b` holds. Only the layout depends on V.
struct Kernel {
  template <class V>
  SOFIE_INLINE static void run(Index depth, Index columns, float* packed, Range rows, Range part, Grid<const float> b) {
    for (Index first = part.first - part.first % panel_width<V>; first < part.last; first += panel_width<V>) {
      const Index width = round_up(lesser(panel_width<V>, columns - first), V::lanes);
      const Index begin = greater(first, part.first), end = lesser(first + width, part.last);
      const Index padded_end = end == columns ? first + width : end;
      for (Index k = rows.first; k < rows.last; ++k) {
        float* const to = packed + packed_header + first * depth + k * width;
        for (Index j = begin; j < end; ++j) to[j - first] = b(k - rows.first, j - part.first);
        for (Index j = end; j < padded_end; ++j) to[j - first] = to[end - 1 - first];
      }
    }
  }
};

}  // namespace read_packed_detail

/// As `pack_weights`, of the tensor that `file` is at. The file has the matrix in lines, which are its rows or, if it
/// is `transposed`, its columns. `block` has room for `lines_at_once`.
template <class File>
SOFIE_NOINLINE void read_packed(const Worker& worker, File& file, Index depth, Index columns, bool transposed,
                                float* packed, float* block, Index lines_at_once) {
  constexpr std::uint32_t exponent = 0x7f800000U;
  const Index lines = transposed ? columns : depth, length = transposed ? depth : columns;
  const Grid<const float> b{block, transposed ? 1 : length, transposed ? length : 1};
  std::uint32_t not_finite = 0;
  for (Index first = 0; first < lines; first += lines_at_once) {
    const Range some{first, lesser(first + lines_at_once, lines)}, all{0, length};
    const Index count = (some.last - first) * length;
    file.read_next(block, count);
    for (Index i = 0; i < count; ++i)
      not_finite |= (bit_cast<std::uint32_t>(block[i]) & exponent) == exponent ? 1U : 0U;
    dispatch<read_packed_detail::Kernel>(worker.isa, depth, columns, packed, transposed ? all : some,
                                         transposed ? some : all, b);
  }
  *packed = not_finite == 0 ? 1.0F : 0.0F;
}

}  // namespace sofie_runtime
