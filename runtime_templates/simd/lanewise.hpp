// Operations on four-lane vectors, for instruction sets that lack them.
#pragma once

#include "runtime_templates/simd/scalar.hpp"

namespace sofie_runtime {

template <class Raw>
SOFIE_INLINE Raw lanewise_load(const float* p, int count) {
  return Raw{count > 0 ? p[0] : 0.0F, count > 1 ? p[1] : 0.0F, count > 2 ? p[2] : 0.0F, count > 3 ? p[3] : 0.0F};
}

template <class Raw>
SOFIE_INLINE void lanewise_store(float* p, Raw x, int count) {
  if (count > 0) p[0] = x[0];
  if (count > 1) p[1] = x[1];
  if (count > 2) p[2] = x[2];
  if (count > 3) p[3] = x[3];
}

/// For any width. It is quick where few bits are set.
template <class Raw, class T>
SOFIE_INLINE int lanewise_store_chosen(const Raw& x, unsigned bits, T* p) {
  int count = 0;
  for (; bits != 0; bits &= bits - 1) p[count++] = x[__builtin_ctz(bits)];
  return count;
}

/// Kept out of line: it is long, and a register tile has many.
template <class Raw>
SOFIE_NOINLINE Raw lanewise_fma(Raw a, Raw b, Raw c) {
  return Raw{emulated_fma(a[0], b[0], c[0]), emulated_fma(a[1], b[1], c[1]), emulated_fma(a[2], b[2], c[2]),
             emulated_fma(a[3], b[3], c[3])};
}

}  // namespace sofie_runtime
