// The matrix product that every dense layer and convolution comes down to.
//
// Each result is one chain of fused multiply-adds, from zero and in order of depth. Vectors run across the columns, so
// neither their width nor the shape of a tile changes a bit.
#pragma once

#include "runtime_templates/product/finish.hpp"
#include "runtime_templates/product/pack.hpp"

namespace sofie_runtime {

/// The left side. A row is made of runs of evenly spaced elements: one for a matrix, several for a window.
struct Left {
  Grid<const float> matrix;
  Index run_length;
  Index runs = 1;
  const Index* run_offsets = nullptr;  ///< If there are several runs.
  const Index* row_offsets = nullptr;  ///< If the rows are not evenly spaced.

  const float* row(Index i) const {
    return matrix.data + (row_offsets != nullptr ? row_offsets[i] : i * matrix.stride);
  }
  Index depth() const { return runs * run_length; }
};

namespace tile_detail {

/// The product with one panel.
struct PanelProduct {
  const Left& a;
  const float* b;
  Index columns;
  Rows<float> y;
  Finish finish;
};

/// Keeps `height` by `width` vectors of sums in registers. A tile that reaches past the last row repeats that row.
template <int height, int width>
struct Tile {
  template <class V>
  SOFIE_INLINE static void accumulate(V (&sums)[height][width], const Left& a, const float* b, Index first,
                                      Index last) {
    const float* rows[height];
    SOFIE_UNROLL
    for (int r = 0; r < height; ++r) rows[r] = a.row(lesser(first + r, last - 1));
    const Index step = a.matrix.step;
    for (Index run = 0; run < a.runs; ++run) {
      Index k = a.run_offsets != nullptr ? a.run_offsets[run] : 0;
      for (const float* const end = b + a.run_length * width * V::lanes; b != end; b += width * V::lanes, k += step) {
        V weights[width];
        SOFIE_UNROLL
        for (int v = 0; v < width; ++v) weights[v] = V::load(b + v * V::lanes);
        SOFIE_UNROLL
        for (int r = 0; r < height; ++r) {
          const V element = rows[r][k];
          SOFIE_UNROLL
          for (int v = 0; v < width; ++v) sums[r][v] = fma(element, weights[v], sums[r][v]);
        }
      }
    }
  }

  template <class V>
  SOFIE_INLINE static void store(V (&sums)[height][width], const PanelProduct& p, Index first, Index last) {
    const Index tail = p.columns - (width - 1) * V::lanes;
    const auto each = [&](const auto& f) SOFIE_INLINE_LAMBDA {
      SOFIE_UNROLL
      for (int r = 0; r < height; ++r) {
        SOFIE_UNROLL
        for (int v = 0; v < width; ++v) f(sums[r][v], lesser(first + r, last - 1), v, v + 1 < width ? V::lanes : tail);
      }
    };
    V bias[width];
    SOFIE_UNROLL
    for (int v = 0; v < width; ++v) bias[v] = p.finish.bias_at<V>(v * V::lanes, v + 1 < width ? V::lanes : tail);
    each([&](V& sum, Index, int v, Index) SOFIE_INLINE_LAMBDA { sum = sum + bias[v]; });
    if (const Rows<const float> addend = p.finish.addend; addend.data != nullptr)
      each([&](V& sum, Index row, int v, Index count) SOFIE_INLINE_LAMBDA {
        sum = sum + (v + 1 < width ? V::load(addend[row] + v * V::lanes) : V::load(addend[row] + v * V::lanes, count));
      });
    if (const V low = p.finish.low, high = p.finish.high; p.finish.clamps())
      each([&](V& sum, Index, int, Index) SOFIE_INLINE_LAMBDA { sum = at_most(at_least(sum, low), high); });
    const Rows<float> y = p.y;
    each([&](V& sum, Index row, int v, Index count)
             SOFIE_INLINE_LAMBDA { store_some(y[row] + v * V::lanes, sum, count); });
  }

  template <class V>
  SOFIE_INLINE static void run(const PanelProduct* p, Index first, Index last) {
    for (; first < last; first += height) {
      V sums[height][width];
      SOFIE_UNROLL
      for (int i = 0; i < height * width; ++i) sums[i / width][i % width] = 0.0F;
      accumulate(sums, p->a, p->b, first, last);
      store(sums, *p, first, last);
    }
  }
};

/// Covers the rows with the tallest tiles that the registers allow, and the rest with tiles of four.
template <class V, int width = panel_vectors<V>>
SOFIE_INLINE void multiply_panel(const PanelProduct& p, Range rows) {
  if constexpr (width > 1) {
    if (p.columns <= (width - 1) * V::lanes) return multiply_panel<V, width - 1>(p, rows);
  }
  if constexpr (width == 4 && V::lanes > 1) {
    if (rows.last - rows.first <= 2) return V::template call<Tile<2, width>>(&p, rows.first, rows.last);
  }
  constexpr int tall = V::lanes * V::registers <= 64 ? 4 : V::registers >= 32 && width < 4 ? 8 : 6;
  Index rest = (rows.last - rows.first) % tall;
  if (rest > 4 || tall == 4) rest = 0;
  if (tall == 6 && rest > 0 && rest <= 2 && rows.last - rows.first > tall) rest += tall;
  if (rows.first < rows.last - rest) V::template call<Tile<tall, width>>(&p, rows.first, rows.last - rest);
  if (rest > 0) V::template call<Tile<4, width>>(&p, rows.last - rest, rows.last);
}

struct Kernel {
  template <class V>
  SOFIE_INLINE static void run(Index rows, Index columns, const Rows<float>* y, const Left* a, const float* packed,
                               const Finish* finish) {
    // A band of rows stays in the second-level cache while the panels pass by.
    constexpr Index band_floats = 96 * 1024;
    const Index depth = a->depth();
    const Index band =
        rows * depth <= band_floats ? rows : round_up(ceil_div(rows, ceil_div(rows * depth, band_floats)), 24);
    for (Index first = 0; first < rows; first += band)
      for (Index column = 0; column < columns; column += panel_width<V>) {
        const PanelProduct p{*a,
                             packed + packed_header + column * depth,
                             lesser(panel_width<V>, columns - column),
                             {y->data + column, y->stride},
                             finish->from(0, column)};
        multiply_panel<V>(p, {first, lesser(rows, first + band)});
      }
  }
};

}  // namespace tile_detail

/// y = finish(a b), where b is packed.
SOFIE_NOINLINE inline void multiply_tiles(const Worker& worker, Index rows, Index columns, const Rows<float>& y,
                                          const Left& a, const float* packed, const Finish& finish) {
  dispatch<tile_detail::Kernel>(worker.isa, rows, columns, &y, &a, packed, &finish);
}

}  // namespace sofie_runtime
