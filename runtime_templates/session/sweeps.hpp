// Runs the bands of a sweep. What lies between its stages exists for one band only, and stays in cache.
#pragma once

#include "runtime_templates/session/bands.hpp"
#include "runtime_templates/session/row_blocks.hpp"

namespace sofie_runtime {

/// Calls `body(worker, band)` for each band. Neighbouring threads both compute the lines between their shares.
template <class AnyThreads, class Body>
void for_bands(AnyThreads& threads, const Sweep& sweep, const Body& body) {
  const Index bands = sweep.bands();
  threads.share_out(sweep.images * bands, {1, 1, sweep.image_cost / bands}, [&](Worker& worker, Range share) {
    Band band(sweep);
    band.measure(threads.count() > 1);
    for (Index number = share.first; number < share.last; ++number) {
      band.move_to(number, number > share.first);
      body(worker, band);
    }
  });
}

}  // namespace sofie_runtime
