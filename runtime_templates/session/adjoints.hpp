// What Clad expects a pullback to do with the caller's adjoints.
#pragma once

#include "runtime_templates/session/tensors.hpp"

namespace sofie_runtime {

/// Clad passes no adjoint for an input that it holds fixed.
template <class T, std::size_t rank>
void add_to(T* adjoint, const Output<T, rank>& gradient) {
  for (std::size_t i = 0; adjoint != nullptr && i != gradient.size(); ++i) adjoint[i] += gradient[i];
}

template <class T, class Shape = std::initializer_list<std::size_t>>
void clear(T* adjoint, const Shape& shape) {
  std::size_t size = 1;
  for (const std::size_t extent : shape) size *= extent;
  for (std::size_t i = 0; i != size; ++i) adjoint[i] = 0;
}

}  // namespace sofie_runtime
