// Depthwise convolution and pooling whose windows overlap along the last axis, with the bits of channelwise.hpp.
//
// A tile of neighbouring positions loads each pixel once for all the windows that hold it. A table says where the
// pixels lie, so the edges take the same path as the interior.
#pragma once

#include "runtime_templates/simd/prefetch.hpp"
#include "runtime_templates/window/channelwise.hpp"

namespace sofie_runtime {

namespace overlapping_detail {

inline constexpr int height = 7, longest_stretch = 16 * height;

/// Neighbouring positions along the last axis.
struct Stretch {
  const float* const* pixels;  ///< For each row of taps, `span` pixels: enough for whole tiles.
  Index tap_rows, span, channels, first_row, positions;
};

template <int taps, int stride>
struct Kernel {
  /// A cache line of each pixel that the tile at `first` is the first to read. A large image has left the cache by the
  /// time that it is read, and in an order that the processor does not foresee.
  SOFIE_INLINE static void read_ahead(const Stretch& stretch, Index first, Index channel) {
    for (Index tap_row = greater(0, stretch.tap_rows - stride); tap_row < stretch.tap_rows; ++tap_row) {
      const float* const* const pixels = stretch.pixels + tap_row * stretch.span + first * stride + taps - stride;
      SOFIE_UNROLL
      for (int i = 0; i < height * stride; ++i) prefetch<Cache::first>(pixels[i] + channel);
    }
  }

  template <class V, class Rule>
  SOFIE_INLINE static void run(const Stretch* of_call, Rows<float> y, const Rule* given) {
    const Stretch stretch = *of_call;
    const Rule rule = *given;
    for (Index first = 0; first < stretch.positions; first += height)
      for_each_vector<V>(stretch.channels, [&](Index channel, Index count) SOFIE_INLINE_LAMBDA {
        if (channel % 16 == 0 && first + height < stretch.positions) read_ahead(stretch, first + height, channel);
        V sums[height];
        SOFIE_UNROLL
        for (V& sum : sums) sum = hidden_constant(Rule::filler);
        const float* const* pixels = stretch.pixels + first * stride;
        for (Index tap_row = 0; tap_row < stretch.tap_rows; ++tap_row, pixels += stretch.span) {
          V weights[taps];
          SOFIE_UNROLL
          for (int t = 0; t < taps; ++t) weights[t] = rule.template weight<V>(tap_row * taps + t, channel, count);
          SOFIE_UNROLL
          for (int i = 0; i < (height - 1) * stride + taps; ++i) {
            const V x = pinned(load_some<V>(pixels[i] + channel, count));
            SOFIE_UNROLL
            for (int t = i % stride; t < taps; t += stride)
              if (const int r = (i - t) / stride; r >= 0 && r < height) sums[r] = Rule::add(sums[r], x, weights[t]);
          }
        }
        SOFIE_UNROLL
        for (int r = 0; r < height; ++r)
          if (const Index row = stretch.first_row + first + r; first + r < stretch.positions)
            store_some(y[row] + channel, rule.result(sums[r], row, channel, count), count);
      });
  }
};

/// The pixels of one row of taps. `start` is null if they all are padding.
inline void list_pixels(const Axis& along, Index position, Index span, const float* start, const float* fillers,
                        const float** pixels) {
  const Index first = along.pixel(position, 0), before = lesser(span, greater(0, -first));
  const Index end = start != nullptr ? lesser(span, along.extent - first) : 0, step = along.image_stride;
  Index i = 0;
  for (; i < before; ++i) pixels[i] = fillers;
  for (; i < end; ++i) pixels[i] = start + (first + i) * step;
  for (; i < span; ++i) pixels[i] = fillers;
}

template <int rank, int taps, int stride, class Rule>
void slide(Worker& worker, const Window& window, Range lines, Rows<float> y, const float* x, const Rule& rule) {
  const Axis along = window.axes[rank - 1], across = rank == 2 ? window.axes[0] : Axis{};
  const float* const fillers = channelwise_detail::row_of(worker, window.channels, hidden_constant(Rule::filler));
  auto* const pixels = worker.indices.take<const float*>(across.taps * along.reach(longest_stretch));
  const Index first = lines.first * window.line_positions(), last = lines.last * window.line_positions();
  for (Index next = first, count = 0; next < last; next += count) {
    const Index line = next / along.positions, position = next % along.positions;
    count = lesser(longest_stretch, lesser(along.positions - position, last - next));
    const Stretch stretch{pixels,          across.taps,  along.reach(round_up(count, height)),
                          window.channels, next - first, count};
    const float* const image = x + line / across.positions * window.batch_stride;
    for (Index tap = 0; tap < across.taps; ++tap) {
      const Index row = across.pixel(line % across.positions, tap);
      list_pixels(along, position, stretch.span, across.contains(row) ? image + row * across.image_stride : nullptr,
                  fillers, pixels + tap * stretch.span);
    }
    dispatch<Kernel<taps, stride>>(worker.isa, &stretch, y, &rule);
  }
}

}  // namespace overlapping_detail

/// For a window of one or two axes, whose last has these taps and this stride, and no dilation.
template <int rank, int taps, int stride>
SOFIE_NOINLINE void overlapping_depthwise_conv(Worker& worker, const Window& window, Range lines, Rows<float> y,
                                               const float* x, Rows<const float> weights, const Finish& finish = {}) {
  overlapping_detail::slide<rank, taps, stride>(worker, window, lines, y, x,
                                                channelwise_detail::Weighted{weights, finish});
}

template <int rank, int taps, int stride, class R>
SOFIE_NOINLINE void overlapping_pool(Worker& worker, const Window& window, Range lines, Rows<float> y, const float* x) {
  overlapping_detail::slide<rank, taps, stride>(worker, window, lines, y, x, channelwise_detail::Pooled<R>{});
}

}  // namespace sofie_runtime
