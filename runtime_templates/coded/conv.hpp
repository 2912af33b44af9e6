// The convolution whose weights stay narrow.
#pragma once

#include "runtime_templates/coded/tiles.hpp"
#include "runtime_templates/window/float_pixels.hpp"
#include "runtime_templates/window/runs.hpp"

namespace sofie_runtime {

/// As `conv` with one group, and with its bits, where the weights are coded.
template <class Format, Index block>
SOFIE_NOINLINE void coded_conv(Worker& worker, const Window& window, Range lines, Index outputs, Rows<float> y,
                               const float* x, const float* packed, const Finish& finish = {}) {
  const CodedLayout layout = coded_layout<Format, block>(window.taps() * window.channels);
  for_each_band(worker, window, lines, x, FloatPixels<float>{}, [&](const Patches<float>& patches, Index row) {
    multiply_coded_tiles<Format>(worker, layout, patches.rows, outputs, {y[row], y.stride},
                                 as_runs(patches, window.taps(), window.channels), packed, finish.from(row, 0));
  });
}

}  // namespace sofie_runtime
