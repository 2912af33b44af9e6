// The matrix product that every dense layer and convolution comes down to: how tiles cover its result.
#pragma once

#include "runtime_templates/product/tile.hpp"

namespace sofie_runtime {

namespace tile_detail {

/// In vectors. Four are enough for the sums of only two rows to hide the latency of a multiply-add.
template <class V>
inline constexpr int widest_strip = is_tuned<V> ? 4 : panel_vectors<V>;

/// As many rows as the registers allow, of the divisors of `tile_rows` up to 8.
template <class V>
constexpr int tallest(int width) {
  if (!is_tuned<V>) return 4;
  const int room = (V::registers - 1 - width) / width;
  return room >= 8 ? 8 : room >= 6 ? 6 : 4;
}

/// A band of rows stays in the second-level cache while the panels pass by.
template <class T>
SOFIE_INLINE Index band_rows(Index rows, Index depth) {
  constexpr Index band_size = 384 * 1024 / sizeof(T);
  return rows * depth <= band_size ? rows : round_up(ceil_div(rows, ceil_div(rows * depth, band_size)), tile_rows);
}

/// Covers the rows with the tallest tiles, and up to four that are left with short ones.
template <class Arithmetic, class V, int width>
SOFIE_INLINE void multiply_strip(const Operands<NumberOf<V>>& p, Index column, Range rows) {
  constexpr int part = width == 4 ? panel_vectors<V> : width, tall = tallest<V>(part);
  static_assert(tile_rows % tall == 0);
  const Index count = rows.last - rows.first, rest = width > 1 && tall > 4 && count % tall <= 4 ? count % tall : 0;
  const Index end = rows.last - rest;
  for (Index start = column; start < column + width * V::lanes; start += part * V::lanes) {
    if (rows.first < end) V::template call<Tile<Arithmetic, tall, part>>(&p, start, rows.first, end);
    if constexpr (width > 1)
      if (rest == 4 || (rest > 0 && width < 4)) V::template call<Tile<Arithmetic, 4, part>>(&p, start, end, rows.last);
  }
  if constexpr (width == 4 && tall > 4) {
    if (rest == 3) V::template call<Tile<Arithmetic, 3, width>>(&p, column, end, rows.last);
    if (rest == 1 || rest == 2) V::template call<Tile<Arithmetic, 2, width>>(&p, column, end, rows.last);
  }
}

template <class Arithmetic, Index... widths>
struct Kernel {
  /// A single vector is the slowest of strips, so it joins the panel before it if that leaves room.
  template <class V>
  static constexpr Index next(Index left) {
    return panel_vectors<V> == 2 && left == 5 ? 2 : lesser(left, widest_strip<V>);
  }

  template <class V, int width = widest_strip<V>>
  SOFIE_INLINE static void multiply(const Operands<NumberOf<V>>& p, [[maybe_unused]] Index column, Index vectors,
                                    [[maybe_unused]] Range rows) {
    if constexpr (has_strip<Kernel, V, widths...>(width)) {
      if (vectors == width) return multiply_strip<Arithmetic, V, width>(p, column, rows);
    }
    if constexpr (width > 1) multiply<V, width - 1>(p, column, vectors, rows);
  }

  template <class V>
  SOFIE_INLINE static void run(const Operands<NumberOf<V>>* p, Index rows) {
    const Index band = band_rows<NumberOf<V>>(rows, p->a.depth()), columns = p->columns;
    for (Index first = 0; first < rows; first += band)
      for (Index column = 0, left = ceil_div(columns, V::lanes); left > 0;) {
        const Index vectors = next<V>(left);
        multiply<V>(*p, column, vectors, {first, lesser(rows, first + band)});
        column += vectors * V::lanes;
        left -= vectors;
      }
  }
};

}  // namespace tile_detail

/// y = finish(a b), where b is packed. If any `widths` are given, `columns` is one of them.
template <Index... widths, class T>
void multiply_tiles(const Worker& worker, Index rows, Index columns, const Rows<T>& y, const LeftOf<T>& a,
                    const T* packed, const FinishOf<T>& finish) {
  const tile_detail::Operands<T> operands{columns, y, a, packed, finish};
  dispatch<tile_detail::Kernel<FusedProductsOf<T>, widths...>, T>(worker.isa, &operands, rows);
}

}  // namespace sofie_runtime
