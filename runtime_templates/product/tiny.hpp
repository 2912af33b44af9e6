// Many products of matrices that are too small to be worth packing, with the bits of tiles.hpp.
#pragma once

#include "runtime_templates/kernels/stack.hpp"
#include "runtime_templates/product/finish.hpp"
#include "runtime_templates/product/shape.hpp"
#include "runtime_templates/session/worker.hpp"

namespace sofie_runtime {

namespace tiny_detail {

/// One result at a time. It is the vector type that says whether a multiply-add is fused.
struct Kernel {
  template <class V, class T>
  SOFIE_INLINE static void run(Index items, ProductShape shape, Stack<T> y, Stack<const T> a, Stack<const T> b,
                               FinishOf<T> finish) {
    for (Index row = 0; row < shape.rows; ++row)
      for (Index column = 0; column < shape.columns; ++column)
        for (Index item = 0; item < items; ++item) {
          V sum = 0.0F;
          for (Index k = 0; k < shape.depth; ++k) sum = fma(V(a[item](row, k)), V(b[item](k, column)), sum);
          y[item](row, column) = finish.of_column(sum, column).first();
        }
  }
};

}  // namespace tiny_detail

/// y = finish(a b) for each item, without an addend.
template <class T = float>
SOFIE_NOINLINE void tiny_products(const Worker& worker, Index items, ProductShape shape, Stack<T> y, Stack<const T> a,
                                  Stack<const T> b, const FinishOf<T>& finish = {}) {
  dispatch<tiny_detail::Kernel, T>(worker.isa, items, shape, y, a, b, finish);
}

}  // namespace sofie_runtime
