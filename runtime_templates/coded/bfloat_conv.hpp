// The convolution of --precision bf16.
#pragma once

#include "runtime_templates/coded/conv.hpp"
#include "runtime_templates/coded/pairs.hpp"

namespace sofie_runtime {

/// As `conv` with one group, for a dense image with an even number of channels. The weights come from `pack_bfloat`.
SOFIE_NOINLINE inline void bfloat_conv(Worker& worker, const Window& window, Range lines, Index outputs, Rows<float> y,
                                       const float* x, const float* packed, const Finish& finish = {}) {
  if (!multiplies_pairs(worker))
    return coded_conv<BFloat16Codes, 0>(worker, window, lines, outputs, y, x, packed, finish);
  const Index taps = window.taps(), all_rows = (lines.last - lines.first) * window.line_positions();
  for_each_band(worker, window, lines, x, FloatPixels<float>{}, [&](Patches<float> patches, Index row) {
    // Each pixel is rounded once, and the tables then count pairs.
    const Index start = patches.positions[0];
    const Index count = (patches.positions[patches.rows - 1] + patches.taps[taps - 1] + window.channels - start) / 2;
    // A narrower image has more lines in a band, and may need a little more than this one.
    float* const pairs = worker.staged.take<float>(patches.rows < all_rows ? 2 * count : count);
    dispatch_pairs<RoundToPairs>(pairs, Rows<const float>{patches.data + start, 0}, Index{1}, count);
    patches.data = pairs;
    for (Index i = 0; i < patches.rows; ++i) patches.positions[i] = (patches.positions[i] - start) / 2;
    for (Index t = 0; t < taps; ++t) patches.taps[t] /= 2;

    const Left left = as_runs(patches, taps, window.channels / 2);
    const Rows<float> results{y[row], y.stride};
    const Finish rest = finish.from(row, 0);
    const tile_detail::Operands<float> operands{outputs, results, left, packed, rest};
    dispatch_pairs<tile_detail::Kernel<PairProducts>>(&operands, patches.rows);
  });
}

}  // namespace sofie_runtime
