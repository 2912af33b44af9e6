// Window operations in plain loops, for any element type.
#pragma once

#include "runtime_templates/kernels/reductions.hpp"
#include "runtime_templates/window/geometry.hpp"

namespace sofie_runtime {

/// A row of y holds the channels of each tap in turn, with zeros for padding.
template <class T>
SOFIE_NOINLINE void im2col(const Window& window, Range lines, Rows<T> y, const T* x) {
  window.for_each_position(lines, [&](Index row, Index image, Index p0, Index p1, Index p2) {
    for (Index i = 0; i < window.taps() * window.channels; ++i) y[row][i] = 0;
    window.for_each_tap(p0, p1, p2, [&](Index tap, Index pixel) {
      for (Index c = 0; c < window.channels; ++c)
        y[row][tap * window.channels + c] = x[image + pixel + c * window.channel_stride];
    });
  });
}

/// The reverse of im2col, for whole images with no gaps. Each pixel is summed in order of position.
template <class T>
SOFIE_NOINLINE void col2im(const Window& window, Index images, T* y, Rows<const T> x) {
  for (Index i = 0; i < images * window.batch_stride; ++i) y[i] = 0;
  window.for_each_position(
      {0, images * window.axes[0].positions}, [&](Index row, Index image, Index p0, Index p1, Index p2) {
        window.for_each_tap(p0, p1, p2, [&](Index tap, Index pixel) {
          for (Index c = 0; c < window.channels; ++c)
            y[image + pixel + c] = combine_elements<Sum>(y[image + pixel + c], x[row][tap * window.channels + c]);
        });
      });
}

template <class R, class T>
SOFIE_NOINLINE void plain_pool(const Window& window, Range lines, Rows<T> y, const T* x) {
  window.for_each_position(lines, [&](Index row, Index image, Index p0, Index p1, Index p2) {
    for (Index c = 0; c < window.channels; ++c) y[row][c] = hidden_constant(R::template identity<T>);
    window.for_each_tap(p0, p1, p2, [&](Index /*tap*/, Index pixel) {
      for (Index c = 0; c < window.channels; ++c)
        y[row][c] = combine_elements<R>(y[row][c], x[image + pixel + c * window.channel_stride]);
    });
  });
}

}  // namespace sofie_runtime
