// The matrix product for doubles, in register tiles and with the bits of plain.hpp.
#pragma once

#include "runtime_templates/product/shape.hpp"
#include "runtime_templates/session/worker.hpp"

namespace sofie_runtime {

namespace doubles_detail {

struct Product {
  ProductShape shape;
  Rows<double> y;
  Grid<const double> a;
  Rows<const double> b;
};

template <class Wide, int height, int width>
SOFIE_INLINE void tile(const Product& p, Index row, Index column) {
  Wide sums[height * width];
  SOFIE_UNROLL
  for (Wide& sum : sums) sum = 0.0;
  for (Index k = 0; k < p.shape.depth; ++k) {
    SOFIE_UNROLL
    for (int i = 0; i < height * width; ++i)
      sums[i] = sums[i] + Wide(p.a(row + i / width, k)) * Wide::load(p.b[k] + column + i % width * Wide::lanes);
  }
  SOFIE_UNROLL
  for (int i = 0; i < height * width; ++i) sums[i].store(p.y[row + i / width] + column + i % width * Wide::lanes);
}

/// Covers the result with tiles, if one fits. The last ones overlap their neighbours.
template <class Wide, int height, int width>
SOFIE_INLINE bool cover(const Product& p) {
  const Index last_row = p.shape.rows - height, last_column = p.shape.columns - width * Wide::lanes;
  if (last_row < 0 || last_column < 0) return false;
  for (Index column = 0; column < p.shape.columns; column += width * Wide::lanes)
    for (Index row = 0; row < p.shape.rows; row += height)
      tile<Wide, height, width>(p, lesser(row, last_row), lesser(column, last_column));
  return true;
}

struct Kernel {
  template <class V>
  SOFIE_INLINE static void run(const Product* product, bool* done) {
    using Wide = typename V::Wide;
    const Product p = *product;
    *done = cover<Wide, V::registers / 4, 1>(p) || cover<Wide, 1, 4>(p) || cover<Wide, 1, 1>(p);
  }
};

}  // namespace doubles_detail

SOFIE_NOINLINE inline void product_of_doubles(const Worker& worker, ProductShape shape, Rows<double> y,
                                              Grid<const double> a, Rows<const double> b) {
  const doubles_detail::Product product{shape, y, a, b};
  bool done = false;
  dispatch<doubles_detail::Kernel>(worker.isa, &product, &done);
  if (!done) Scalar::call<doubles_detail::Kernel>(&product, &done);
}

}  // namespace sofie_runtime
