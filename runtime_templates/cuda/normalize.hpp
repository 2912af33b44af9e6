// Brings rows to mean 0 and variance 1, with the arguments and the bits of kernels/normalize.hpp. y may be x.
#pragma once

#include "runtime_templates/cuda/rows.hpp"

namespace sofie_runtime::gpu {

struct NormalizedRow {
  float epsilon;
  Rows<float> y;
  Rows<const float> x;
  Affine affine;

  template <class Threads>
  __device__ void operator()(const Threads& threads, Index row) const {
    const float* const from = x[row];
    const Scalar count = static_cast<float>(threads.length);
    const Scalar mean = threads.template fold<Sum>([&](Index i) { return Scalar(from[i]); }) / count;
    const auto deviation = [&](Index i) { return Scalar(from[i]) - mean; };
    const Scalar variance = threads.template fold<Sum>([&](Index i) { return deviation(i) * deviation(i); }) / count;
    const Scalar factor = Scalar(1.0F) / sqrt(variance + Scalar(epsilon));
    threads.for_each([&](Index i) {
      const float value = (deviation(i) * factor).raw;
      y[row][i] = affine.scale != nullptr ? multiply_add(value, affine.scale[i], affine.bias[i]) : value;
    });
  }
};

inline void normalize(cudaStream_t stream, Index rows, Index length, float epsilon, Rows<float> y, Rows<const float> x,
                      Affine affine = {}) {
  if (length > 0) for_each_row(stream, rows, length, NormalizedRow{epsilon, y, x, affine});
}

}  // namespace sofie_runtime::gpu
