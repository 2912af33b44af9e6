// Where a row of a window operation's result lies. Rows are counted as in window/geometry.hpp.
#pragma once

#include "runtime_templates/cuda/launch.hpp"
#include "runtime_templates/window/geometry.hpp"

namespace sofie_runtime::gpu {

struct Position {
  Index image;  ///< Its offset.
  Index p0, p1, p2;
};

inline Index rows_of(const Window& window, Range lines) { return (lines.last - lines.first) * window.line_positions(); }

__device__ inline Position position_of(const Window& window, Index first_line, Index row) {
  const Index along = row / window.axes[2].positions, line = first_line + along / window.axes[1].positions;
  return {line / window.axes[0].positions * window.batch_stride, line % window.axes[0].positions,
          along % window.axes[1].positions, row % window.axes[2].positions};
}

/// Calls `f(tap, element)` for each tap in order. `x` points at one channel, and padding reads as `filler`.
template <class T, class F>
__device__ void for_each_tap(const Window& window, const Position& at, const T* x, T filler, const F& f) {
  const Axis &a = window.axes[0], &b = window.axes[1], &c = window.axes[2];
  Index tap = 0;
  for (Index t0 = 0; t0 < a.taps; ++t0)
    for (Index t1 = 0; t1 < b.taps; ++t1)
      for (Index t2 = 0; t2 < c.taps; ++t2, ++tap) {
        const Index i = a.pixel(at.p0, t0), j = b.pixel(at.p1, t1), k = c.pixel(at.p2, t2);
        const bool inside = a.contains(i) && b.contains(j) && c.contains(k);
        f(tap, inside ? x[at.image + i * a.image_stride + j * b.image_stride + k * c.image_stride] : filler);
      }
}

}  // namespace sofie_runtime::gpu
