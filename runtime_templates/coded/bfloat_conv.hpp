// The convolution of --precision bf16.
#pragma once

#include "runtime_templates/coded/conv.hpp"
#include "runtime_templates/coded/pairs.hpp"

namespace sofie_runtime {

/// The band is always a copy, so that it can be rounded where it lies.
struct PixelsToRound : FloatPixels<float> {
  static constexpr bool changes_numbers() { return true; }
};

/// As `conv` with one group. The weights come from `pack_bfloat`.
SOFIE_NOINLINE inline void bfloat_conv(Worker& worker, const Window& window, Range lines, Index outputs, Rows<float> y,
                                       const float* x, const float* packed, const Finish& finish = {}) {
  if (!multiplies_pairs(worker))
    return coded_conv<BFloat16Codes, 0>(worker, window, lines, outputs, y, x, packed, finish);
  const Index taps = window.taps(), channels = window.channels, pairs = ceil_div(channels, 2);
  for_each_band(worker, window, lines, x, PixelsToRound{}, [&](const Patches<float>& patches, Index row) {
    const Index pixels = (patches.positions[patches.rows - 1] + patches.taps[taps - 1]) / channels + 1;
    round_in_place(const_cast<float*>(patches.data), pixels, channels);
    // The tables now count pairs. A division for each entry would take as long as a shallow product.
    const double pairs_per_float = static_cast<double>(pairs) / static_cast<double>(channels);
    const auto shorten = [&](Index* table, Index count) {
      for (Index i = 0; i < count; ++i)
        table[i] = static_cast<Index>(static_cast<double>(table[i]) * pairs_per_float + 0.25);
    };
    shorten(patches.positions, patches.rows);
    shorten(patches.taps, taps);
    multiply_pair_tiles(patches.rows, outputs, {y[row], y.stride}, as_runs(patches, taps, pairs), packed,
                        finish.from(row, 0));
  });
}

}  // namespace sofie_runtime
