// A sliding window over images. The compiler works out every number here; kernels only follow them.
//
// There are always three axes. A window with fewer has the default Axis for the last ones.
#pragma once

#include "runtime_templates/core/base.hpp"

namespace sofie_runtime {

struct Axis {
  Index extent = 1, image_stride = 0;  ///< Of the image along this axis.
  Index positions = 1, taps = 1, stride = 1, dilation = 1, pad = 0;

  /// May lie outside the image.
  SOFIE_PORTABLE Index pixel(Index position, Index tap) const { return position * stride + tap * dilation - pad; }
  SOFIE_PORTABLE bool contains(Index pixel) const { return pixel >= 0 && pixel < extent; }
  /// The length that this many positions read.
  Index reach(Index count) const { return (count - 1) * stride + (taps - 1) * dilation + 1; }
};

/// A line is all the positions of one image that share their place along the first axis. Kernels take a range of
/// lines, counted through the batch, and write a row of channels per position.
struct Window {
  Index batch_stride, channels, channel_stride;
  Axis axes[3];

  SOFIE_PORTABLE Index taps() const { return axes[0].taps * axes[1].taps * axes[2].taps; }
  SOFIE_PORTABLE Index line_positions() const { return axes[1].positions * axes[2].positions; }

  /// Calls `f(row, image offset, p0, p1, p2)` for each position of the lines.
  template <class F>
  void for_each_position(Range lines, const F& f) const {
    Index row = 0;
    for (Index line = lines.first; line < lines.last; ++line)
      for (Index p1 = 0; p1 < axes[1].positions; ++p1)
        for (Index p2 = 0; p2 < axes[2].positions; ++p2)
          f(row++, line / axes[0].positions * batch_stride, line % axes[0].positions, p1, p2);
  }

  /// Calls `f(tap, pixel offset)` for each tap of a position that lies inside the image.
  template <class F>
  void for_each_tap(Index p0, Index p1, Index p2, const F& f) const {
    Index tap = 0;
    for (Index t0 = 0; t0 < axes[0].taps; ++t0)
      for (Index t1 = 0; t1 < axes[1].taps; ++t1)
        for (Index t2 = 0; t2 < axes[2].taps; ++t2, ++tap) {
          const Index i0 = axes[0].pixel(p0, t0), i1 = axes[1].pixel(p1, t1), i2 = axes[2].pixel(p2, t2);
          if (axes[0].contains(i0) && axes[1].contains(i1) && axes[2].contains(i2))
            f(tap, i0 * axes[0].image_stride + i1 * axes[1].image_stride + i2 * axes[2].image_stride);
        }
  }
};

}  // namespace sofie_runtime
