// Running sums and products along the middle axis of [items, extent, inner], each accumulated in order.
#pragma once

#include "runtime_templates/elementwise/arithmetic.hpp"

namespace sofie_runtime {

/// `exclusive` leaves each element out of its own total, so the first total is `neutral`.
template <class T, class Combine>
SOFIE_PORTABLE void accumulate_along(Range items, const T* x, T* y, Index extent, Index inner, bool exclusive,
                                     bool reverse, T neutral, Combine combine) {
  if (extent == 0) return;
  const Index step = reverse ? -inner : inner, lag = exclusive ? step : 0;
  for (Index item = items.first; item < items.last; ++item) {
    Index row = (item * extent + (reverse ? extent - 1 : 0)) * inner;
    for (Index i = row; i < row + inner; ++i) y[i] = exclusive ? neutral : x[i];
    if (inner == 1) {  // The total need not wait for its own store.
      T total = y[row];
      for (Index i = row + step, left = extent - 1; left > 0; i += step, --left)
        y[i] = total = combine(total, x[i - lag]);
      continue;
    }
    for (Index done = 1; done < extent; ++done) {
      row += step;
      for (Index i = row; i < row + inner; ++i) y[i] = combine(y[i - step], x[i - lag]);
    }
  }
}

template <class T>
SOFIE_PORTABLE void cumulative_sum(Range items, const T* x, T* y, Index extent, Index inner, Index exclusive,
                                   Index reverse) {
  accumulate_along(items, x, y, extent, inner, exclusive != 0, reverse != 0, T{0},
                   [](T a, T b) { return fn::add(a, b); });
}

template <class T>
SOFIE_PORTABLE void cumulative_product(Range items, const T* x, T* y, Index extent, Index inner, Index exclusive,
                                       Index reverse) {
  accumulate_along(items, x, y, extent, inner, exclusive != 0, reverse != 0, T{1},
                   [](T a, T b) { return fn::multiply(a, b); });
}

}  // namespace sofie_runtime
