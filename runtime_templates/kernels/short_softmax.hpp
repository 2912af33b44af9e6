// Softmax along rows that are much shorter than a vector, with the bits of softmax.hpp. A lane is a row. y may be x.
#pragma once

#include "runtime_templates/kernels/reductions.hpp"
#include "runtime_templates/kernels/softmax_terms.hpp"
#include "runtime_templates/session/worker.hpp"

namespace sofie_runtime {

namespace short_softmax_detail {

/// In the order of `fold_row`: the elements from `first` on that lie `step` apart.
template <int first, int step, class V, int length>
SOFIE_INLINE V folded_sum(const V (&x)[length]) {
  if constexpr (first + step >= length) {
    return x[first];
  } else {
    return folded_sum<first, 2 * step>(x) + folded_sum<first + step, 2 * step>(x);
  }
}

template <bool logarithm, int length>
struct Kernel {
  template <class V, class T>
  SOFIE_INLINE static void run(Index rows, Rows<T> y, Rows<const T> x) {
    constexpr Index group = 64;
    T columns[length][group];
    for (Index first = 0; first < rows; first += group) {
      const Index here = lesser(group, rows - first);
      // Lanes without a row hold zeros.
      for (int i = 0; i < length; ++i) V(0.0F).store(columns[i] + round_up(here, V::lanes) - V::lanes);
      for (Index r = 0; r < here; ++r) {
        SOFIE_UNROLL
        for (int i = 0; i < length; ++i) columns[i][r] = x[first + r][i];
      }
      for (Index r = 0; r < here; r += V::lanes) {
        V top = V::load(columns[0] + r), powers[length];
        for (int i = 1; i < length; ++i) top = at_least(top, V::load(columns[i] + r));
        for (int i = 0; i < length; ++i) powers[i] = softmax_term<logarithm>(V::load(columns[i] + r), top);
        V peaks = 0.0F;
        for (int i = 0; logarithm && i < length; ++i) peaks = peaks + one_at_peak(V::load(columns[i] + r), top);
        const V sum = folded_sum<0, 1>(powers), factor = logarithm ? log_of_total(sum, peaks) : 1.0F / sum;
        for (int i = 0; i < length; ++i)
          (logarithm ? V::load(columns[i] + r) - top - factor : softmax_share(powers[i], sum, factor))
              .store(columns[i] + r);
      }
      for (Index r = 0; r < here; ++r) {
        SOFIE_UNROLL
        for (int i = 0; i < length; ++i) y[first + r][i] = columns[i][r];
      }
    }
  }
};

}  // namespace short_softmax_detail

template <bool logarithm, int length, class T = float>
SOFIE_NOINLINE void short_softmax(const Worker& worker, Index rows, Rows<T> y, Rows<const T> x) {
  static_assert(length >= 1 && length <= 16);
  dispatch<short_softmax_detail::Kernel<logarithm, length>, T>(worker.isa, rows, y, x);
}

}  // namespace sofie_runtime
