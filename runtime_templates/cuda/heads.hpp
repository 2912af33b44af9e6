// Matrices along several leading axes, such as the samples and heads of attention.
#pragma once

#include "runtime_templates/cuda/limits.hpp"
#include "runtime_templates/cuda/rows.hpp"

namespace sofie_runtime::gpu {

struct HeadAxes {
  int rank;
  Index extents[most_head_axes];

  Index count() const {
    Index heads = 1;
    for (int axis = 0; axis < rank; ++axis) heads *= extents[axis];
    return heads;
  }
};

/// One matrix for each head.
template <class T>
struct Heads {
  Grid<T> first;
  Index steps[most_head_axes];

  __device__ Index offset(const HeadAxes& axes, Index head) const {
    Index sum = 0;
    for (int axis = axes.rank - 1; axis >= 0; head /= axes.extents[axis--])
      sum += head % axes.extents[axis] * steps[axis];
    return sum;
  }
  __device__ Grid<T> at(const HeadAxes& axes, Index head) const {
    return {first.data + offset(axes, head), first.stride, first.step};
  }
};

}  // namespace sofie_runtime::gpu
