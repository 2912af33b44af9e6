// Applies an elementwise function, which is a struct with `apply`. y may be one of its operands.
#pragma once

#include "runtime_templates/cuda/strided.hpp"

namespace sofie_runtime::gpu {

template <class F>
struct Apply {
  F f;

  template <class Y, class... X>
  __device__ void operator()(Y& y, const X&... x) const {
    y = f.apply(x...);
  }
};

template <class F, class Y, int rank, class... X>
void map(cudaStream_t stream, const Box<rank>& box, F f, const Strided<Y, rank>& y,
         const Strided<const X, rank>&... x) {
  for_each_element(stream, box, Apply<F>{f}, y, x...);
}

}  // namespace sofie_runtime::gpu
