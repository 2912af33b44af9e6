// The matrix product of --precision bf16.
#pragma once

#include "runtime_templates/coded/dense.hpp"
#include "runtime_templates/coded/pairs.hpp"

namespace sofie_runtime {

/// As `dense`, for an even depth and contiguous rows, where b comes from `pack_bfloat`.
template <Index... widths>
SOFIE_NOINLINE void bfloat_dense(Worker& worker, const ProductShape& shape, const Rows<float>& y,
                                 const Grid<const float>& a, const float* packed, const Finish& finish = {}) {
  if (!multiplies_pairs(worker)) return coded_dense<BFloat16Codes, 0, widths...>(worker, shape, y, a, packed, finish);
  const Index depth = shape.depth / 2;
  // A band of rows stays in the second-level cache, from its rounding until the last panel has passed.
  const Index band = round_up(ceil_div(64 * 1024, depth), tile_rows);
  float* const pairs = worker.staged.take<float>(band * depth);
  const Left left{{pairs, depth, 1}, depth};
  float* const positions = room_for_positions(worker, depth, left.matrix, packed);
  packed += shape.first_column * depth;
  for (Index first = 0; first < shape.rows; first += band) {
    const Index rows = lesser(band, shape.rows - first);
    const Finish rest = finish.from(first, 0);
    dispatch_pairs<RoundToPairs>(pairs, Rows<const float>{&a(first, 0), a.stride}, rows, shape.depth);
    if (rows == 1) {
      one_row_detail::RowProduct<float> row{depth, shape.columns, y[first], left.matrix, packed, rest, 0, nullptr};
      dispatch_pairs<one_row_detail::Kernel<PairProducts, widths...>>(&row, positions,
                                                                      worker.backwards = !worker.backwards);
    } else {
      multiply_pair_tiles<widths...>(rows, shape.columns, {y[first], y.stride}, left, packed, rest);
    }
  }
}

}  // namespace sofie_runtime
