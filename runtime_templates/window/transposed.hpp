// A transposed convolution: a product and a fold, with their bits, of which only a few patches exist at a time.
#pragma once

#include "runtime_templates/product/tiles.hpp"
#include "runtime_templates/window/fold.hpp"

namespace sofie_runtime {

namespace transposed_detail {

/// Loads a block of rows first, since a partial vector that is loaded just after its neighbour was stored would wait.
struct Finishing {
  template <class V>
  SOFIE_INLINE static void run(Index rows, Index columns, Rows<float> y, Finish finish) {
    constexpr Index block = 16;
    for (Index first = 0; first < rows; first += block)
      for_each_vector<V>(columns, [&](Index column, Index count) SOFIE_INLINE_LAMBDA {
        const V bias = finish.bias_at<V>(column, count);
        const Index height = lesser(block, rows - first);
        V sums[block];
        for (Index r = 0; r < height; ++r) sums[r] = load_some<V>(y[first + r] + column, count) + bias;
        for (Index r = 0; r < height; ++r)
          store_some(y[first + r] + column, finish.after_bias(sums[r], 0, 0, count), count);
      });
  }
};

}  // namespace transposed_detail

/// As `fold` of x times the weights. `packed` has one matrix, or one for each tap of the first axis. In that case a
/// range of lines takes only the products that land in it.
SOFIE_NOINLINE inline void transposed_conv(Worker& worker, const Window& window, Range lines, Rows<float> y,
                                           Rows<const float> x, Index depth, Index matrices, const float* packed,
                                           const Finish& finish = {}) {
  const Axis& a = window.axes[0];
  const Index columns = window.taps() / matrices * window.channels, stride = round_up(columns, widest_vector);
  // The patches stay in the first-level cache, unless the weights have to come from further away.
  constexpr Index cached_floats = 4 * 1024;
  const Index most_rows = round_up(greater(cached_floats / greater(stride, 1), lesser(depth / 4, 96)) + 1, tile_rows);
  float* const patches = worker.numbers.take<float>(most_rows * stride);
  fold_detail::for_each_piece(window, lines, y, [&](const fold_detail::Piece& whole, Index image) {
    // The last tap of a line comes from its first position.
    for (Index tap = matrices; tap-- > 0;) {
      fold_detail::Piece piece = whole;
      piece.window.axes[0].taps = a.taps / matrices;
      piece.window.axes[0].pad -= tap * a.dilation;
      const Range positions = fold_detail::positions_in(piece);
      for (Index first = positions.first; first < positions.last; first += most_rows) {
        const Index rows = lesser(most_rows, positions.last - first);
        multiply_tiles(worker, rows, columns, {patches, stride},
                       {{x[image * a.positions * window.line_positions() + first], x.stride, 1}, depth},
                       packed + tap * packed_size(depth, columns), {});
        dispatch<fold_detail::Kernel>(worker.isa, &piece, Range{first, first + rows},
                                      Rows<const float>{patches, stride});
      }
    }
    if (finish.bias == nullptr && !finish.clamps()) return;
    const Index pixels = whole.images * whole.window.axes[0].extent * window.axes[1].extent * window.axes[2].extent;
    dispatch<transposed_detail::Finishing>(worker.isa, pixels, window.channels, whole.y, finish);
  });
}

}  // namespace sofie_runtime
