// Inverses of matrices, by Gauss-Jordan elimination with partial pivoting.
#pragma once

#include "runtime_templates/core/nan_bits.hpp"
#include "runtime_templates/kernels/determinant.hpp"

namespace sofie_runtime {
namespace inverse_detail {

/// Row k changes places with row `best` and is divided by `pivot`.
SOFIE_PORTABLE inline void raise_row(double* a, Index n, Index k, Index best, double pivot) {
  for (Index j = 0; j < n; ++j) {
    const double raised = a[best * n + j];
    a[best * n + j] = a[k * n + j];
    a[k * n + j] = raised / pivot;
  }
}

/// Turns `a` into the identity, and does the same to the rows of `b`. If `a` is singular, `b` becomes all NaN.
SOFIE_PORTABLE inline void solve(double* a, double* b, Index n) {
  for (Index k = 0; k < n; ++k) {
    const Index best = determinant_detail::pivot_row(a, n, k);
    const double pivot = a[best * n + k];
    if (pivot == 0) {
      for (Index i = 0; i < n * n; ++i) b[i] = NanBits<double>::standard();
      return;
    }
    raise_row(a, n, k, best, pivot);
    raise_row(b, n, k, best, pivot);
    for (Index i = 0; i < n; ++i) {
      if (i == k) continue;
      const double factor = a[i * n + k];
      for (Index j = k; j < n; ++j) a[i * n + j] -= mul(factor, a[k * n + j]);
      for (Index j = 0; j < n; ++j) b[i * n + j] -= mul(factor, b[k * n + j]);
    }
  }
}

}  // namespace inverse_detail

/// An item is one n-by-n matrix. `scratch` is as large as `matrices`.
SOFIE_PORTABLE inline void inverse(Range items, const double* matrices, double* results, double* scratch, Index n) {
  for (Index item = items.first; item < items.last; ++item) {
    const Index start = item * n * n;
    for (Index i = 0; i < n * n; ++i) {
      scratch[start + i] = matrices[start + i];
      results[start + i] = i % (n + 1) == 0 ? 1 : 0;
    }
    inverse_detail::solve(scratch + start, results + start, n);
  }
}

}  // namespace sofie_runtime
