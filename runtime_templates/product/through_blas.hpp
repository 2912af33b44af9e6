// A row-major matrix product in terms of column-major gemm and axpy: the operands change places.
#pragma once

#include "runtime_templates/product/shape.hpp"
#include "runtime_templates/session/worker.hpp"

namespace sofie_runtime {

namespace blas_detail {

inline int narrow(Index size) {
  if (size > 0x7fffffff) fail("a matrix has a size of {}, which is too large for BLAS", {size});
  return static_cast<int>(size);
}

struct Operand {
  const float* data;
  char transposed;
  int leading;
};

/// A matrix that is neither row-major nor column-major is copied to `spare`.
inline Operand operand(const Grid<const float>& x, Index rows, Index columns, Memory& spare) {
  // A leading dimension must be at least 1, even if nothing is read.
  const Index row_length = greater(columns, 1), column_length = greater(rows, 1);
  if ((x.step == 1 || columns <= 1) && (x.stride >= row_length || rows <= 1))
    return {x.data, 'N', narrow(greater(x.stride, row_length))};
  if (x.stride == 1 && x.step >= column_length) return {x.data, 'T', narrow(x.step)};
  float* const copy = spare.take<float>(rows * columns);
  for (Index row = 0; row < rows; ++row)
    for (Index column = 0; column < columns; ++column) copy[row * columns + column] = x(row, column);
  return {copy, 'N', narrow(row_length)};
}

}  // namespace blas_detail

/// y = a b, plus a bias for each column if there is one.
template <class Routines>
SOFIE_NOINLINE void product_through(Worker& worker, ProductShape shape, Rows<float> y, Grid<const float> a,
                                    Grid<const float> b, const float* bias = nullptr) {
  using namespace blas_detail;
  if (shape.rows == 0 || shape.columns == 0) return;
  const Operand left = operand(a, shape.rows, shape.depth, worker.numbers),
                right = operand(b, shape.depth, shape.columns, worker.indices);
  const int m = narrow(shape.columns), n = narrow(shape.rows), k = narrow(shape.depth), step = 1;
  const int leading = narrow(greater(y.stride, shape.columns));
  const float one = 1, zero = 0;
  Routines::gemm(&right.transposed, &left.transposed, &m, &n, &k, &one, right.data, &right.leading, left.data,
                 &left.leading, &zero, y.data, &leading);
  if (bias != nullptr)
    for (Index row = 0; row < shape.rows; ++row) Routines::axpy(&m, &one, bias, &step, y[row], &step);
}

}  // namespace sofie_runtime
