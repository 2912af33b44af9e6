// The matrix product in plain kernels, with one thread per result: for --reference, and for doubles and integers.
#pragma once

#include "runtime_templates/cuda/batch.hpp"
#include "runtime_templates/elementwise/arithmetic.hpp"

namespace sofie_runtime::gpu {

namespace reference_detail {

/// Calls `body(offsets, row, column)` for each result of each product.
template <class Body>
struct EachResult {
  Index rows, columns;
  Batch batch;
  Body body;

  __device__ void operator()(Index i) const {
    body(batch.offsets(i / columns / rows), i / columns % rows, i % columns);
  }
};

template <class Body>
void for_each_result(cudaStream_t stream, ProductShape shape, const Batch& batch, const Body& body) {
  for_each(stream, batch.size() * shape.rows * shape.columns, EachResult<Body>{shape.rows, shape.columns, batch, body});
}

template <class T>
struct Gemm {
  Index depth;
  Rows<T> y;
  Grid<const T> a, b;

  __device__ void operator()(const Offsets& offsets, Index row, Index column) const {
    T sum = 0;
    for (Index k = 0; k < depth; ++k) {
      const T left = a.data[offsets.a + row * a.stride + k * a.step],
              right = b.data[offsets.b + k * b.stride + column * b.step];
      if constexpr (std::is_same_v<T, float>) {
        sum = multiply_add(left, right, sum);
      } else {
        sum = fn::add(sum, fn::multiply(left, right));
      }
    }
    // As on the CPU, a sum that underflowed to -0 ends as +0.
    y[row][offsets.y + column] = fn::add(sum, T{0});
  }
};

struct Axpy {
  Rows<float> y;
  const float* x;

  __device__ void operator()(const Offsets& offsets, Index row, Index column) const {
    y[row][offsets.y + column] += x[offsets.bias + column];
  }
};

}  // namespace reference_detail

/// y = a b, summed in order of depth. Integers wrap.
template <class T>
void Gemm_Ref(cudaStream_t stream, ProductShape shape, Rows<T> y, Grid<const T> a, Grid<const T> b,
              const Batch& batch = {}) {
  reference_detail::for_each_result(stream, shape, batch, reference_detail::Gemm<T>{shape.depth, y, a, b});
}

/// Adds x to every row of y.
inline void Axpy_Ref(cudaStream_t stream, ProductShape shape, Rows<float> y, const float* x, const Batch& batch = {}) {
  reference_detail::for_each_result(stream, shape, batch, reference_detail::Axpy{y, x});
}

/// y = a b, plus a bias for each column if there is one.
inline void reference_product(cudaStream_t stream, ProductShape shape, Rows<float> y, Grid<const float> a,
                              Grid<const float> b, const float* bias = nullptr, const Batch& batch = {}) {
  Gemm_Ref<float>(stream, shape, y, a, b, batch);
  if (bias != nullptr) Axpy_Ref(stream, shape, y, bias, batch);
}

}  // namespace sofie_runtime::gpu
