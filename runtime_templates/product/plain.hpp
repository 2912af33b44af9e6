// The matrix product for integers, which wrap, and for the doubles of --reference, with the bits of tiles.hpp.
#pragma once

#include "runtime_templates/elementwise/arithmetic.hpp"
#include "runtime_templates/product/shape.hpp"

namespace sofie_runtime {

template <class T>
SOFIE_NOINLINE void plain_product(ProductShape shape, Rows<T> y, Grid<const T> a, Grid<const T> b,
                                  const T* bias = nullptr) {
  for (Index row = 0; row < shape.rows; ++row) {
    T* const sums = y[row];
    for (Index column = 0; column < shape.columns; ++column) sums[column] = 0;
    for (Index k = 0; k < shape.depth; ++k) {
      const T element = a(row, k);
      for (Index column = 0; column < shape.columns; ++column)
        sums[column] = fn::add_product(element, b(k, column), sums[column]);
    }
    for (Index column = 0; column < shape.columns; ++column)
      sums[column] = fn::add(fn::add(sums[column], T{0}), bias != nullptr ? bias[column] : T{0});
  }
}

}  // namespace sofie_runtime
