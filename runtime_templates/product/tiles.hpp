// The matrix product that every dense layer and convolution comes down to.
//
// Each result is one chain of fused multiply-adds, from zero and in order of depth. Vectors run across the columns, so
// neither their width nor the shape of a tile changes a bit.
#pragma once

#include "runtime_templates/product/finish.hpp"
#include "runtime_templates/product/pack.hpp"
#include "runtime_templates/simd/prefetch.hpp"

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

/// Fetches what lies after a panel, usually the next one, at a pace that spreads this over all of its tiles.
struct ReadAhead {
  std::uintptr_t address, pace;  ///< Not a pointer, since nothing may lie there.

  /// Prefetches for each step in depth: enough for two tiles to fetch every cache line of a panel.
  template <class V>
  static constexpr int hints = V::lanes == 16 ? 2 : 1;

  template <class V>
  SOFIE_INLINE void step() {
    SOFIE_UNROLL
    for (int i = 0; i < hints<V>; ++i) {
      address += pace;
      prefetch<Cache::second>(reinterpret_cast<const void*>(address));  // NOLINT(performance-no-int-to-ptr)
    }
  }
};

/// Keeps `height` by `width` vectors of sums in registers.
template <int height, int width, bool reads_ahead = false>
struct Tile {
  /// A short tile may reach past the last row, and then repeats it.
  SOFIE_INLINE static Index row_at(Index first, int r, Index last) {
    return height <= 4 ? lesser(first + r, last - 1) : first + r;
  }

  template <class V>
  SOFIE_INLINE static void accumulate(V (&sums)[height][width], const Left& a, const float* b, Index first, Index last,
                                      ReadAhead& ahead) {
    const float* rows[height];
    SOFIE_UNROLL
    for (int r = 0; r < height; ++r) rows[r] = a.row(row_at(first, r, last));
    const Index step = a.matrix.step;
    for (Index run = 0; run < a.runs; ++run) {
      Index k = a.run_offsets != nullptr ? a.run_offsets[run] : 0;
      for (const float* const end = b + a.run_length * width * V::lanes; b != end; b += width * V::lanes, k += step) {
        if (reads_ahead) ahead.step<V>();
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

  template <class V, class F>
  SOFIE_INLINE static void for_each_sum(V (&sums)[height][width], const F& f) {
    SOFIE_UNROLL
    for (int i = 0; i < height * width; ++i) f(sums[i / width][i % width], i / width, i % width);
  }

  template <class V>
  SOFIE_INLINE static void store(V (&sums)[height][width], const PanelProduct& p, Index first, Index last) {
    const Index tail = p.columns - (width - 1) * V::lanes;
    V bias[width];
    SOFIE_UNROLL
    for (int v = 0; v < width; ++v) bias[v] = p.finish.bias_at<V>(v * V::lanes, v + 1 < width ? V::lanes : tail);
    for_each_sum(sums, [&](V& sum, int, int v) SOFIE_INLINE_LAMBDA { sum = sum + bias[v]; });
    if (const Rows<const float> addend = p.finish.addend; addend.data != nullptr)
      for_each_sum(sums, [&](V& sum, int r, int v) SOFIE_INLINE_LAMBDA {
        const float* const from = addend[row_at(first, r, last)] + v * V::lanes;
        sum = sum + (v + 1 < width ? V::load(from) : V::load(from, tail));
      });
    if (const float low = p.finish.low; low != -no_limit)
      for_each_sum(sums, [&](V& sum, int, int) SOFIE_INLINE_LAMBDA { sum = at_least(sum, V(low)); });
    if (const float high = p.finish.high; high != no_limit)
      for_each_sum(sums, [&](V& sum, int, int) SOFIE_INLINE_LAMBDA { sum = at_most(sum, V(high)); });

    const Rows<float> y = p.y;
    if (tail == V::lanes)
      return for_each_sum(
          sums, [&](V& sum, int r, int v) SOFIE_INLINE_LAMBDA { sum.store(y[row_at(first, r, last)] + v * V::lanes); });
    for_each_sum(sums, [&](V& sum, int r, int v) SOFIE_INLINE_LAMBDA {
      float* const to = y[row_at(first, r, last)] + v * V::lanes;
      v + 1 < width ? sum.store(to) : sum.store(to, tail);
    });
  }

  template <class V>
  SOFIE_INLINE static void run(const PanelProduct* p, Index first, Index last) {
    ReadAhead ahead{};
    if (reads_ahead)
      ahead = {reinterpret_cast<std::uintptr_t>(p->b + p->a.depth() * width * V::lanes),
               static_cast<std::uintptr_t>(ceil_div(sizeof(V) * width * height, (last - first) * ReadAhead::hints<V>))};
    for (; first < last; first += height) {
      V sums[height][width];
      for_each_sum(sums, [](V& sum, int, int) SOFIE_INLINE_LAMBDA { sum = 0.0F; });
      accumulate(sums, p->a, p->b, first, last, ahead);
      store(sums, *p, first, last);
    }
  }
};

/// Covers the rows with the tallest tiles that the registers allow, and the rest with tiles of four.
template <class V, int width = panel_vectors<V>>
SOFIE_INLINE void multiply_panel(const PanelProduct& p, Range rows, bool waits_for_weights) {
  if constexpr (width > 1) {
    if (p.columns <= (width - 1) * V::lanes) return multiply_panel<V, width - 1>(p, rows, waits_for_weights);
  }
  const Index count = rows.last - rows.first;
  if constexpr (width == panel_vectors<V> && width * V::lanes >= 16) {
    if (count <= 2) return V::template call<Tile<2, width>>(&p, rows.first, rows.last);
  }
  constexpr int tall = V::lanes * V::registers <= 64 ? 4 : V::registers >= 32 && width < 4 ? 8 : 6;
  static_assert(tile_rows % tall == 0);
  Index rest = count % tall;
  if (tall == 6 && rest > 0 && rest != 3 && rest != 4 && count > tall) rest += tall;
  if (const Index end = rows.last - rest; rows.first < end) {
    // Its gain has been measured with AVX2 and AVX-512 only. It is a loss where it would skip cache lines.
    constexpr bool can_read_ahead = V::lanes >= 8 && width == panel_vectors<V>;
    constexpr Index lines_per_step = width * V::lanes / 16;
    const bool fetches_every_line = (end - rows.first) / tall * ReadAhead::hints<V> >= lines_per_step;
    if (waits_for_weights && fetches_every_line)
      V::template call<Tile<tall, width, can_read_ahead>>(&p, rows.first, end);
    else
      V::template call<Tile<tall, width>>(&p, rows.first, end);
  }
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
    // With few rows, the first tile of each panel would wait for memory: see mlp1024_b16 and resnet18 in tools/bench.
    const bool waits_for_weights = rows <= (V::lanes == 16 ? 256 : 64) && depth >= 128 && columns >= 64;
    for (Index first = 0; first < rows; first += band)
      for (Index column = 0; column < columns; column += panel_width<V>) {
        const PanelProduct p{*a,
                             packed + packed_header + column * depth,
                             lesser(panel_width<V>, columns - column),
                             {y->data + column, y->stride},
                             finish->from(0, column)};
        multiply_panel<V>(p, {first, lesser(rows, first + band)}, waits_for_weights);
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
