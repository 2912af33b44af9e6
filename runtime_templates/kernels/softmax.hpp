// Softmax along rows. The maximum is taken off first, so nothing overflows. y may be x.
#pragma once

#include "runtime_templates/kernels/reductions.hpp"
#include "runtime_templates/kernels/softmax_terms.hpp"
#include "runtime_templates/session/worker.hpp"

namespace sofie_runtime {

namespace softmax_detail {

/// Cheaper than Maximum. A NaN that it passes over reaches every result through the sum.
struct Largest : Maximum {
  template <class V>
  SOFIE_INLINE static V combine(const V& a, const V& b) {
    return at_least(a, b);
  }
};

template <class V, class T>
SOFIE_INLINE T count_peaks(const T* x, Index length, const V& top) {
  return fold_row<Sum, V>(
      length, [&](Index i, Index count) SOFIE_INLINE_LAMBDA { return one_at_peak(load_some<V>(x + i, count), top); });
}

template <bool logarithm>
struct Kernel {
  template <class V, class T>
  SOFIE_INLINE static void run(Index rows, Index length, Rows<T> y, Rows<const T> x) {
    // Each pass ends in a long chain of dependent steps, which overlaps with the same pass over the next row.
    constexpr Index group = 8;
    T peak[group], total[group];
    for (; rows > 0; rows -= group, y.data += group * y.stride, x.data += group * x.stride) {
      const Index here = lesser(rows, group);
      for (Index r = 0; r < here; ++r) peak[r] = reduce_row<Largest, V>(x[r], length);
      for (Index r = 0; r < here; ++r)
        total[r] = fold_row<Sum, V>(
            length, [to = y[r], from = x[r], top = V(peak[r])](Index i, Index count) SOFIE_INLINE_LAMBDA {
              const V power = softmax_term<logarithm>(load_padded<V>(from + i, count), top);
              if constexpr (!logarithm) store_some(to + i, power, count);
              static_cast<void>(to);
              return power;
            });
      for (Index r = 0; r < here; ++r) {
        const V top = peak[r], sum = total[r],
                factor = logarithm ? log_of_total(sum, V(count_peaks(x[r], length, top))) : V(1 / total[r]);
        for_each_vector<V>(length, [&, to = y[r], from = x[r]](Index i, Index count) SOFIE_INLINE_LAMBDA {
          store_some(to + i,
                     logarithm ? load_padded<V>(from + i, count) - top - factor
                               : softmax_share(load_some<V>(to + i, count), sum, factor),
                     count);
        });
      }
    }
  }
};

}  // namespace softmax_detail

template <bool logarithm, class T = float>
SOFIE_NOINLINE void softmax(const Worker& worker, Index rows, Index length, Rows<T> y, Rows<const T> x) {
  if (length > 0) dispatch<softmax_detail::Kernel<logarithm>, T>(worker.isa, rows, length, y, x);
}

}  // namespace sofie_runtime
