// The distinct rows of a matrix. Rows are ordered as words are, and NaN is one value, above all others.
#pragma once

#if SOFIE_GEN_CUDA
#include "runtime_templates/kernels/heap.hpp"
#else
#include <algorithm>

#include "runtime_templates/core/base.hpp"
#endif

namespace sofie_runtime {

/// Negative, zero or positive.
template <class T>
SOFIE_PORTABLE int compare_rows(const T* a, const T* b, Index width) {
  for (Index i = 0; i < width; ++i) {
    if (a[i] == b[i]) continue;
    const bool a_is_nan = a[i] != a[i], b_is_nan = b[i] != b[i];  // NOLINT(misc-redundant-expression)
    if (a_is_nan && b_is_nan) continue;
    return b_is_nan || a[i] < b[i] ? -1 : 1;
  }
  return 0;
}

/// One item. Numbers the distinct rows of x[rows, width] in sorted order, or else in order of appearance.
///
/// Row i gets the number `numbers[i]`. For each number below `*count`, `firsts` has the first such row and `repeats`
/// how many there are. `order` is scratch memory. All four have room for `rows` elements.
template <class T>
SOFIE_PORTABLE void unique_rows(Range items, const T* x, Index* firsts, Index* numbers, Index* repeats, Index* count,
                                Index* order, Index rows, Index width, Index sorted) {
  if (items.first == items.last) return;
  const auto compare = [&](Index a, Index b) { return compare_rows(x + a * width, x + b * width, width); };
  for (Index i = 0; i < rows; ++i) order[i] = i;
  const auto precedes = [&](Index a, Index b) {
    const int sign = compare(a, b);
    return sign != 0 ? sign < 0 : a < b;
  };
#if SOFIE_GEN_CUDA
  build_heap(order, rows, precedes);
  heap_to_sorted(order, rows, precedes);
#else
  std::sort(order, order + rows, precedes);
#endif

  // Until a row has its number, it names the first row equal to it, which either order visits earlier.
  for (Index i = 0; i < rows; ++i) {
    numbers[order[i]] = i > 0 && compare(order[i - 1], order[i]) == 0 ? numbers[order[i - 1]] : order[i];
  }
  *count = 0;
  for (Index i = 0; i < rows; ++i) {
    const Index row = sorted != 0 ? order[i] : i;
    if (numbers[row] == row) {
      firsts[*count] = row;
      repeats[*count] = 0;
      numbers[row] = (*count)++;
    } else {
      numbers[row] = numbers[numbers[row]];
    }
    ++repeats[numbers[row]];
  }
}

}  // namespace sofie_runtime
