// Patches as the left side of a product.
#pragma once

#include "runtime_templates/product/tile_sums.hpp"
#include "runtime_templates/window/patches.hpp"

namespace sofie_runtime {

/// For the first `channels` of each tap. Taps that lie side by side form one run, which overwrites their table.
template <class Element>
LeftOf<Element> as_runs(const Patches<Element>& patches, Index taps, Index channels) {
  Index joined = 1;
  while (joined < taps && patches.taps[joined] == joined * channels) ++joined;
  for (Index t = 0; t < taps; ++t)
    if (taps % joined != 0 || patches.taps[t] != patches.taps[t - t % joined] + t % joined * channels) joined = 1;
  for (Index run = 0; run < taps / joined; ++run) patches.taps[run] = patches.taps[run * joined];
  return {{patches.data, 0, 1}, joined * channels, taps / joined, patches.taps, patches.positions};
}

}  // namespace sofie_runtime
