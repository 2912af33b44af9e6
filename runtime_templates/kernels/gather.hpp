// Gathers: each index moves the place that is read by `jump` elements.
#pragma once

#include "runtime_templates/session/worker.hpp"
#include "runtime_templates/simd/partial.hpp"

namespace sofie_runtime {

namespace gather_detail {

struct Kernel {
  template <class V, class T>
  SOFIE_INLINE static void run(Index rows, Index columns, Rows<T> y, Rows<const T> x, Index jump,
                               Rows<const Index> indices) {
    // A loop of its own works out the mask only once.
    if (columns < V::lanes) {
      for (Index row = 0; row < rows; ++row) V::load(x[row] + *indices[row] * jump, columns).store(y[row], columns);
      return;
    }
    const Index last = columns - V::lanes;
    for (Index row = 0; row < rows; ++row) {
      const T* const from = x[row] + *indices[row] * jump;
      for (Index i = 0; i < last; i += V::lanes) V::load(from + i).store(y[row] + i);
      V::load(from + last).store(y[row] + last);
    }
  }
};

}  // namespace gather_detail

/// One index per row.
template <class T = float>
SOFIE_NOINLINE void gather_rows(const Worker& worker, Index rows, Index columns, Rows<T> y, Rows<const T> x, Index jump,
                                Rows<const Index> indices) {
  dispatch<gather_detail::Kernel, T>(worker.isa, rows, columns, y, x, jump, indices);
}

template <class T>
SOFIE_NOINLINE void gather_each(Index rows, Index columns, Grid<T> y, Grid<const T> x, Index jump,
                                Grid<const Index> indices) {
  const bool copies_rows = indices.step == 0 && x.step == 1 && y.step == 1 && columns >= 8;
  for (Index row = 0; row < rows; ++row) {
    if (copies_rows) {
      std::memcpy(static_cast<void*>(&y(row, 0)), &x(row, 0) + indices(row, 0) * jump,
                  static_cast<std::size_t>(columns) * sizeof(T));
    } else {
      for (Index i = 0; i < columns; ++i) y(row, i) = (&x(row, i))[indices(row, i) * jump];
    }
  }
}

}  // namespace sofie_runtime
