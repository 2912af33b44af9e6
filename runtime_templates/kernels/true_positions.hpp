// Where a mask is true.
#pragma once

#include "runtime_templates/core/base.hpp"

namespace sofie_runtime {

/// One item. `positions` has room for `size` elements, of which the first `*count` are the result, in order.
SOFIE_PORTABLE inline void true_positions(Range items, const std::uint8_t* mask, Index* positions, Index* count,
                                          Index size) {
  if (items.first == items.last) return;
  Index found = 0;
  for (Index i = 0; i < size; ++i) {
    positions[found] = i;  // Writing every candidate leaves no branch to mispredict.
    found += mask[i] != 0 ? 1 : 0;
  }
  *count = found;
}

}  // namespace sofie_runtime
