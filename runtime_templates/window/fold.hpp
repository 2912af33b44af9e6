// col2im for floats, with the same bits, a range of the image's lines at a time.
#pragma once

#include "runtime_templates/session/worker.hpp"
#include "runtime_templates/simd/partial.hpp"
#include "runtime_templates/window/geometry.hpp"

namespace sofie_runtime {

namespace fold_detail {

/// Whole images, or some lines of one, as a window of their own. Its strides count rows of `y`.
struct Piece {
  Window window;
  Index images;
  Rows<float> y;
};

/// The taps of a position that lie inside the image.
inline Range inner_taps(const Axis& axis, Index position) {
  Range taps{0, axis.taps};
  while (taps.first < taps.last && axis.pixel(position, taps.first) < 0) ++taps.first;
  while (taps.first < taps.last && axis.pixel(position, taps.last - 1) >= axis.extent) --taps.last;
  return taps;
}

/// The positions, counted through the images, with a tap in the piece.
inline Range positions_in(const Piece& piece) {
  const Axis& a = piece.window.axes[0];
  const Index line = piece.window.line_positions();
  if (piece.images > 1) return {0, piece.images * a.positions * line};
  return {line * greater(0, floor_div(a.pad - a.reach(1), a.stride) + 1),
          line * lesser(a.positions, floor_div(a.extent - 1 + a.pad, a.stride) + 1)};
}

/// Adds the patches of some positions. Neighbouring taps that land side by side are one run.
struct Kernel {
  template <class V>
  SOFIE_INLINE static void run(const Piece* piece, Range positions, Rows<const float> x) {
    // Unused axes go first, so that the last axis is the one with neighbouring pixels.
    Axis a = piece->window.axes[0], b = piece->window.axes[1], c = piece->window.axes[2];
    for (int turn = 0; turn < 2 && c.image_stride == 0; ++turn) {
      std::swap(b, c);
      std::swap(a, b);
    }
    const Rows<float> y = piece->y;
    const Index channels = piece->window.channels;
    const bool joins_taps = c.dilation == 1 && y.stride == channels;
    for (Index next = positions.first; next < positions.last;) {
      const Index row = next / c.positions, pb = row % b.positions, pa = row / b.positions % a.positions;
      const Index image = row / b.positions / a.positions * piece->window.batch_stride;
      const Range ta = inner_taps(a, pa), tb = inner_taps(b, pb);
      for (Index pc = next - row * c.positions; pc < c.positions && next < positions.last; ++pc, ++next) {
        const Range tc = inner_taps(c, pc);
        const Index run_taps = joins_taps ? tc.last - tc.first : 1;
        for (Index k = tc.first; k < tc.last; k += run_taps)
          for (Index i = ta.first; i < ta.last; ++i)
            for (Index j = tb.first; j < tb.last; ++j) {
              float* const sums =
                  y[image + a.pixel(pa, i) * a.image_stride + b.pixel(pb, j) * b.image_stride + c.pixel(pc, k)];
              const float* const terms = x[next - positions.first] + ((i * b.taps + j) * c.taps + k) * channels;
              for_each_vector<V>(run_taps * channels, [&](Index at, Index count) SOFIE_INLINE_LAMBDA {
                store_some(sums + at, load_some<V>(sums + at, count) + load_some<V>(terms + at, count), count);
              });
            }
      }
    }
  }
};

/// Cuts the lines into pieces that stay in cache, fills each with zeros, and calls `f(piece, first image)`.
template <class F>
void for_each_piece(const Window& window, Range lines, Rows<float> y, const F& f) {
  constexpr Index cached_floats = 32 * 1024, least_positions = 96;
  const Axis& a = window.axes[0];
  const Index line_pixels = window.axes[1].extent * window.axes[2].extent;
  if (line_pixels == 0) return;
  const Index most_lines = greater(cached_floats / greater(1, line_pixels * window.channels),
                                   a.stride * ceil_div(least_positions, greater(1, window.line_positions())));
  for (Index line = lines.first, count = 0; line < lines.last; line += count) {
    const Index top = line % a.extent, left = lesser(most_lines, lines.last - line);
    Piece piece{window, top == 0 ? greater(1, left / a.extent) : 1, {y[(line - lines.first) * line_pixels], y.stride}};
    piece.window.axes[0].extent = lesser(left, a.extent - top);
    piece.window.axes[0].pad += top;
    count = piece.images * piece.window.axes[0].extent;
    const Index runs = y.stride == window.channels ? 1 : count * line_pixels;
    for (Index run = 0; run < runs; ++run)
      std::memset(piece.y[run], 0,
                  static_cast<std::size_t>(count * line_pixels / runs * window.channels) * sizeof(float));
    f(piece, line / a.extent);
  }
}

}  // namespace fold_detail

/// The window lies over the result, and its strides count pixels. `lines` are the result's, counted through the batch.
SOFIE_NOINLINE inline void fold(const Worker& worker, const Window& window, Range lines, Rows<float> y,
                                Rows<const float> x) {
  fold_detail::for_each_piece(window, lines, y, [&](const fold_detail::Piece& piece, Index image) {
    const Range positions = fold_detail::positions_in(piece);
    if (positions.first >= positions.last) return;
    const Index first = image * window.axes[0].positions * window.line_positions() + positions.first;
    dispatch<fold_detail::Kernel>(worker.isa, &piece, positions, Rows<const float>{x[first], x.stride});
  });
}

}  // namespace sofie_runtime
