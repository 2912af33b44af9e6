// What the compiler and the CPU's kernels must agree on. A `Size` is an Index, or the compiler's formula for one.
#pragma once

#include "runtime_templates/core/base.hpp"

namespace sofie_runtime {

/// The heights of all tiles divide this.
inline constexpr Index tile_rows = 24;

/// In floats: what comes before the panels of a packed matrix, and what its rows are padded to at most.
inline constexpr Index packed_header = 16, widest_vector = 16;

/// Up to this many columns, product/narrow.hpp may put the rows in the lanes.
inline constexpr Index most_narrow_columns = widest_vector / 4;

/// Of a matrix in the layout of product/pack.hpp. It is the same on every machine.
template <class Size>
constexpr Size packed_size(Size depth, Size columns) {
  return packed_header + depth * ceil_div(columns, widest_vector) * widest_vector;
}

/// Winograd's method takes this many outputs at a time, and needs a whole vector of channels.
inline constexpr Index winograd_panel = 64, least_winograd_channels = widest_vector;

/// Winograd's method keeps the weights as they are too, padded to a cache line.
template <class Size>
constexpr Size plain_filter_size(Size channels, Size outputs) {
  return ceil_div(9 * channels * outputs, widest_vector) * widest_vector;
}

/// After those, each panel of outputs has a packed matrix for each point of a tile.
template <class Size>
constexpr Size winograd_size(Index tile, Size channels, Size outputs) {
  const Size further_headers = packed_header * (ceil_div(outputs, winograd_panel) - 1);
  return plain_filter_size(channels, outputs) +
         (tile + 2) * (tile + 2) * (packed_size(channels, outputs) + further_headers);
}

}  // namespace sofie_runtime
