// sgemm and saxpy in plain loops, with the arguments and the meaning that BLAS gives them. Matrices are column-major.
#pragma once

#include "runtime_templates/product/through_blas.hpp"
#include "runtime_templates/simd/scalar.hpp"

namespace sofie_runtime {

/// C = alpha op(A) op(B) + beta C, where op(A) is m by k and op(B) is k by n. If beta is 0, C is not read; if alpha
/// is 0, A and B are not.
inline void Gemm_Ref(const char* transa, const char* transb, const int* m, const int* n, const int* k,
                     const float* alpha, const float* A, const int* lda, const float* B, const int* ldb,
                     const float* beta, float* C, const int* ldc) {
  const auto operand = [](const float* data, char transposed, Index leading) {
    return transposed == 'N' || transposed == 'n' ? Grid<const float>{data, 1, leading}
                                                  : Grid<const float>{data, leading, 1};
  };
  const Grid<const float> a = operand(A, *transa, *lda), b = operand(B, *transb, *ldb);
  const Grid<float> c{C, 1, *ldc};
  for (Index j = 0; j < *n; ++j)
    for (Index i = 0; i < *m; ++i) {
      float sum = 0;
      if (*alpha != 0)
        for (Index p = 0; p < *k; ++p) sum = multiply_add(a(i, p), b(p, j), sum);
      c(i, j) = mul(*alpha, sum) + (*beta == 0 ? 0.0F : mul(*beta, c(i, j)));
    }
}

/// y = alpha x + y. A negative increment walks its vector from the end.
inline void Axpy_Ref(const int* n, const float* alpha, const float* x, const int* incx, float* y, const int* incy) {
  if (*alpha == 0) return;
  const auto position = [n](Index i, Index increment) { return (increment < 0 ? i + 1 - *n : i) * increment; };
  for (Index i = 0; i < *n; ++i) y[position(i, *incy)] += mul(*alpha, x[position(i, *incx)]);
}

/// The routines of product/through_blas.hpp.
struct ReferenceRoutines {
  static constexpr auto gemm = Gemm_Ref;
  static constexpr auto axpy = Axpy_Ref;
};

}  // namespace sofie_runtime
