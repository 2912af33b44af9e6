// softmax(q k + mask) v for one head, a few queries at a time: the scores stay in cache, and are never all in memory.
// The bits are those of the two products and the softmax taken one after the other.
#pragma once

#include "runtime_templates/kernels/copy.hpp"
#include "runtime_templates/kernels/softmax.hpp"
#include "runtime_templates/product/shape.hpp"
#include "runtime_templates/product/tiles.hpp"

namespace sofie_runtime {

/// k is [depth, keys]. With `drops_nans`, a query whose weights are NaN, as when all keys are masked, has zero weights.
SOFIE_NOINLINE inline void attention(Worker& worker, AttentionShape shape, Rows<float> y, Grid<const float> q,
                                     Grid<const float> k, Grid<const float> v, Rows<const float> mask,
                                     bool drops_nans) {
  constexpr Index tile = tile_rows;
  const Index stride = round_up(shape.keys, 16);
  const Index keys_size = packed_size(shape.depth, shape.keys), values_size = packed_size(shape.keys, shape.columns);
  float* const keys = worker.numbers.take<float>(keys_size + values_size + greater(tile + 8, shape.depth) * stride);
  float* const values = keys + keys_size;
  const Rows<float> scores{values + values_size, stride};

  if (k.step != 1 && k.stride == 1) {
    transpose(worker, {1, shape.depth, shape.keys}, {scores.data, 0, stride, 1}, {k.data, 0, 1, k.step});
    k = {scores.data, stride, 1};
  }
  pack(worker, shape.depth, shape.keys, keys, k);
  pack(worker, shape.keys, shape.columns, values, v);

  for (Index first = 0, rows = 0; first < shape.queries; first += rows) {
    rows = shape.queries - first <= tile + 8 ? shape.queries - first : tile;
    multiply_tiles(worker, rows, shape.keys, scores, {{&q(first, 0), q.stride, q.step}, shape.depth}, keys,
                   Finish{nullptr, mask}.from(first, 0));
    softmax<false>(worker, rows, shape.keys, scores, {scores.data, stride});
    // One NaN among a row's weights makes them all NaN.
    for (Index row = 0; drops_nans && shape.keys > 0 && row < rows; ++row)
      if (is_nan(Scalar(*scores[row]))) std::memset(scores[row], 0, static_cast<std::size_t>(stride) * sizeof(float));
    multiply_tiles(worker, rows, shape.columns, {y[first], y.stride}, {{scores.data, stride, 1}, shape.keys}, values,
                   {});
  }
}

}  // namespace sofie_runtime
