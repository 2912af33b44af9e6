// Matrices of one shape, evenly spaced.
#pragma once

#include "runtime_templates/core/base.hpp"

namespace sofie_runtime {

template <class T>
struct Stack {
  T* data;
  Index layer_stride, stride, step;

  Grid<T> operator[](Index layer) const { return {data + layer * layer_stride, stride, step}; }
};

}  // namespace sofie_runtime
