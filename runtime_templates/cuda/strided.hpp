// Tensors of any rank and layout, for kernels that give each element a thread.
#pragma once

#include "runtime_templates/cuda/launch.hpp"

namespace sofie_runtime::gpu {

template <int rank>
struct Point {
  Index along[rank];
};

template <int rank>
struct Box {
  Index extents[rank];

  /// Of the axes [first, last).
  SOFIE_INLINE Index size(int first = 0, int last = rank) const {
    Index count = 1;
    for (int axis = first; axis < last; ++axis) count *= extents[axis];
    return count;
  }

  /// Element i, in row-major order.
  __device__ Point<rank> point(Index i) const {
    Point<rank> at;
    SOFIE_UNROLL
    for (int axis = rank - 1; axis > 0; --axis) {
      at.along[axis] = i % extents[axis];
      i /= extents[axis];
    }
    at.along[0] = i;
    return at;
  }
};

template <class T, int rank>
struct Strided {
  T* data;
  Index strides[rank];

  __device__ T& operator[](const Point<rank>& at) const {
    Index offset = 0;
    SOFIE_UNROLL
    for (int axis = 0; axis < rank; ++axis) offset += at.along[axis] * strides[axis];
    return data[offset];
  }
};

template <class Body, int rank, class... Tensors>
__global__ void elements_kernel(Index count, Box<rank> box, Body body, Tensors... tensors) {
  if (const Index i = thread_number(); i < count) {
    const Point<rank> at = box.point(i);
    body(tensors[at]...);
  }
}

/// Calls `body(elements...)` at each point of the box, with references into the tensors.
template <class Body, int rank, class... Tensors>
void for_each_element(cudaStream_t stream, const Box<rank>& box, const Body& body, const Tensors&... tensors) {
  launch_threads(stream, box.size(), elements_kernel<Body, rank, Tensors...>, box.size(), box, body, tensors...);
}

}  // namespace sofie_runtime::gpu
