// Sums one axis of 8-bit integers in a wider type Y, with the operands of kernels/reduce.hpp.
#pragma once

#include "runtime_templates/kernels/reductions.hpp"
#include "runtime_templates/session/worker.hpp"
#include "runtime_templates/simd/words.hpp"

namespace sofie_runtime {

namespace byte_sum_detail {

/// Of vectors. So many stay in the first-level cache for their neighbours' sake, and no lane overflows.
inline constexpr Index chunk = 256;

struct Kernel {
  template <class V, class T>
  SOFIE_INLINE static V total(const T* x, ReducedAxis axis, Index count) {
    V sums[2] = {0.0F, 0.0F}, term;
    for (Index i = 0; i + 1 < axis.length; i += 2) {
      SOFIE_UNROLL
      for (int j = 0; j < 2; ++j) {
        widen_bytes(term, x + (i + j) * axis.jump, count);
        sums[j] = bits_add(sums[j], term);
      }
    }
    term = 0.0F;
    if (axis.length % 2 != 0) widen_bytes(term, x + (axis.length - 1) * axis.jump, count);
    return bits_add(bits_add(sums[0], sums[1]), term);
  }

  template <class Y>
  SOFIE_INLINE static void add_to(Y& sum, std::int32_t term) {
    sum = fn::add(sum, Y{term});
  }

  /// The columns are contiguous.
  template <class V, class Y, class T>
  SOFIE_INLINE static void across(Index columns, ReducedAxis axis, Grid<Y> y, const T* x) {
    for (Index start = 0; start < axis.length; start += chunk)
      for_each_vector<V>(columns, [&](Index first, Index count) SOFIE_INLINE_LAMBDA {
        std::int32_t sums[V::lanes];
        const ReducedAxis part{lesser(chunk, axis.length - start), axis.jump};
        store_words(sums, total<V>(x + start * axis.jump + first, part, count));
        for (Index i = 0; i < count; ++i) add_to(y(0, first + i), sums[i]);
      });
  }

  template <class V, class Y, class T>
  SOFIE_INLINE static void along(ReducedAxis axis, Y& y, const T* x) {
    const Index vectors = axis.jump == 1 ? axis.length / V::lanes : 0;
    for (Index start = 0; start < vectors; start += chunk) {
      const V sums = total<V>(x + start * V::lanes, {lesser(chunk, vectors - start), V::lanes}, V::lanes);
      add_to(y, static_cast<std::int32_t>(sum_of_words(sums)));
    }
    for (Index i = vectors * V::lanes; i < axis.length; ++i) add_to(y, x[i * axis.jump]);
  }

  template <class V, class Y, class T>
  SOFIE_INLINE static void run(Index rows, Index columns, ReducedAxis axis, Grid<Y> y, Grid<const T> x) {
    for (Index row = 0; row < rows; ++row) {
      for (Index i = 0; i < columns; ++i) y(row, i) = 0;
      if (x.step == 1 && axis.jump != 1) {
        across<V>(columns, axis, Grid<Y>{y.data + row * y.stride, 0, y.step}, x.data + row * x.stride);
      } else {
        for (Index i = 0; i < columns; ++i) along<V>(axis, y(row, i), x.data + row * x.stride + i * x.step);
      }
    }
  }
};

}  // namespace byte_sum_detail

template <class Y, class T>
SOFIE_NOINLINE void sum_bytes(const Worker& worker, Index rows, Index columns, ReducedAxis axis, Grid<Y> y,
                              Grid<const T> x) {
  dispatch<byte_sum_detail::Kernel>(worker.isa, rows, columns, axis, y, x);
}

}  // namespace sofie_runtime
