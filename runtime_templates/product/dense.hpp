// The matrix product of the tuned path.
#pragma once

#include "runtime_templates/product/one_row.hpp"
#include "runtime_templates/product/shape.hpp"
#include "runtime_templates/product/tiles.hpp"

namespace sofie_runtime {

/// y = finish(a b), where b is packed. The addend may be y.
///
/// If any `widths` are given, the number of columns is one of them, and only their tiles are compiled.
template <Index... widths, class T>
SOFIE_NOINLINE void dense(Worker& worker, const ProductShape& shape, const Rows<T>& y, const Grid<const T>& a,
                          const T* packed, const FinishOf<T>& finish = {}) {
  // Taken for any number of rows, so that a later call with one row allocates nothing.
  T* const positions = room_for_positions(worker, shape.depth, a, packed);
  packed += shape.first_column * shape.depth;
  if (shape.rows == 1)
    return multiply_row<widths...>(worker, shape.depth, shape.columns, y.data, a, packed, finish, positions);
  // Field by field, since one wide load of what the caller has just stored would wait for the layer before to finish.
  LeftOf<T> left{{tile_detail::as_it_stands(a.data), a.stride, tile_detail::as_it_stands(a.step)}, shape.depth};
  left.is_streamed = a.step == 1 && a.stride == shape.depth;
  multiply_tiles<widths...>(worker, shape.rows, shape.columns, y, left, packed, finish);
}

}  // namespace sofie_runtime
