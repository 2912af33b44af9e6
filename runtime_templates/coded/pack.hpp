// Writes a coded matrix, when the weights are loaded.
#pragma once

#include "runtime_templates/coded/formats.hpp"
#include "runtime_templates/session/worker.hpp"

namespace sofie_runtime {

/// Calls `store(row, column, code)` for a part of a matrix, and for the padding up to a multiple of columns that
/// follows its last one. Keeps the header's note on whether all weights are finite.
template <class Format, class T, class Store>
void for_each_code(Index columns, Index multiple, float* packed, Range rows, Range part, Grid<const T> b,
                   const Store& store) {
  const Index end = part.last == columns ? round_up(columns, multiple) : part.last;
  bool is_finite = true;
  for (Index first = part.first; first < end; first += coded_panel)
    for (Index k = rows.first; k < rows.last; ++k)
      for (Index column = first; column < lesser(first + coded_panel, end); ++column) {
        const auto code = Format::encode(b(k - rows.first, lesser(column, columns - 1) - part.first));
        if constexpr (!has_scales<Format>) is_finite = is_finite && Format::is_finite(code);
        store(k, column, code);
      }
  if (has_scales<Format>) return;
  if (!is_finite || (rows.first == 0 && part.first == 0)) *packed = is_finite ? 1 : 0;
}

struct CountLanes {
  template <class V>
  SOFIE_INLINE static void run(Index* lanes) {
    *lanes = V::lanes;
  }
};

/// `b` holds these rows and this part of the columns. The parts must come in order.
template <class Format, Index block, class T>
SOFIE_NOINLINE void pack_coded(const Worker& worker, Index depth, Index columns, float* packed, Range rows, Range part,
                               Grid<const T> b) {
  const CodedLayout layout = coded_layout<Format, block>(depth);
  const Index start = layout.codes(0), panel_size = layout.panel_size();
  Index lanes = 0;
  dispatch<CountLanes>(worker.isa, &lanes);
  for_each_code<Format>(columns, coded_panel, packed, rows, part, b, [&](Index k, Index column, auto code) {
    float* const row = packed + start + column / coded_panel * panel_size + k * layout.row_size();
    Format::store(reinterpret_cast<Byte*>(row), column % coded_panel, code, lanes);
  });
}

/// Both have a row for each block.
template <class Format, Index block>
SOFIE_NOINLINE void pack_scales(Index depth, Index columns, float* packed, Grid<const float> scales,
                                Grid<const std::uint8_t> zero_points) {
  constexpr std::uint32_t magnitude = 0x7fffffffU, too_large = 0x7b800000U;  // 2^120, of which 256 overflow.
  const CodedLayout layout = coded_layout<Format, block>(depth);
  *packed = 1;
  for (Index number = 0; number < layout.blocks(); ++number)
    for (Index column = 0; column < round_up(columns, coded_panel); ++column) {
      const Index source = lesser(column, columns - 1), within = column % coded_panel;
      const float scale = packed[layout.scales(column, number) + within] = scales(number, source);
      if ((bit_cast<std::uint32_t>(scale) & magnitude) >= too_large) *packed = 0;
      reinterpret_cast<Byte*>(packed + layout.zero_points(column, number))[within] =
          Format::encode(zero_points(number, source));
    }
}

}  // namespace sofie_runtime
