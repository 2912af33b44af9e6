// Convolution as a matrix product whose left side is read in place. Sums run over the taps, then their channels.
#pragma once

#include "runtime_templates/product/tiles.hpp"
#include "runtime_templates/window/float_pixels.hpp"
#include "runtime_templates/window/runs.hpp"

namespace sofie_runtime {

/// `packed` has one matrix [taps * channels, outputs] per group, with that group's share of channels and outputs.
template <class T>
SOFIE_NOINLINE void conv(Worker& worker, const Window& window, Range lines, Index groups, Index outputs, Rows<T> y,
                         const T* x, const T* packed, const FinishOf<T>& finish = {}) {
  const Index channels = window.channels / groups, columns = outputs / groups, taps = window.taps();
  for_each_band(worker, window, lines, x, FloatPixels<T>{}, [&](const Patches<T>& patches, Index row) {
    LeftOf<T> left = as_runs(patches, taps, channels);
    for (Index group = 0; group < groups; ++group, left.matrix.data += channels)
      multiply_tiles(worker, patches.rows, columns, {y[row] + group * columns, y.stride}, left,
                     packed + group * packed_size(taps * channels, columns), finish.from(row, group * columns));
  });
}

}  // namespace sofie_runtime
