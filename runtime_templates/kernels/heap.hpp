// Heaps of indices, whose root comes last in the order `precedes`. CUDA's device code cannot call <algorithm>'s.
#pragma once

#include "runtime_templates/core/base.hpp"

namespace sofie_runtime {

template <class Order>
SOFIE_PORTABLE void sift_down(Index* heap, Index size, Index parent, const Order& precedes) {
  const Index moving = heap[parent];
  for (Index child = 2 * parent + 1; child < size; parent = child, child = 2 * child + 1) {
    if (child + 1 < size && precedes(heap[child], heap[child + 1])) ++child;
    if (!precedes(moving, heap[child])) break;
    heap[parent] = heap[child];
  }
  heap[parent] = moving;
}

template <class Order>
SOFIE_PORTABLE void build_heap(Index* heap, Index size, const Order& precedes) {
  for (Index i = size / 2; i-- > 0;) sift_down(heap, size, i, precedes);
}

/// Moves the root to the last place, which then is no part of the heap.
template <class Order>
SOFIE_PORTABLE Index pop_root(Index* heap, Index size, const Order& precedes) {
  const Index root = heap[0];
  heap[0] = heap[size - 1];
  sift_down(heap, size - 1, 0, precedes);
  return heap[size - 1] = root;
}

template <class Order>
SOFIE_PORTABLE void heap_to_sorted(Index* heap, Index size, const Order& precedes) {
  for (; size > 1; --size) pop_root(heap, size, precedes);
}

}  // namespace sofie_runtime
