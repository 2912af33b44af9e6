// The windows of some lines as the rows of a matrix, without building that matrix: tables say where each position and
// each tap lies. If there is padding, or the channels are not contiguous, the tables point into a padded copy of just
// the pixels that these lines read. So no kernel has to think about edges.
//
// A `Pixels`, such as window/float_pixels.hpp, says how to pad and to copy.
#pragma once

#include "runtime_templates/session/worker.hpp"
#include "runtime_templates/window/geometry.hpp"

namespace sofie_runtime {

/// Channel c of tap t of position p is `data[positions[p] + taps[t] + c]`.
template <class Element>
struct Patches {
  const Element* data;
  Index rows;
  Index* positions;
  Index* taps;
};

namespace patch_detail {

/// Copies `slices` slices along the first axis, from `first` on, which may lie outside the image.
template <class Pixels>
struct PaddedCopy {
  using Element = typename Pixels::Element;

  /// Pixels [first, first + count) of the innermost axis. `from` is null if they all are padding.
  template <class V>
  SOFIE_INLINE static void copy_row(const Pixels& pixels, const Window& w, const Axis& axis, Element* to,
                                    const Element* from, Index first, Index count) {
    const Index before = from == nullptr ? count : lesser(count, greater(0, -first));
    const Index inside = greater(0, lesser(count - before, axis.extent - first - before));
    pixels.template fill<V>(to, before * w.channels);
    if (inside > 0)
      pixels.template copy<V>(w, to + before * w.channels, from + (first + before) * axis.image_stride, inside,
                              axis.image_stride);
    pixels.template fill<V>(to + (before + inside) * w.channels, (count - before - inside) * w.channels);
  }

  template <class V>
  SOFIE_INLINE static void run(Pixels pixels, const Window* window, Element* to, const Element* image, Index first,
                               Index slices) {
    Axis axes[3] = {window->axes[0], window->axes[1], window->axes[2]};
    Range spans[3] = {{first, first + slices}};
    for (int i = 1; i < 3; ++i) spans[i] = {-axes[i].pad, axes[i].reach(axes[i].positions) - axes[i].pad};
    // Axes of one pixel go first, so that rows are long.
    for (int turn = 0; turn < 2 && spans[2].last - spans[2].first == 1; ++turn)
      for (int i = 2; i > 0; --i) {
        std::swap(axes[i], axes[i - 1]);
        std::swap(spans[i], spans[i - 1]);
      }
    const Index length = spans[2].last - spans[2].first;
    for (Index i = spans[0].first; i < spans[0].last; ++i)
      for (Index j = spans[1].first; j < spans[1].last; ++j, to += length * window->channels) {
        const bool inside = axes[0].contains(i) && axes[1].contains(j);
        copy_row<V>(pixels, *window, axes[2], to,
                    inside ? image + i * axes[0].image_stride + j * axes[1].image_stride : nullptr, spans[2].first,
                    length);
      }
  }
};

inline bool needs_copy(const Window& w, Range lines) {
  const Index top = lines.first % w.axes[0].positions, bottom = top + lines.last - lines.first;
  const bool is_one_image = bottom <= w.axes[0].positions;
  for (const Axis& axis : w.axes) {
    const Range own = &axis == w.axes && is_one_image ? Range{top, bottom} : Range{0, axis.positions};
    if (axis.pixel(own.first, 0) < 0 || axis.pixel(own.last - 1, axis.taps - 1) >= axis.extent) return true;
  }
  return w.channel_stride != 1 && w.channels != 1;
}

}  // namespace patch_detail

/// Valid until the worker's memory is next used. The lines must have positions.
template <class Pixels, class Element>
SOFIE_NOINLINE Patches<Element> make_patches(Worker& worker, const Window& w, Range lines, const Element* x,
                                             Pixels pixels) {
  const auto& [a, b, c] = w.axes;
  const bool copies = pixels.changes_numbers() || patch_detail::needs_copy(w, lines);
  const Index rows = (lines.last - lines.first) * w.line_positions();
  const Index step_c = copies ? w.channels : c.image_stride;
  const Index step_b = copies ? step_c * c.reach(c.positions) : b.image_stride;
  const Index step_a = copies ? step_b * b.reach(b.positions) : a.image_stride;

  Index* const table = worker.indices.take<Index>(rows + w.taps());
  Index* entry = table + rows;
  for (Index i = 0; i < a.taps; ++i)
    for (Index j = 0; j < b.taps; ++j)
      for (Index k = 0; k < c.taps; ++k)
        *entry++ = i * a.dilation * step_a + j * b.dilation * step_b + k * c.dilation * step_c;

  const Index count = lines.last - lines.first, most_images = ceil_div(count - 1, a.positions) + 1;
  Element* const copy =
      copies ? worker.numbers.take<Element>((count * a.stride + most_images * a.reach(1)) * step_a) : nullptr;
  Index copied = 0;
  entry = table;
  for (Index line = lines.first; line < lines.last;) {
    const Index image = line / a.positions, first = line % a.positions,
                here = lesser(a.positions - first, lines.last - line);
    Index start = image * w.batch_stride + a.pixel(first, 0) * step_a - b.pad * step_b - c.pad * step_c;
    if (copies) {
      start = copied;
      dispatch<patch_detail::PaddedCopy<Pixels>, NumberOf<Pixels>>(
          worker.isa, pixels, &w, copy + start, x + image * w.batch_stride, a.pixel(first, 0), a.reach(here));
      copied += a.reach(here) * step_a;
    }
    for (Index i = 0; i < here; ++i)
      for (Index k = 0; k < c.positions; ++k) {
        // In locals, since the entries have the type of the axes' fields.
        const Index step = b.stride * step_b, apart = c.positions;
        Index* to = entry + i * w.line_positions() + k;
        for (Index left = b.positions, place = start + i * a.stride * step_a + k * c.stride * step_c; left > 0;
             --left, place += step, to += apart)
          *to = place;
      }
    entry += here * w.line_positions();
    line += here;
  }
  return {copies ? copy : x, rows, table, table + rows};
}

/// Calls `f(patches, first row)` for bands of lines, each small enough to stay in cache.
template <class Element, class Pixels, class F>
void for_each_band(Worker& worker, const Window& w, Range lines, const Element* x, Pixels pixels, const F& f) {
  constexpr Index band_elements = 32 * 1024, least_rows = 192;
  const auto& [a, b, c] = w.axes;
  const Index count = lines.last - lines.first;
  if (count <= 0 || w.line_positions() == 0) return;
  const Index slice = greater(1, b.reach(b.positions) * c.reach(c.positions) * w.channels);
  // Twice the overlap between bands keeps down what is copied again.
  const Index band = greater(greater(band_elements / (a.stride * slice), 2 * (a.reach(1) - 1) / a.stride),
                             ceil_div(least_rows, w.line_positions()));
  if (count > band) {
    // A narrower image has more lines in a band, and may need a little more than this one.
    if (pixels.changes_numbers() || patch_detail::needs_copy(w, lines))
      worker.numbers.take<Element>(2 * a.reach(band + 1) * slice);
    worker.indices.take<Index>(2 * (band + 1) * w.line_positions() + w.taps());
  }
  for (Index done = 0; done < count; done += band)
    f(make_patches(worker, w, {lines.first + done, lines.first + lesser(count, done + band)}, x, pixels),
      done * w.line_positions());
}

}  // namespace sofie_runtime
