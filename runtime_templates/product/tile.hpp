// One tile of a matrix product, from zero to its finished results.
#pragma once

#include "runtime_templates/product/finish.hpp"
#include "runtime_templates/product/tile_sums.hpp"

namespace sofie_runtime {

namespace tile_detail {

/// y = finish(a b), where b is packed.
template <class T>
struct Operands {
  Index columns;
  const Rows<T>& y;
  const LeftOf<T>& a;
  const T* b;
  const FinishOf<T>& finish;
};

/// `height` rows by `width` vectors. Of the last tile, only the rows that exist are stored.
template <class Arithmetic, int height, int width>
struct Tile {
  template <class V, class F>
  SOFIE_INLINE static void for_each_sum(V (&sums)[height][width], const F& f) {
    SOFIE_UNROLL
    for (int i = 0; i < height * width; ++i) f(sums[i / width][i % width], i % width);
  }

  /// Calls `f(sum, its place in the matrix, whether it is its row's last)` for the rows that exist.
  template <class V, class T, class F>
  SOFIE_INLINE static void for_each_place(V (&sums)[height][width], T* row, Index stride, Index count, const F& f) {
    SOFIE_UNROLL
    for (int r = 0; r < height; ++r) {
      if (r > 0) row = as_it_stands(row + stride);
      SOFIE_UNROLL
      for (int v = 0; v < width; ++v) f(sums[r][v], row + v * V::lanes, v + 1 == width);
      if (r + 1 == count) return;
    }
  }

  template <class V, class T>
  SOFIE_INLINE static void run(const Operands<T>* p, Index column, Index first, Index last) {
    using Sums = TileSums<Arithmetic, height, width>;
    const LeftOf<T>& a = p->a;
    const FinishOf<T>& finish = p->finish;
    const Rows<T>& y = p->y;
    const auto b = Sums::template right_side<V>(*p, column);
    ReadAhead<V> ahead = Sums::template what_comes_next<V>(a, b.row(0), column, {first, last});
    const Index tail = lesser(V::lanes, p->columns - column - (width - 1) * V::lanes);
    // In memory, since gcc would rather spill the weights than vectors that it could keep.
    alignas(V) T padded_bias[width * V::lanes];
    SOFIE_UNROLL
    for (int v = 0; v < width; ++v)
      finish.template bias_at<V>(column + v * V::lanes, v + 1 < width ? V::lanes : tail)
          .store(padded_bias + v * V::lanes);

    for (Index count = last - first; count > 0; count -= height, first += height) {
      V sums[height][width];
      for_each_sum(sums, [](V& sum, int) SOFIE_INLINE_LAMBDA { sum = 0.0F; });
      Sums::accumulate(sums, a, b, first, count, ahead);

      const T* const bias = as_it_stands(&padded_bias[0]);
      for_each_sum(sums, [&](V& sum, int v) SOFIE_INLINE_LAMBDA { sum = sum + V::load(bias + v * V::lanes); });
      if (finish.addend.data != nullptr)
        for_each_place(sums, finish.addend[first] + column, finish.addend.stride, count,
                       [&](V& sum, const T* from, bool is_last)
                           SOFIE_INLINE_LAMBDA { sum = sum + (is_last ? V::load(from, tail) : V::load(from)); });
      if (finish.has_low())
        for_each_sum(sums, [&](V& sum, int) SOFIE_INLINE_LAMBDA { sum = at_least(sum, V(finish.low)); });
      if (finish.has_high())
        for_each_sum(sums, [&](V& sum, int) SOFIE_INLINE_LAMBDA { sum = at_most(sum, V(finish.high)); });

      if (tail == V::lanes) {
        for_each_place(sums, y[first] + column, y.stride, count,
                       [](V& sum, T* to, bool) SOFIE_INLINE_LAMBDA { sum.store(to); });
      } else {
        for_each_place(sums, y[first] + column, y.stride, count, [&](V& sum, T* to, bool is_last) SOFIE_INLINE_LAMBDA {
          is_last ? sum.store(to, tail) : sum.store(to);
        });
      }
    }
  }
};

}  // namespace tile_detail

}  // namespace sofie_runtime
