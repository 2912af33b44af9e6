// Gathers: each index moves the place that is read by `jump` elements.
#pragma once

#include "runtime_templates/session/worker.hpp"
#include "runtime_templates/simd/partial.hpp"

namespace sofie_runtime {

namespace gather_detail {

struct Kernel {
  template <class V>
  SOFIE_INLINE static void run(Index rows, Index columns, Rows<float> y, Rows<const float> x, Index jump,
                               Rows<const Index> indices) {
    for (Index row = 0; row < rows; ++row) copy_floats<V>(y[row], x[row] + *indices[row] * jump, columns);
  }
};

}  // namespace gather_detail

/// One index per row.
SOFIE_NOINLINE inline void gather_rows(const Worker& worker, Index rows, Index columns, Rows<float> y,
                                       Rows<const float> x, Index jump, Rows<const Index> indices) {
  dispatch<gather_detail::Kernel>(worker.isa, rows, columns, y, x, jump, indices);
}

template <class T>
SOFIE_NOINLINE void gather_each(Index rows, Index columns, Grid<T> y, Grid<const T> x, Index jump,
                                Grid<const Index> indices) {
  for (Index row = 0; row < rows; ++row)
    for (Index column = 0; column < columns; ++column) y(row, column) = (&x(row, column))[indices(row, column) * jump];
}

}  // namespace sofie_runtime
