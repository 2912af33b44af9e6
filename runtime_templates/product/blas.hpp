// The routines of product/through_blas.hpp, from a BLAS library with 32-bit integers.
#pragma once

#include "runtime_templates/core/base.hpp"
#include "runtime_templates/product/through_blas.hpp"

namespace sofie_runtime {

// Private names with assembler labels cannot clash with another header's prototypes. The last arguments are the
// lengths of the character arguments, which Fortran passes unseen.
#if defined(__GNUC__)
#if defined(__APPLE__)
#define SOFIE_FORTRAN(name) __asm__("_" name)
#else
#define SOFIE_FORTRAN(name) __asm__(name)
#endif
#else
#define SOFIE_FORTRAN(name)
extern "C" {
#endif
void sgemm_(const char*, const char*, const int*, const int*, const int*, const float*, const float*, const int*,
            const float*, const int*, const float*, float*, const int*, std::size_t, std::size_t)
    SOFIE_FORTRAN("sgemm_");
void sgemv_(const char*, const int*, const int*, const float*, const float*, const int*, const float*, const int*,
            const float*, float*, const int*, std::size_t) SOFIE_FORTRAN("sgemv_");
void saxpy_(const int*, const float*, const float*, const int*, float*, const int*) SOFIE_FORTRAN("saxpy_");
#if !defined(__GNUC__)
}
#endif
#undef SOFIE_FORTRAN

struct BlasRoutines {
  static void gemm(const char* transa, const char* transb, const int* m, const int* n, const int* k, const float* alpha,
                   const float* a, const int* lda, const float* b, const int* ldb, const float* beta, float* c,
                   const int* ldc) {
    // With no depth, sgemv would leave its result unwritten.
    if (*n != 1 || *k == 0) return sgemm_(transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, 1, 1);
    const int one = 1;
    const bool plain = *transa == 'N';
    sgemv_(transa, plain ? m : k, plain ? k : m, alpha, a, lda, b, *transb == 'N' ? &one : ldb, beta, c, &one, 1);
  }

  static void axpy(const int* n, const float* alpha, const float* x, const int* incx, float* y, const int* incy) {
    saxpy_(n, alpha, x, incx, y, incy);
  }
};

}  // namespace sofie_runtime
