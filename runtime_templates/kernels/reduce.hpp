// Reduces one axis. Element (row, column) of y combines the `length` elements that start at x(row, column) and lie
// `jump` apart.
#pragma once

#include "runtime_templates/kernels/reductions.hpp"
#include "runtime_templates/session/worker.hpp"

namespace sofie_runtime {

namespace reduce_detail {

template <class R>
struct Along {
  template <class V, class T>
  SOFIE_INLINE static void run(Index rows, Index columns, Index length, Grid<T> y, Grid<const T> x) {
    for (Index row = 0; row < rows; ++row)
      for (Index first = 0; first < columns; first += V::lanes) {
        const Index count = lesser(V::lanes, columns - first);
        T results[V::lanes];
        fold_rows<R, V>(count, length, [&](Index column, Index i, Index lanes) SOFIE_INLINE_LAMBDA {
          return load_some<V>(&x(row, first + column) + i, lanes);
        }).store(results);
        for (Index i = 0; i < count; ++i) y(row, first + i) = results[i];
      }
  }
};

template <class R>
struct Across {
  template <class V, class T>
  SOFIE_INLINE static void run(Index rows, Index columns, ReducedAxis axis, Rows<T> y, Rows<const T> x) {
    const Index chunk = chunk_length(axis.length);
    for (Index row = 0; row < rows; ++row)
      for (Index start = 0; start == 0 || start < axis.length; start += chunk)
        for_each_vector<V>(columns, [&](Index column, Index count) SOFIE_INLINE_LAMBDA {
          V part = hidden_constant(R::template identity<T>);
          for (Index i = start, end = lesser(axis.length, start + chunk); i < end; ++i)
            part = R::combine(part, load_some<V>(x[row] + i * axis.jump + column, count));
          if (start > 0) part = R::combine(load_some<V>(y[row] + column, count), part);
          store_some(y[row] + column, part, count);
        });
  }
};

}  // namespace reduce_detail

/// The reduced axis is contiguous. The order is that of `fold_row`.
template <class R, class T = float>
SOFIE_NOINLINE void reduce_along(const Worker& worker, Index rows, Index columns, Index length, Grid<T> y,
                                 Grid<const T> x) {
  dispatch<reduce_detail::Along<R>, T>(worker.isa, rows, columns, length, y, x);
}

/// The columns are contiguous. Each chunk is combined in order, and so are the chunks.
template <class R, class T = float>
SOFIE_NOINLINE void reduce_across(const Worker& worker, Index rows, Index columns, ReducedAxis axis, Rows<T> y,
                                  Rows<const T> x) {
  dispatch<reduce_detail::Across<R>, T>(worker.isa, rows, columns, axis, y, x);
}

/// For any type and layout, in the order of `reduce_across`.
template <class R, class T>
SOFIE_NOINLINE void reduce_each(Index rows, Index columns, ReducedAxis axis, Grid<T> y, Grid<const T> x) {
  const Index chunk = chunk_length(axis.length);
  for (Index row = 0; row < rows; ++row)
    for (Index column = 0; column < columns; ++column)
      for (Index start = 0; start == 0 || start < axis.length; start += chunk) {
        T part = hidden_constant(R::template identity<T>);
        for (Index i = start; i < lesser(axis.length, start + chunk); ++i)
          part = combine_elements<R>(part, x.data[row * x.stride + column * x.step + i * axis.jump]);
        y(row, column) = start > 0 ? combine_elements<R>(y(row, column), part) : part;
      }
}

}  // namespace sofie_runtime
