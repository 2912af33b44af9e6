// top_k for k = 1 and short rows of floats, as in the ArgMax of a classifier. The rows lie side by side in the lanes.
#pragma once

#include "runtime_templates/kernels/ranking.hpp"
#include "runtime_templates/session/worker.hpp"
#include "runtime_templates/simd/transpose.hpp"

namespace sofie_runtime {

namespace short_top_one_detail {

template <bool largest>
struct Kernel {
  /// NaN is the largest value.
  template <class V>
  SOFIE_INLINE static typename V::Mask beats(const V& x, const V& best) {
    const V &high = largest ? x : best, &low = largest ? best : x;
    return both(!(high <= low), low == low);  // NOLINT(misc-redundant-expression)
  }

  template <class V>
  SOFIE_INLINE static void run(Index rows, const Ranking<float>* given) {
    const Ranking<float> ranking = *given;
    for (Index row = 0; row < rows; row += V::lanes) {
      const Index here = lesser(V::lanes, rows - row);
      V best = 0.0F, place = 0.0F;
      for (Index first = 0; first < ranking.length; first += V::lanes) {
        const Index count = lesser(V::lanes, ranking.length - first);
        V square[V::lanes];
        SOFIE_UNROLL
        for (int i = 0; i < V::lanes; ++i) square[i] = V::load(ranking.x[row + lesser(i, here - 1)] + first, count);
        transpose_square(square);
        if (first == 0) best = square[0];
        for (Index i = first == 0 ? 1 : 0; i < count; ++i) {
          const typename V::Mask wins = beats(square[i], best);
          best = select(wins, square[i], best);
          place = select(wins, V::from_bits(static_cast<std::uint32_t>(first + i)), place);
        }
      }
      float values[V::lanes], places[V::lanes];
      best.store(values);
      place.store(places);
      for (Index i = 0; i < here; ++i) {
        *ranking.values[row + i] = values[i];
        *ranking.indices[row + i] = bit_cast<std::int32_t>(places[i]);
      }
    }
  }
};

}  // namespace short_top_one_detail

template <bool largest>
SOFIE_NOINLINE void short_top_one(const Worker& worker, Index rows, const Ranking<float>& ranking) {
  dispatch<short_top_one_detail::Kernel<largest>>(worker.isa, rows, &ranking);
}

}  // namespace sofie_runtime
