// One tile of a matrix product: sums that stay in registers from the first term to the last.
//
// Each result is one chain of fused multiply-adds, from zero and in order of depth. Vectors run across the columns, so
// neither their width nor the shape of a tile changes a bit.
#pragma once

#include "runtime_templates/product/finish.hpp"
#include "runtime_templates/product/strips.hpp"
#include "runtime_templates/simd/prefetch.hpp"

namespace sofie_runtime {

/// The left side. A row is made of runs of evenly spaced elements: one for a matrix, several for a window.
struct Left {
  Grid<const float> matrix;
  Index run_length;
  Index runs = 1;                      ///< At least one.
  const Index* run_offsets = nullptr;  ///< If there are several runs.
  const Index* row_offsets = nullptr;  ///< If the rows are not evenly spaced.
  bool is_streamed = false;  ///< Its rows lie end to end, and may well come from beyond the second-level cache.

  Index depth() const { return runs * run_length; }
};

namespace tile_detail {

/// y = finish(a b), where b is packed.
struct Operands {
  Index columns;
  const Rows<float>& y;
  const Left& a;
  const float* b;
  const Finish& finish;
};

/// An index or pointer that gcc cannot derive others from. It would keep one for each row or vector, in memory.
template <class T>
SOFIE_INLINE T as_it_stands(T x) {
#if defined(SOFIE_GNU_VECTORS)
  __asm__("" : "+r"(x));
#endif
  return x;
}

/// Fetches memory into the second-level cache, a few bytes for each step in depth.
template <class V>
class ReadAhead {
 public:
  /// Its gain has been measured with AVX2 and AVX-512 only.
  static constexpr bool pays = V::lanes >= 8;

  SOFIE_INLINE ReadAhead(const float* start, Index bytes_per_step)
      : address_(reinterpret_cast<std::uintptr_t>(start)),
        pace_(static_cast<std::uintptr_t>(ceil_div(bytes_per_step, hints))) {}

  /// What lies after a panel, usually the next one, spread over all of its tiles. It stands still for a panel too
  /// shallow to wait for, for tiles so few that it would skip cache lines, and for so many that one wait does not
  /// count.
  SOFIE_INLINE static ReadAhead after_panel(const float* panel, Index depth, Index tiles) {
    constexpr Index row_bytes = panel_width<V> * Index{sizeof(float)};
    if (depth < 64 || tiles < row_bytes / (hints * cache_line) || tiles > row_bytes / hints) return {panel, 0};
    return {panel + depth * panel_width<V>, ceil_div(row_bytes, tiles)};
  }

  SOFIE_INLINE void step() {
    SOFIE_UNROLL
    for (int i = 0; i < hints; ++i) {
      address_ = as_it_stands(address_ + pace_);
      prefetch<Cache::second>(reinterpret_cast<const void*>(address_));  // NOLINT(performance-no-int-to-ptr)
    }
  }

 private:
  static constexpr int hints = V::lanes == 16 ? 2 : 1;  // Enough for two tiles to fetch every line of a panel.

  std::uintptr_t address_, pace_;  // Not a pointer, since nothing may lie there.
};

/// `height` rows by `width` vectors. Where only `count` rows are left, the others repeat the last and are not stored.
template <int height, int width>
struct Tile {
  template <class V>
  static constexpr bool reads_ahead = ReadAhead<V>::pays&& height >= 4;

  /// The first strip is the one that would wait for the left side, and the first tile of each panel for the weights.
  template <class V>
  SOFIE_INLINE static ReadAhead<V> what_comes_next(const Left& a, const float* panel, Index column, Range rows) {
    const Index count = rows.last - rows.first;
    if (a.is_streamed && column == 0 && count >= 2 * tile_rows)
      return {&a.matrix(rows.first + height, 0), height * Index{sizeof(float)}};
    if (width != panel_vectors<V> || height == 4) return {panel, 0};
    return ReadAhead<V>::after_panel(panel, a.depth(), ceil_div(count, height));
  }

  SOFIE_INLINE static void find_rows(const float* (&rows)[height], const Left& a, Index first, Index count) {
    const Index stride = a.matrix.stride;
    if (a.row_offsets == nullptr && count >= height) {
      rows[0] = a.matrix.data + first * stride;
      SOFIE_UNROLL
      for (int r = 1; r < height; ++r) rows[r] = as_it_stands(rows[r - 1] + stride);
    } else {
      SOFIE_UNROLL
      for (int r = 0; r < height; ++r) {
        const Index row = first + lesser(r, count - 1);
        rows[r] = a.matrix.data + (a.row_offsets != nullptr ? a.row_offsets[row] : row * stride);
      }
    }
  }

  /// The shorter side waits in registers while the longer one passes by.
  template <class V>
  SOFIE_INLINE static void add_terms(V (&sums)[height][width], const float* const (&rows)[height], Index k,
                                     const Strip<V, width>& b) {
    constexpr bool holds_weights = width <= height;
    constexpr int shorter = holds_weights ? width : height, longer = holds_weights ? height : width;
    V held[shorter];
    SOFIE_UNROLL
    for (int i = 0; i < shorter; ++i) held[i] = holds_weights ? b.at(0, i) : V(rows[i][k]);
    SOFIE_UNROLL
    for (int j = 0; j < longer; ++j) {
      const V passing = holds_weights ? V(rows[j][k]) : pinned(b.at(0, j));
      SOFIE_UNROLL
      for (int i = 0; i < shorter; ++i) {
        V& sum = holds_weights ? sums[j][i] : sums[i][j];
        sum = fma(passing, held[i], sum);
      }
    }
  }

  template <class V>
  SOFIE_INLINE static void accumulate(V (&sums)[height][width], const Left& a, Strip<V, width> b, Index first,
                                      Index count, ReadAhead<V>& ahead) {
    const float* rows[height];
    find_rows(rows, a, first, count);
    const Index step = a.matrix.step;
    Index run = 0;
    do {
      Index k = a.run_offsets != nullptr ? a.run_offsets[run] : 0;
      for (const float* const end = b.row(a.run_length); b.row(0) != end; b.drop_first_row()) {
        if (reads_ahead<V>) ahead.step();
        add_terms(sums, rows, k, b);
        k = as_it_stands(k + step);
      }
    } while (++run < a.runs);
  }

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

  template <class V>
  SOFIE_INLINE static void run(const Operands* p, Index column, Index first, Index last) {
    const Left& a = p->a;
    const Finish& finish = p->finish;
    const Rows<float>& y = p->y;
    const Strip<V, width> b(p->b, a.depth(), column);
    ReadAhead<V> ahead = what_comes_next<V>(a, b.row(0), column, {first, last});
    const Index tail = lesser(V::lanes, p->columns - column - (width - 1) * V::lanes);
    // In memory, since gcc would rather spill the weights than vectors that it could keep.
    alignas(V) float padded_bias[width * V::lanes];
    SOFIE_UNROLL
    for (int v = 0; v < width; ++v)
      finish.bias_at<V>(column + v * V::lanes, v + 1 < width ? V::lanes : tail).store(padded_bias + v * V::lanes);

    for (Index count = last - first; count > 0; count -= height, first += height) {
      V sums[height][width];
      for_each_sum(sums, [](V& sum, int) SOFIE_INLINE_LAMBDA { sum = 0.0F; });
      accumulate(sums, a, b, first, count, ahead);

      const float* const bias = as_it_stands(&padded_bias[0]);
      for_each_sum(sums, [&](V& sum, int v) SOFIE_INLINE_LAMBDA { sum = sum + V::load(bias + v * V::lanes); });
      if (finish.addend.data != nullptr)
        for_each_place(sums, finish.addend[first] + column, finish.addend.stride, count,
                       [&](V& sum, const float* from, bool is_last)
                           SOFIE_INLINE_LAMBDA { sum = sum + (is_last ? V::load(from, tail) : V::load(from)); });
      if (finish.has_low())
        for_each_sum(sums, [&](V& sum, int) SOFIE_INLINE_LAMBDA { sum = at_least(sum, V(finish.low)); });
      if (finish.has_high())
        for_each_sum(sums, [&](V& sum, int) SOFIE_INLINE_LAMBDA { sum = at_most(sum, V(finish.high)); });

      if (tail == V::lanes) {
        for_each_place(sums, y[first] + column, y.stride, count,
                       [](V& sum, float* to, bool) SOFIE_INLINE_LAMBDA { sum.store(to); });
      } else {
        for_each_place(sums, y[first] + column, y.stride, count,
                       [&](V& sum, float* to, bool is_last)
                           SOFIE_INLINE_LAMBDA { is_last ? sum.store(to, tail) : sum.store(to); });
      }
    }
  }
};

}  // namespace tile_detail

}  // namespace sofie_runtime
