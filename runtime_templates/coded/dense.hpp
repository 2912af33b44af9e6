// The matrix product whose weights stay narrow.
#pragma once

#include "runtime_templates/coded/few_rows.hpp"
#include "runtime_templates/coded/one_row.hpp"
#include "runtime_templates/coded/tiles.hpp"
#include "runtime_templates/product/shape.hpp"

namespace sofie_runtime {

/// As `dense`, and with its bits, where b is coded.
template <class Format, Index block, Index... widths>
SOFIE_NOINLINE void coded_dense(Worker& worker, const ProductShape& shape, const Rows<float>& y,
                                const Grid<const float>& a, const float* packed, const Finish& finish = {}) {
  const CodedLayout layout = coded_layout<Format, block>(shape.depth);
  float* const positions = room_for_positions(worker, shape.depth, a, packed);
  packed += shape.first_column / coded_panel * layout.panel_size();
  room_to_decode(worker, layout);  // Even for few rows, which may be all that padding has left.
  if (shape.rows == 0) return;
  if (shape.rows == 1)
    return multiply_coded_row<Format>(worker, layout, shape.columns, y.data, a, packed, finish, positions);
  Left left{a, shape.depth};
  Index done = 0;
  if constexpr (sizeof...(widths) == 0 || ((widths >= coded_panel) || ...))
    if (shape.rows <= most_decoding_rows) {
      const CodedOperands operands{{shape.columns, y, left, packed, finish}, layout, nullptr};
      dispatch<FewRows<Format>>(worker.isa, &operands, shape.rows, &done);
    }
  left.is_streamed = a.step == 1 && a.stride == shape.depth;
  if (done < shape.columns)
    multiply_coded_tiles<Format, widths...>(worker, layout, shape.rows, shape.columns - done, {y.data + done, y.stride},
                                            left, packed + done / coded_panel * layout.panel_size(),
                                            finish.from(0, done));
}

}  // namespace sofie_runtime
