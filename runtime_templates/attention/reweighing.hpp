// Attention with a function after its softmax, such as one that zeroes hidden weights. For the CPU and CUDA alike.
#pragma once

#include "runtime_templates/core/base.hpp"

namespace sofie_runtime {

/// Stands in for F, the function of the scores. G takes a weight in place of the product, and the same other operands.
/// The weights must be divided first.
template <class F, class G>
struct Reweighing {
  F of_scores;
  G of_weights;

  template <class V, class... X>
  SOFIE_INLINE V apply(const V& product, const X&... x) const {
    return of_scores.template apply<V>(product, x...);
  }
};

template <class F>
inline constexpr bool reweighs = false;
template <class F, class G>
inline constexpr bool reweighs<Reweighing<F, G>> = true;

template <class V, class F, class... X>
SOFIE_INLINE V reweighed([[maybe_unused]] const F& f, const V& weight, [[maybe_unused]] const X&... x) {
  if constexpr (reweighs<F>)
    return f.of_weights.template apply<V>(weight, x...);
  else
    return weight;
}

}  // namespace sofie_runtime
