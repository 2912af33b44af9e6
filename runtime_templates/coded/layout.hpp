// Where the parts of a coded matrix lie: the right side of a product, whose weights are kept in fewer than 32 bits.
//
// It has the header of product/pack.hpp, and then panels of 64 columns. The last is padded with copies
// of its last column. A panel of integers starts with 64 scales and 64 zero points for each block of rows. Then come
// its rows of codes.
#pragma once

#include "runtime_templates/product/layouts.hpp"

namespace sofie_runtime {

inline constexpr Index coded_panel = 64;

/// Sizes count floats.
struct CodedLayout {
  /// Zero points are bytes.
  static constexpr Index block_size = coded_panel + coded_panel / 4;

  Index bits, depth;
  Index block;  ///< The number of rows that share their scales.

  constexpr Index blocks() const { return bits < 16 ? ceil_div(depth, block) : 0; }
  constexpr Index row_size() const { return coded_panel * bits / 32; }
  constexpr Index panel_size() const { return blocks() * block_size + depth * row_size(); }
  constexpr Index size(Index columns) const { return packed_header + ceil_div(columns, coded_panel) * panel_size(); }

  /// These are for the panel that has the column.
  constexpr Index scales(Index column, Index block_number) const {
    return packed_header + column / coded_panel * panel_size() + block_number * block_size;
  }
  constexpr Index zero_points(Index column, Index block_number) const {
    return scales(column, block_number) + coded_panel;
  }
  constexpr Index codes(Index column) const { return scales(column, blocks()); }
};

}  // namespace sofie_runtime
