// The matrix product for doubles and integers. Each result is summed in order of depth; integers wrap.
#pragma once

#include "runtime_templates/elementwise/arithmetic.hpp"
#include "runtime_templates/product/shape.hpp"

namespace sofie_runtime {

template <class T>
SOFIE_NOINLINE void plain_product(ProductShape shape, Rows<T> y, Grid<const T> a, Grid<const T> b) {
  for (Index row = 0; row < shape.rows; ++row) {
    T* const sums = y[row];
    for (Index column = 0; column < shape.columns; ++column) sums[column] = 0;
    for (Index k = 0; k < shape.depth; ++k) {
      const T element = a(row, k);
      for (Index column = 0; column < shape.columns; ++column)
        sums[column] = fn::add(sums[column], fn::multiply(element, b(k, column)));
    }
  }
}

}  // namespace sofie_runtime
