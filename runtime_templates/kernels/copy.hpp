// Copies a stack of matrices from one layout to another.
#pragma once

#include "runtime_templates/kernels/stack.hpp"
#include "runtime_templates/session/worker.hpp"
#include "runtime_templates/simd/partial.hpp"
#include "runtime_templates/simd/prefetch.hpp"

namespace sofie_runtime {

struct Box {
  Index layers, rows, columns;
};

namespace copy_detail {

/// Alternates the lanes of the lower or upper halves of two vectors.
template <int lanes, int half>
struct Zip {
  static constexpr int source(int lane) { return lane % 2 * lanes + half * lanes / 2 + lane / 2; }
};

/// Afterwards the vectors, laid end to end, hold lane 0 of each, then lane 1 of each, and so on.
template <int count, class V>
SOFIE_INLINE void interleave(V (&x)[count]) {
  SOFIE_UNROLL
  for (int round = 1; round < count; round *= 2) {
    V zipped[count];
    SOFIE_UNROLL
    for (int i = 0; i < count / 2; ++i) {
      zipped[2 * i] = shuffled<Zip<V::lanes, 0>>(x[i], x[i + count / 2]);
      zipped[2 * i + 1] = shuffled<Zip<V::lanes, 1>>(x[i], x[i + count / 2]);
    }
    SOFIE_UNROLL
    for (int i = 0; i < count; ++i) x[i] = zipped[i];
  }
}

template <class T>
SOFIE_NOINLINE void one_by_one(Box box, Stack<T> y, Stack<const T> x) {
  for (Index layer = 0; layer < box.layers; ++layer)
    for (Index row = 0; row < box.rows; ++row) {
      T* const to = &y[layer](row, 0);
      const T* const from = &x[layer](row, 0);
      if (x.step == 1 && y.step == 1 && box.columns >= 16) {
        std::memcpy(static_cast<void*>(to), from, static_cast<std::size_t>(box.columns) * sizeof(T));
      } else {
        for (Index i = 0; i < box.columns; ++i) to[i * y.step] = from[i * x.step];
      }
    }
}

/// The rows of x are contiguous, or repeat one element.
struct Straight {
  template <class V, class T>
  SOFIE_INLINE static void run(Box box, Stack<T> y, Stack<const T> x) {
    for (Index layer = 0; layer < box.layers; ++layer)
      for (Index row = 0; row < box.rows; ++row) {
        if (x.step == 0) {
          fill_floats(&y[layer](row, 0), V(x[layer](row, 0)), box.columns);
        } else {
          copy_floats<V>(&y[layer](row, 0), &x[layer](row, 0), box.columns);
        }
      }
  }
};

/// The rows of x are contiguous, and too many for the cache. The processor's own prefetching would start anew in each,
/// so the next is fetched meanwhile, on both sides.
struct FetchingAhead {
  /// Timed with AVX2: rows of a page gain about 5% over memcpy.
  static bool suits(const Box& box) {
    return box.columns >= 256 && box.columns < 4096 && box.layers * box.rows * box.columns >= 64 * 1024;
  }

  template <class V, class T>
  SOFIE_INLINE static void run(Box box, Stack<T> y, Stack<const T> x) {
    if constexpr (V::lanes == 1) return one_by_one(box, y, x);
    constexpr Index line = cache_line / Index{sizeof(T)};
    for (Index layer = 0; layer < box.layers; ++layer)
      for (Index row = 0; row < box.rows; ++row) {
        const Index next_row = row + 1 < box.rows ? row + 1 : 0;
        const Index next_layer = next_row > 0 ? layer : lesser(layer + 1, box.layers - 1);
        T* const to = &y[layer](row, 0);
        const T* const from = &x[layer](row, 0);
        for (Index i = 0; i < box.columns; i += line) {
          prefetch<Cache::second>(&x[next_layer](next_row, 0) + i);
          prefetch<Cache::second>(&y[next_layer](next_row, 0) + i);
          const Index first = lesser(i, box.columns - line);
          SOFIE_UNROLL
          for (Index j = 0; j < line; j += V::lanes) V::load(from + first + j).store(to + first + j);
        }
      }
  }
};

/// The columns of x are contiguous.
struct Transposed {
  /// For a dense y with this few columns, as in a channel shuffle.
  template <int columns, class V, class T>
  SOFIE_INLINE static void narrow(Box box, Stack<T> y, Stack<const T> x) {
    for (Index layer = 0; layer < box.layers; ++layer)
      for (Index row = 0; row < box.rows; row += V::lanes) {
        const Index first = lesser(row, box.rows - V::lanes);
        V block[columns];
        SOFIE_UNROLL
        for (int i = 0; i < columns; ++i) block[i] = V::load(x[layer].data + first + i * x.step);
        interleave(block);
        SOFIE_UNROLL
        for (int i = 0; i < columns; ++i) block[i].store(y[layer].data + first * columns + i * V::lanes);
      }
  }

  /// Blocks at the edges repeat their last column, and load and store only what exists.
  template <class V, class T>
  SOFIE_INLINE static void square(const Grid<T>& y, const Grid<const T>& x, Index rows, Index columns) {
    V block[V::lanes];
    SOFIE_UNROLL
    for (int i = 0; i < V::lanes; ++i) block[i] = load_some<V>(x.data + lesser(i, columns - 1) * x.step, rows);
    interleave(block);
    SOFIE_UNROLL
    for (int i = 0; i < V::lanes; ++i)
      if (i < rows) store_some(y.data + i * y.stride, block[i], columns);
  }

  template <class V, class T>
  SOFIE_INLINE static void run(Box box, Stack<T> y, Stack<const T> x) {
    if constexpr (V::lanes > 1) {
      if (y.stride == box.columns && box.rows >= V::lanes) {
        if (box.columns == 2) return narrow<2, V>(box, y, x);
        if (box.columns == 4) return narrow<4, V>(box, y, x);
        if (box.columns == 8) return narrow<8, V>(box, y, x);
        if (V::lanes == 16 && box.columns == 16) return narrow<V::lanes, V>(box, y, x);
      }
      if (lesser(box.rows, V::lanes) * lesser(box.columns, V::lanes) >= lesser(3, V::lanes) * V::lanes) {
        for (Index layer = 0; layer < box.layers; ++layer)
          for (Index row = 0; row < box.rows; row += V::lanes)
            for (Index column = 0; column < box.columns; column += V::lanes)
              square<V, T>({&y[layer](row, column), y.stride, 1}, {&x[layer](row, column), 1, x.step},
                           lesser(V::lanes, box.rows - row), lesser(V::lanes, box.columns - column));
        return;
      }
    }
    one_by_one(box, y, x);
  }
};

}  // namespace copy_detail

template <class T>
SOFIE_NOINLINE void copy([[maybe_unused]] const Worker& worker, Box box, Stack<T> y, Stack<const T> x) {
  if (box.columns <= 0) return;
  if constexpr (std::is_floating_point_v<T>) {
    if (y.step == 1 && x.step == 1 && copy_detail::FetchingAhead::suits(box))
      return dispatch<copy_detail::FetchingAhead, T>(worker.isa, box, y, x);
    // The C library is better at long rows, since it knows the machine's caches.
    if (y.step == 1 && (x.step == 0 || (x.step == 1 && box.columns < 1024)))
      return dispatch<copy_detail::Straight, T>(worker.isa, box, y, x);
  }
  copy_detail::one_by_one(box, y, x);
}

/// A copy where `y.step` and `x.stride` are 1.
template <class T = float>
SOFIE_NOINLINE void transpose(const Worker& worker, Box box, Stack<T> y, Stack<const T> x) {
  dispatch<copy_detail::Transposed, T>(worker.isa, box, y, x);
}

}  // namespace sofie_runtime
