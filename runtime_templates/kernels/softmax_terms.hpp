// The terms of softmax's total, for the CPU and CUDA alike.
//
// The power of a row's largest element is 1, and would round away the small powers that make up its log-probability.
// So the logarithmic form leaves the peaks out of the sum, and counts them instead.
#pragma once

#include "runtime_templates/math/exp.hpp"
#include "runtime_templates/math/log.hpp"

namespace sofie_runtime {

template <bool logarithm, class V>
SOFIE_INLINE V softmax_term(const V& x, const V& peak) {
  const V shifted = x - peak, power = exp_of_nonpositive(shifted);
  return logarithm ? select(shifted == 0.0F, V(0.0F), power) : power;
}

template <class V>
SOFIE_INLINE V one_at_peak(const V& x, const V& peak) {
  return select(x == peak, V(1.0F), V(0.0F));
}

template <class V>
SOFIE_INLINE V log_of_total(const V& below_peaks, const V& peaks) {
  return log1p(below_peaks + pinned(peaks - 1.0F));
}

}  // namespace sofie_runtime
