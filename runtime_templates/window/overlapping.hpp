// Depthwise convolution and pooling whose windows overlap or touch along the last axis, with the bits of
// channelwise.hpp.
//
// A tile of neighbouring positions loads each pixel once for all the windows that hold it. A table says where the
// pixels lie, so the edges take the same path as the interior. With dilation, neighbours lie that far apart.
#pragma once

#include "runtime_templates/window/channelwise.hpp"

namespace sofie_runtime {

namespace overlapping_detail {

using channelwise_detail::AllLanes;
using channelwise_detail::SomeLanes;

inline constexpr int height = 7;
/// A patch is this many lines and tiles at most, and narrow enough for a line to stay in the first-level cache.
inline constexpr Index most_lines = 16, most_tiles = 16, line_bytes = 6 * 1024;

/// AVX-512 has cheap partial vectors. Elsewhere the last vector overlaps the one before it, so one loop does for all.
template <class V, class F>
SOFIE_INLINE void for_each_channel_vector(Index channels, const F& f) {
  for (Index next = 0; next < channels; next += V::lanes) {
    if constexpr (V::lanes > least_overlapping_channels) {
      f(next, SomeLanes{lesser(V::lanes, channels - next)});
    } else {
      f(lesser(next, channels - V::lanes), AllLanes{});
    }
  }
}

/// Some lines, and some neighbouring positions of each.
template <class Element>
struct Patch {
  const Element* const* pixels;  ///< Rows of `span` pixels: enough for whole tiles.
  Index span, tap_rows, rows_per_line, lines, positions, channels;
  Index first_row, line_step, position_step;  ///< In the result.
  Range needed;                               ///< Of the rows of pixels. The others are padding that changes no result.
};

template <int taps, int stride>
struct Kernel {
  template <class V, class Rule, class Element, class Lanes>
  SOFIE_INLINE static void add_taps(V (&sums)[height], V& total_weight, const Rule& rule, const Element* const* pixels,
                                    Index first_tap, Index channel, Lanes lanes) {
    V weights[taps];
    SOFIE_UNROLL
    for (int t = 0; t < taps; ++t) {
      weights[t] = rule.template weight<V>(first_tap + t, channel, lanes);
      if constexpr (Rule::sums_weights) total_weight = total_weight + weights[t];
    }
    SOFIE_UNROLL
    for (int i = 0; i < (height - 1) * stride + taps; ++i) {
      const V x = pinned(Rule::template pixel<V>(pixels[i] + channel, lanes));
      SOFIE_UNROLL
      for (int t = i % stride; t < taps; t += stride)
        if (const int r = (i - t) / stride; r >= 0 && r < height) sums[r] = Rule::add(sums[r], x, weights[t]);
    }
  }

  template <class V, class Element, class Result, class Rule>
  SOFIE_INLINE static void run(const Patch<Element>* of_call, Rows<Result> y, const Rule* given) {
    const Patch<Element> patch = *of_call;
    const Rule rule = *given;
    for (Index line = 0; line < patch.lines; ++line) {
      const Index top = line * patch.rows_per_line,
                  skipped = lesser(greater(0, patch.needed.first - top), patch.tap_rows);
      const Range used{skipped * taps, lesser(patch.tap_rows, patch.needed.last - top) * taps};
      const Element* const* corner = patch.pixels + (top + skipped) * patch.span;
      for (Index first = 0; first < patch.positions; first += height) {
        // What a tile has beyond the last position goes to that position's row, before the right result does.
        Index rows[height];
        Result* to[height];
        SOFIE_UNROLL
        for (int r = 0; r < height; ++r) {
          rows[r] =
              patch.first_row + line * patch.line_step + lesser(first + r, patch.positions - 1) * patch.position_step;
          to[r] = y[rows[r]];
        }
        for_each_channel_vector<V>(patch.channels, [&](Index channel, auto lanes) SOFIE_INLINE_LAMBDA {
          V sums[height], total_weight = 0.0F;
          SOFIE_UNROLL
          for (V& sum : sums) sum = Rule::template start<V>();
          const Element* const* pixels = corner;
          for (Index tap = used.first; tap < used.last; tap += taps, pixels += patch.span)
            add_taps(sums, total_weight, rule, pixels, tap, channel, lanes);
          const auto results = rule.finish_tile(sums, total_weight, rows, channel, lanes);
          SOFIE_UNROLL
          for (int r = height - 1; r >= 0; --r) results.store(to[r] + channel, sums[r], rows[r]);
        });
        corner += height * stride;
      }
    }
  }
};

/// `start` is null if they all are padding.
template <class T>
void list_pixels(const Axis& along, Index position, Index span, const T* start, const T* fillers, const T** pixels) {
  Index pixel = along.pixel(position, 0);
  const T** const end = pixels + span;
  for (; pixels != end && pixel < 0; pixel += along.dilation) *pixels++ = fillers;
  if (start != nullptr)
    for (const Index step = along.image_stride; pixels != end && pixel < along.extent; pixel += along.dilation)
      *pixels++ = start + pixel * step;
  while (pixels != end) *pixels++ = fillers;
}

/// Calls `run(patch)` for patches that cover the lines of a window with one or two axes.
template <class T, class Run>
SOFIE_NOINLINE void for_each_patch(Worker& worker, const Window& window, int rank, Range lines, const T* x, T filler,
                                   bool skips_padding, const Run& run) {
  const Axis along = window.axes[rank - 1], across = rank == 2 ? window.axes[0] : Axis{};
  const T* const fillers = channelwise_detail::row_of(worker, window.channels, filler);
  const auto span_of = [&](Index count) { return (round_up(count, height) - 1) * along.stride + along.taps; };
  const Index tallest = across.dilation == 1 ? most_lines : 1;
  const Index widest =
      height *
      greater(1, lesser(most_tiles, line_bytes / (height * along.stride * window.channels * Index{sizeof(T)})));
  // With room for the kernel's pointer to move on past the last row.
  auto* const pixels =
      worker.indices.take<const T*>(((tallest - 1) * across.stride + across.taps + 2) * span_of(widest));

  const Index first = lines.first * window.line_positions(), last = lines.last * window.line_positions();
  for (Index next = first; next < last;) {
    const Index line = next / along.positions, top = line % across.positions, left = next % along.positions;
    const Index right = lesser(along.positions, left + last - next);
    const Index count = lesser(lesser(tallest, across.positions - top), ceil_div(last - next, along.positions));
    const T* const image = x + line / across.positions * window.batch_stride;
    // In a sweep, what lies beyond the last window may not be computed yet.
    Axis read = along;
    read.extent = lesser(along.extent, along.pixel(right - 1, along.taps - 1) + 1);
    Range needed{0, (count - 1) * across.stride + across.taps};
    while (skips_padding && needed.first < needed.last && across.pixel(top, needed.first) < 0) ++needed.first;
    while (skips_padding && needed.first < needed.last && across.pixel(top, needed.last - 1) >= across.extent)
      --needed.last;
    for (Index block = left; block < right; block += widest * along.dilation)
      for (Index start = block; start < lesser(right, block + along.dilation); ++start) {
        const Index positions = lesser(widest, ceil_div(right - start, along.dilation)), span = span_of(positions);
        for (Index i = needed.first; i < needed.last; ++i) {
          const Index row = across.pixel(top, i);
          list_pixels(read, start, span, across.contains(row) ? image + row * across.image_stride : nullptr, fillers,
                      pixels + i * span);
        }
        run(Patch<T>{pixels, span, across.taps, across.stride, count, positions, window.channels,
                     next - first + start - left, along.positions, along.dilation, needed});
      }
    next += count * (right - left);
  }
}

template <class Element, class Rule>
struct Runner {
  using Results = Rows<typename Rule::Result>;

  void (*kernel)(Isa, const Patch<Element>*, Results, const Rule*);
  Isa isa;
  Results y;
  Rule rule;

  void operator()(const Patch<Element>& patch) const { kernel(isa, &patch, y, &rule); }
};

template <class OfPatch, class Element, class Rule>
void run_kernel(Isa isa, const Patch<Element>* patch, Rows<typename Rule::Result> y, const Rule* rule) {
  dispatch<OfPatch, NumberOf<Rule>>(isa, patch, y, rule);
}

template <int rank, class OfPatch, class Element, class Rule>
void slide(Worker& worker, const Window& window, Range lines, Rows<typename Rule::Result> y, const Element* x,
           const Rule& rule) {
  // Lines of padding are much of the work only in a low image.
  const bool skips_padding =
      rank == 2 && window.axes[0].extent < 4 * window.axes[0].taps && rule.ignores_fillers(worker, window);
  for_each_patch(worker, window, rank, lines, x, hidden_constant(rule.filler), skips_padding,
                 Runner<Element, Rule>{run_kernel<OfPatch, Element, Rule>, worker.isa, y, rule});
}

}  // namespace overlapping_detail

/// For a window of one or two axes, whose last has these taps and this stride. If that is not 1, it has no dilation.
/// There are at least `least_overlapping_channels`. The addend is not y.
template <int rank, int taps, int stride, class T>
SOFIE_NOINLINE void overlapping_depthwise_conv(Worker& worker, const Window& window, Range lines, Rows<T> y, const T* x,
                                               Rows<const T> weights, const FinishOf<T>& finish = {}) {
  overlapping_detail::slide<rank, overlapping_detail::Kernel<taps, stride>>(
      worker, window, lines, y, x, channelwise_detail::Weighted<T>{{}, weights, finish});
}

template <int rank, int taps, int stride, class R, class T>
SOFIE_NOINLINE void overlapping_pool(Worker& worker, const Window& window, Range lines, Rows<T> y, const T* x) {
  overlapping_detail::slide<rank, overlapping_detail::Kernel<taps, stride>>(worker, window, lines, y, x,
                                                                            channelwise_detail::Pooled<R, T>{});
}

}  // namespace sofie_runtime
