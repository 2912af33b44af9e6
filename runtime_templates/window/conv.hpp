// Convolution as a matrix product whose left side is read in place. Sums run over the taps, then their channels.
#pragma once

#include "runtime_templates/product/tiles.hpp"
#include "runtime_templates/window/patches.hpp"

namespace sofie_runtime {

/// `packed` has one matrix [taps * channels, outputs] per group, with that group's share of channels and outputs.
SOFIE_NOINLINE inline void conv(Worker& worker, const Window& window, Range lines, Index groups, Index outputs,
                                Rows<float> y, const float* x, const float* packed, const Finish& finish = {}) {
  const Index channels = window.channels / groups, columns = outputs / groups, taps = window.taps();
  for_each_band(worker, window, lines, x, [&](const Patches& patches, Index row) {
    // Taps that lie side by side form one run.
    Index joined = 1;
    while (joined < taps && patches.taps[joined] == joined * channels) ++joined;
    for (Index t = 0; t < taps; ++t)
      if (taps % joined != 0 || patches.taps[t] != patches.taps[t - t % joined] + t % joined * channels) joined = 1;
    for (Index run = 0; run < taps / joined; ++run) patches.taps[run] = patches.taps[run * joined];

    for (Index group = 0; group < groups; ++group) {
      const Left left{
          {patches.data + group * channels, 0, 1}, joined * channels, taps / joined, patches.taps, patches.positions};
      multiply_tiles(worker, patches.rows, columns, {y[row] + group * columns, y.stride}, left,
                     packed + group * packed_size(taps * channels, columns), finish.from(row, group * columns));
    }
  });
}

}  // namespace sofie_runtime
