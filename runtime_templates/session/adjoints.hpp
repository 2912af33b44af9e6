// What Clad expects its rules to do with the caller's derivatives. It may pass none for an input that it holds fixed.
#pragma once

#include "runtime_templates/session/tensors.hpp"

namespace sofie_runtime {

template <class Shape>
std::size_t element_count(const Shape& shape) {
  std::size_t count = 1;
  for (const std::size_t extent : shape) count *= extent;
  return count;
}

template <class T, std::size_t rank>
void add_to(T* adjoint, const Output<T, rank>& gradient) {
  for (std::size_t i = 0; adjoint != nullptr && i != gradient.size(); ++i) adjoint[i] += gradient[i];
}

template <class T, class Shape = std::initializer_list<std::size_t>>
void clear(T* adjoint, const Shape& shape) {
  for (std::size_t i = element_count(shape); i-- > 0;) adjoint[i] = 0;
}

template <class T>
struct Tangent {
  const T* given;
  std::vector<T> zeros;

  const T* data() const { return given != nullptr ? given : zeros.data(); }
};

template <class T>
Tangent<T> or_zeros(const T* tangent, std::initializer_list<std::size_t> shape) {
  return {tangent, std::vector<T>(tangent != nullptr ? 0 : element_count(shape))};
}

}  // namespace sofie_runtime
