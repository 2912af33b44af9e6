// The product with a packed matrix of few columns, with the bits of tiles.hpp.
//
// Vectors across the columns would be mostly empty, so they run down the rows, of which squares are transposed.
#pragma once

#include "runtime_templates/product/dense.hpp"
#include "runtime_templates/simd/transpose.hpp"

namespace sofie_runtime {

namespace narrow_detail {

template <class T>
struct NarrowProduct {
  const ProductShape& shape;
  const Rows<T>& y;
  const Grid<const T>& a;
  const T* b;
  const FinishOf<T>& finish;
};

/// Each vector of rows has its own chains, and this many of them hide the latency of a multiply-add.
inline constexpr Index most_groups = 4;

/// Adds the terms from `k` on, a vector's worth or all that are left, to the sums of each column.
template <class V, class T>
SOFIE_INLINE void add_square(const NarrowProduct<T>& p, V* sums, Index row, Index k) {
  // The last square ends with the row, and leaves out what the one before it has added.
  const Index start = lesser(k, p.shape.depth - V::lanes), done = k - start;
  V square[V::lanes];
  const T* from = &p.a(row, 0) + start;
  SOFIE_UNROLL
  for (int i = 0; i < V::lanes; ++i) {
    if (i > 0) from = tile_detail::as_it_stands(from + p.a.stride);
    square[i] = V::load(from);
  }
  transpose_square(square);
  for (Index column = 0; column < p.shape.columns; ++column) {
    const T* const weights = p.b + start * V::lanes + column;
    V sum = sums[column];
    SOFIE_UNROLL
    for (int i = 0; i < V::lanes; ++i)
      if (done <= i) sum = fma(square[i], V(weights[i * V::lanes]), sum);
    sums[column] = sum;
  }
}

template <class V, class T>
SOFIE_INLINE void store_sums(const NarrowProduct<T>& p, const V* sums, Index row) {
  for (Index column = 0; column < p.shape.columns; ++column) {
    T staged[V::lanes];
    p.finish.of_column(sums[column], column).store(p.y.stride == 1 ? p.y[row] : staged);
    for (Index i = 0; i < V::lanes && p.y.stride != 1; ++i) p.y[row + i][column] = staged[i];
  }
}

struct Kernel {
  template <class V, class T>
  SOFIE_INLINE static void run([[maybe_unused]] const NarrowProduct<T>* p, bool* suits) {
    // Timed with AVX2: a square pays for itself up to a quarter of a vector of columns.
    *suits = is_tuned<V> && p->shape.columns <= V::lanes / 4 && p->shape.depth >= V::lanes &&
             p->shape.rows >= 2 * V::lanes && p->a.step == 1;
    if constexpr (is_tuned<V> && V::lanes >= 4) {
      const Index rows = *suits ? p->shape.rows : 0;
      for (Index first = 0; first < rows; first += most_groups * V::lanes) {
        const Index groups = lesser(most_groups, ceil_div(rows - first, V::lanes));
        // The last group ends with the last row, and so may do some rows again.
        const auto first_row = [&](Index group) { return lesser(first + group * V::lanes, rows - V::lanes); };
        V sums[most_groups][V::lanes / 4];
        for (Index column = 0; column < p->shape.columns; ++column)
          for (V(&group)[V::lanes / 4] : sums) group[column] = 0.0F;
        for (Index k = 0; k < p->shape.depth; k += V::lanes)
          for (Index group = 0; group < groups; ++group) add_square(*p, sums[group], first_row(group), k);
        for (Index group = 0; group < groups; ++group) store_sums(*p, sums[group], first_row(group));
      }
    }
  }
};

}  // namespace narrow_detail

/// As `dense`, without an addend.
template <Index... widths, class T>
SOFIE_NOINLINE void narrow_dense(Worker& worker, const ProductShape& shape, const Rows<T>& y, const Grid<const T>& a,
                                 const T* packed, const FinishOf<T>& finish = {}) {
  const narrow_detail::NarrowProduct<T> product{shape, y, a, packed + packed_header, finish};
  bool suits = false;
  room_for_positions(worker, shape.depth, a, packed);  // So that a later call with one row allocates nothing.
  dispatch<narrow_detail::Kernel, T>(worker.isa, &product, &suits);
  if (!suits) dense<widths...>(worker, shape, y, a, packed, finish);
}

}  // namespace sofie_runtime
