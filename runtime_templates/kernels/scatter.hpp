// Scatters: each index moves the place that is updated by `jump` elements. Updates are applied in order.
#pragma once

#include "runtime_templates/kernels/reductions.hpp"
#include "runtime_templates/session/worker.hpp"

namespace sofie_runtime {

namespace scatter_detail {

template <class R>
struct Kernel {
  template <class V, class T>
  SOFIE_INLINE static void run(Index rows, Index columns, Rows<T> y, Index jump, Rows<const Index> indices,
                               Rows<const T> updates) {
    // The partial vectors have a loop of their own, which works out the mask only once.
    const Index tail = columns % V::lanes, whole = columns - tail;
    for (Index row = 0; row < rows && whole > 0; ++row) {
      T* const to = y[row] + *indices[row] * jump;
      for (Index i = 0; i < whole; i += V::lanes) R::combine(V::load(to + i), V::load(updates[row] + i)).store(to + i);
    }
    for (Index row = 0; row < rows && tail > 0; ++row) {
      T* const to = y[row] + *indices[row] * jump + whole;
      R::combine(V::load(to, tail), V::load(updates[row] + whole, tail)).store(to, tail);
    }
  }
};

}  // namespace scatter_detail

/// One index per row.
template <class R, class T = float>
SOFIE_NOINLINE void scatter_rows(const Worker& worker, Index rows, Index columns, Rows<T> y, Index jump,
                                 Rows<const Index> indices, Rows<const T> updates) {
  dispatch<scatter_detail::Kernel<R>, T>(worker.isa, rows, columns, y, jump, indices, updates);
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
