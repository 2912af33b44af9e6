// What is done to each sum of a matrix product or convolution before it is stored.
#pragma once

#include <limits>

#include "runtime_templates/simd/partial.hpp"

namespace sofie_runtime {

inline constexpr float no_limit = fast_math ? std::numeric_limits<float>::max() : infinity_of<float>;

/// In this order: add the bias, add the addend, clamp.
template <class T>
struct FinishOf {
  const T* bias = nullptr;  ///< One per column.
  Rows<const T> addend = {nullptr, 0};
  float low = -no_limit, high = no_limit;

  /// For the part of the result that starts there.
  FinishOf from(Index row, Index column) const {
    return {bias != nullptr ? bias + column : nullptr,
            {addend.data != nullptr ? addend[row] + column : nullptr, addend.stride},
            low,
            high};
  }

  /// A clamp without limits would still raise a flag for NaN. Bits are the cheapest to compare in a loop.
  SOFIE_INLINE bool has_low() const { return bit_cast<std::uint32_t>(low) != bit_cast<std::uint32_t>(-no_limit); }
  SOFIE_INLINE bool has_high() const { return bit_cast<std::uint32_t>(high) != bit_cast<std::uint32_t>(+no_limit); }
  SOFIE_INLINE bool clamps() const { return has_low() || has_high(); }

  /// Never -0, so that a sum of -0 and one of +0 end alike, and skipping zero terms changes no bit.
  template <class V>
  SOFIE_INLINE V bias_at(Index column, Index count) const {
    return bias != nullptr ? load_some<V>(bias + column, count) + V(0.0F) : V(0.0F);
  }

  template <class V>
  SOFIE_INLINE V after_bias(const V& sum, Index row, Index column, Index count) const {
    const V total = addend.data != nullptr ? sum + load_some<V>(addend[row] + column, count) : sum;
    return clamped(total);
  }

  /// For sums that all belong to one column, and have no addend.
  template <class V>
  SOFIE_INLINE V of_column(const V& sums, Index column) const {
    return clamped(sums + (V(bias != nullptr ? bias[column] : 0.0F) + V(0.0F)));
  }

  template <class V>
  SOFIE_INLINE V clamped(const V& x) const {
    if constexpr (fast_math && has_doubles<V>) {  // A double may lie beyond `no_limit`.
      const V raised = has_low() ? at_least(x, V(low)) : x;
      return has_high() ? at_most(raised, V(high)) : raised;
    }
    return clamps() ? at_most(at_least(x, V(low)), V(high)) : x;
  }
};

using Finish = FinishOf<float>;

}  // namespace sofie_runtime
