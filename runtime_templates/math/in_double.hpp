// Applies a function of doubles to a double, or to each lane of a float vector.
//
// The loop over the lanes stays out of line, so a long function is compiled once for all instruction sets.
#pragma once

#include <type_traits>

#include "runtime_templates/simd/scalar.hpp"

namespace sofie_runtime {

template <double (*function)(double)>
SOFIE_PORTABLE SOFIE_NOINLINE void replace_each(int count, float* x) {
  for (int i = 0; i < count; ++i) x[i] = static_cast<float>(function(x[i]));
}

template <double (*function)(double, double)>
SOFIE_PORTABLE SOFIE_NOINLINE void replace_each(int count, float* x, const float* y) {
  for (int i = 0; i < count; ++i) x[i] = static_cast<float>(function(x[i], y[i]));
}

template <double (*function)(double), class T>
SOFIE_INLINE T in_double(const T& x) {
  if constexpr (std::is_same_v<T, double>) {
    return function(x);
  } else {
    float lanes[T::lanes];
    x.store(lanes);
    replace_each<function>(T::lanes, lanes);
    return T::load(lanes);
  }
}

template <double (*function)(double, double), class T>
SOFIE_INLINE T in_double(const T& x, const T& y) {
  if constexpr (std::is_same_v<T, double>) {
    return function(x, y);
  } else {
    float x_lanes[T::lanes], y_lanes[T::lanes];
    x.store(x_lanes);
    y.store(y_lanes);
    replace_each<function>(T::lanes, x_lanes, y_lanes);
    return T::load(x_lanes);
  }
}

}  // namespace sofie_runtime
