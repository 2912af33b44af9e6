// Work on as many vectors as each has lanes: a square of numbers.
#pragma once

#include "runtime_templates/simd/partial.hpp"

namespace sofie_runtime {

namespace transpose_detail {

/// From two vectors in turns, the first or the second of every two stretches of `distance` lanes.
template <int lanes, int distance, bool second>
struct Stretches {
  static constexpr int source(int lane) {
    return ((lane & distance) != 0 ? lanes + lane - distance : lane) + (second ? distance : 0);
  }
};

template <int distance, bool second, class V>
SOFIE_INLINE V stretches(const V& a, const V& b) {
  return shuffled<Stretches<V::lanes, distance, second>>(a, b);
}

/// From two vectors in turns, the first or the last two of every four lanes. That is one instruction everywhere.
template <int lanes, bool last>
struct Zip {
  static constexpr int source(int lane) { return lane % 2 * lanes + lane / 4 * 4 + lane % 4 / 2 + (last ? 2 : 0); }
};

/// Done twice, this transposes each four lanes of four vectors.
template <class V>
SOFIE_INLINE void zip_four(V* x) {
  const V old[4] = {x[0], x[1], x[2], x[3]};
  SOFIE_UNROLL
  for (int i = 0; i < 2; ++i) {
    x[2 * i] = shuffled<Zip<V::lanes, false>>(old[i], old[i + 2]);
    x[2 * i + 1] = shuffled<Zip<V::lanes, true>>(old[i], old[i + 2]);
  }
}

}  // namespace transpose_detail

/// Lane j of vector i changes places with lane i of vector j.
template <class V, int distance = V::lanes / 2>
SOFIE_INLINE void transpose_square([[maybe_unused]] V* x) {
  if constexpr (distance == 2 && !has_doubles<V>) {
    SOFIE_UNROLL
    for (int i = 0; i < 2 * V::lanes; i += 4) transpose_detail::zip_four(x + i % V::lanes);
  } else if constexpr (distance > 0) {
    SOFIE_UNROLL
    for (int i = 0; i < V::lanes; ++i) {
      if ((i & distance) != 0) continue;
      const V a = x[i], b = x[i + distance];
      x[i] = transpose_detail::stretches<distance, false>(a, b);
      x[i + distance] = transpose_detail::stretches<distance, true>(a, b);
    }
    transpose_square<V, distance / 2>(x);
  }
}

/// Lane i of the result is vector i, folded in half by `R::combine` until one lane is left. Overwrites the vectors.
template <class R, class V, int distance = V::lanes / 2>
SOFIE_INLINE V fold_square(V* x) {
  if constexpr (distance > 0) {
    using transpose_detail::stretches;
    SOFIE_UNROLL
    for (int i = 0; i < distance; ++i)
      x[i] = R::combine(stretches<distance, false>(x[i], x[i + distance]),
                        stretches<distance, true>(x[i], x[i + distance]));
    return fold_square<R, V, distance / 2>(x);
  } else {
    return x[0];
  }
}

}  // namespace sofie_runtime
