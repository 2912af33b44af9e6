// The k best elements of each row, best first. NaN is the largest value; of equal values, the first is best.
#pragma once

#include <type_traits>
#include <utility>

#include "runtime_templates/session/worker.hpp"

namespace sofie_runtime {

template <class T>
struct Ranking {
  Index length, k;
  bool largest;
  Rows<T> values;
  Rows<Index> indices;
  Rows<const T> x;
};

/// Keeps the best so far in a heap, whose root is the worst of them.
template <class T>
SOFIE_NOINLINE void rank_row(const Ranking<T>& ranking, Index row) {
  const T* const x = ranking.x[row];
  Index* const heap = ranking.indices[row];
  const auto exceeds = [](T a, T b) {
    if constexpr (std::is_floating_point_v<T>) {
      if (std::isnan(a)) return !std::isnan(b);
    }
    return a > b;
  };
  const auto precedes = [&](Index i, Index j) {
    if (exceeds(x[i], x[j])) return ranking.largest;
    return exceeds(x[j], x[i]) ? !ranking.largest : i < j;
  };
  const auto sift_down = [&](Index parent, Index size) {
    for (Index child = 2 * parent + 1; child < size; parent = child, child = 2 * child + 1) {
      if (child + 1 < size && precedes(heap[child], heap[child + 1])) ++child;
      if (!precedes(heap[parent], heap[child])) return;
      std::swap(heap[parent], heap[child]);
    }
  };

  const Index k = ranking.k;
  if (k == 0) return;
  for (Index i = 0; i < k; ++i) heap[i] = i;
  for (Index i = k / 2; i-- > 0;) sift_down(i, k);
  for (Index i = k; i < ranking.length; ++i) {
    if (!precedes(i, heap[0])) continue;
    heap[0] = i;
    sift_down(0, k);
  }
  for (Index size = k; size-- > 1;) {
    std::swap(heap[0], heap[size]);
    sift_down(0, size);
  }
  for (Index i = 0; i < k; ++i) ranking.values[row][i] = x[heap[i]];
}

template <class T>
void top_k(Index rows, const Ranking<T>& ranking) {
  for (Index row = 0; row < rows; ++row) rank_row(ranking, row);
}

}  // namespace sofie_runtime
