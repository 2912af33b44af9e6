// The circular and hyperbolic functions of compiler/ir/function.hpp, for float vectors and doubles.
#pragma once

#include "runtime_templates/elementwise/in_double.hpp"
#include "runtime_templates/math/double_hyperbolic.hpp"
#include "runtime_templates/math/double_trig.hpp"

namespace sofie_runtime::fn {

template <class T>
SOFIE_INLINE T sin(const T& x) {
  return in_double<sofie_runtime::sin>(x);
}

template <class T>
SOFIE_INLINE T cos(const T& x) {
  return in_double<sofie_runtime::cos>(x);
}

template <class T>
SOFIE_INLINE T tan(const T& x) {
  return in_double<sofie_runtime::tan>(x);
}

template <class T>
SOFIE_INLINE T asin(const T& x) {
  return in_double<sofie_runtime::asin>(x);
}

template <class T>
SOFIE_INLINE T acos(const T& x) {
  return in_double<sofie_runtime::acos>(x);
}

template <class T>
SOFIE_INLINE T atan(const T& x) {
  return in_double<sofie_runtime::atan>(x);
}

template <class T>
SOFIE_INLINE T sinh(const T& x) {
  return in_double<sofie_runtime::sinh>(x);
}

template <class T>
SOFIE_INLINE T cosh(const T& x) {
  return in_double<sofie_runtime::cosh>(x);
}

template <class T>
SOFIE_INLINE T asinh(const T& x) {
  return in_double<sofie_runtime::asinh>(x);
}

template <class T>
SOFIE_INLINE T acosh(const T& x) {
  return in_double<sofie_runtime::acosh>(x);
}

template <class T>
SOFIE_INLINE T atanh(const T& x) {
  return in_double<sofie_runtime::atanh>(x);
}

}  // namespace sofie_runtime::fn
