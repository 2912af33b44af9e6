// What quantised weights stand for. It runs only for those readers that do not take them as a coded matrix.
#pragma once

#include "runtime_templates/simd/scalar.hpp"

namespace sofie_runtime {

/// The items are rows. The scales and zero points have one row for each `block` of them. `bits` is enough for any code.
SOFIE_PORTABLE inline void widen_codes(Range items, const std::uint8_t* codes, const float* scales,
                                       const std::uint8_t* zero_points, float* y, Index columns, Index block,
                                       Index /*bits*/) {
  for (Index row = items.first; row < items.last; ++row)
    for (Index i = row * columns, j = row / block * columns; i < (row + 1) * columns; ++i, ++j)
      y[i] = mul(static_cast<float>(codes[i] - zero_points[j]), scales[j]);
}

}  // namespace sofie_runtime
