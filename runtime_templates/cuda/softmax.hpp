// Softmax along rows, with the arguments and the bits of kernels/softmax.hpp. y may be x.
#pragma once

#include "runtime_templates/cuda/rows.hpp"
#include "runtime_templates/kernels/softmax_terms.hpp"

namespace sofie_runtime::gpu {

/// `x(i)` gives an element of the row, and `store(i, y)` takes a result.
template <bool logarithm, class Threads, class Load, class Store>
__device__ void softmax_row(const Threads& threads, const Load& x, const Store& store) {
  const Scalar peak = threads.template fold<Maximum>(x);
  // Taking each power twice is cheaper than storing it.
  const auto power = [&](Index i) { return softmax_term<logarithm>(x(i), peak); };
  const Scalar total = threads.template fold<Sum>(power);
  const auto is_peak = [&](Index i) { return one_at_peak(x(i), peak); };
  const Scalar factor = logarithm ? log_of_total(total, threads.template fold<Sum>(is_peak)) : Scalar(1.0F) / total;
  threads.for_each(
      [&](Index i) { store(i, (logarithm ? x(i) - peak - factor : softmax_share(power(i), total, factor)).raw); });
}

template <bool logarithm>
struct SoftmaxRow {
  Rows<float> y;
  Rows<const float> x;

  template <class Threads>
  __device__ void operator()(const Threads& threads, Index row) const {
    softmax_row<logarithm>(
        threads, [&](Index i) { return Scalar(x[row][i]); }, [&](Index i, float result) { y[row][i] = result; });
  }
};

template <bool logarithm>
void softmax(cudaStream_t stream, Index rows, Index length, Rows<float> y, Rows<const float> x) {
  if (length > 0) for_each_row(stream, rows, length, SoftmaxRow<logarithm>{y, x});
}

}  // namespace sofie_runtime::gpu
