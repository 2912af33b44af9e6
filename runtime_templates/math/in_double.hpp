// Applies a function of doubles to each lane of a vector.
//
// The loop over the lanes stays out of line, so a long function is compiled once for all instruction sets.
#pragma once

#include "runtime_templates/simd/scalar.hpp"

namespace sofie_runtime {

template <double (*function)(double), class T>
SOFIE_PORTABLE SOFIE_NOINLINE void replace_each(int count, T* x) {
  for (int i = 0; i < count; ++i) x[i] = static_cast<T>(function(x[i]));
}

template <double (*function)(double, double), class T>
SOFIE_PORTABLE SOFIE_NOINLINE void replace_each(int count, T* x, const T* y) {
  for (int i = 0; i < count; ++i) x[i] = static_cast<T>(function(x[i], y[i]));
}

template <double (*function)(double), class V>
SOFIE_INLINE V in_double(const V& x) {
  NumberOf<V> lanes[V::lanes];
  x.store(lanes);
  replace_each<function>(V::lanes, lanes);
  return V::load(lanes);
}

template <double (*function)(double, double), class V>
SOFIE_INLINE V in_double(const V& x, const V& y) {
  NumberOf<V> x_lanes[V::lanes], y_lanes[V::lanes];
  x.store(x_lanes);
  y.store(y_lanes);
  replace_each<function>(V::lanes, x_lanes, y_lanes);
  return V::load(x_lanes);
}

}  // namespace sofie_runtime
