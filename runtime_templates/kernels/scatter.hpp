// Scatters: each index moves the place that is updated by `jump` elements. Updates are applied in order.
#pragma once

#include "runtime_templates/kernels/reductions.hpp"
#include "runtime_templates/session/worker.hpp"

namespace sofie_runtime {

namespace scatter_detail {

template <class R>
struct Kernel {
  template <class V>
  SOFIE_INLINE static void run(Index rows, Index columns, Rows<float> y, Index jump, Rows<const Index> indices,
                               Rows<const float> updates) {
    for (Index row = 0; row < rows; ++row)
      for_each_vector<V>(
          columns, [to = y[row] + *indices[row] * jump, from = updates[row]](Index i, Index count) SOFIE_INLINE_LAMBDA {
            store_some(to + i, R::combine(load_some<V>(to + i, count), load_some<V>(from + i, count)), count);
          });
  }
};

}  // namespace scatter_detail

/// One index per row.
template <class R>
SOFIE_NOINLINE void scatter_rows(const Worker& worker, Index rows, Index columns, Rows<float> y, Index jump,
                                 Rows<const Index> indices, Rows<const float> updates) {
  dispatch<scatter_detail::Kernel<R>>(worker.isa, rows, columns, y, jump, indices, updates);
}

template <class R, class T>
SOFIE_NOINLINE void scatter_each(Index rows, Index columns, Grid<T> y, Index jump, Grid<const Index> indices,
                                 Grid<const T> updates) {
  for (Index row = 0; row < rows; ++row)
    for (Index column = 0; column < columns; ++column) {
      T& target = (&y(row, column))[indices(row, column) * jump];
      target = combine_elements<R>(target, updates(row, column));
    }
}

}  // namespace sofie_runtime
