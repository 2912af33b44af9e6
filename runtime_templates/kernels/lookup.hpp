// Searches in constant tables of integers.
#pragma once

#include "runtime_templates/core/base.hpp"

namespace sofie_runtime {

/// The last of the ascending `keys[first, last)` that is at most `key`, or else the first. There must be one.
SOFIE_PORTABLE inline Index last_at_most(Index key, const Index* keys, Index first, Index last) {
  for (Index size = last - first; size > 1; size -= size / 2) first += keys[first + size / 2] <= key ? size / 2 : 0;
  return first;
}

/// The position of `key` among the ascending `keys[first, last)`, or `missing`.
SOFIE_PORTABLE inline Index find_key(Index key, const Index* keys, Index first, Index last, Index missing) {
  if (first == last) return missing;
  const Index position = last_at_most(key, keys, first, last);
  return keys[position] == key ? position : missing;
}

/// Items are elements of x. Gives the position of each among `count` ascending keys, or `count` if it is not there.
SOFIE_PORTABLE inline void look_up(Range items, const Index* x, const Index* keys, Index* positions, Index count) {
  for (Index i = items.first; i < items.last; ++i) positions[i] = find_key(x[i], keys, 0, count, count);
}

/// Items are rows: tokens[rows, length] -> counts[rows, width], how often each n-gram of a trie occurs. The tokens of
/// an n-gram may lie at any one distance from each other, up to `longest_stride`.
///
/// Node 0 is the root. The children of node i are those from `children[i]` up to `children[i + 1]`, in order of the
/// `keys` that lead to them. Reaching node i counts in `columns[i]`, unless that is negative.
SOFIE_PORTABLE inline void count_ngrams(Range rows, const Index* tokens, const Index* children, const Index* keys,
                                        const Index* columns, float* counts, Index length, Index width,
                                        Index longest_stride) {
  for (Index i = rows.first * width; i < rows.last * width; ++i) counts[i] = 0;
  for (Index row = rows.first; row < rows.last; ++row) {
    for (Index stride = 1; stride <= lesser(longest_stride, length); ++stride) {
      for (Index start = 0; start < length; ++start) {
        for (Index i = start, node = 0; i < length; i += stride) {
          node = find_key(tokens[row * length + i], keys, children[node], children[node + 1], 0);
          if (node == 0) break;
          const bool seen_at_stride_1 = i == start && stride > 1;
          if (columns[node] >= 0 && !seen_at_stride_1) ++counts[row * width + columns[node]];
        }
      }
    }
  }
}

}  // namespace sofie_runtime
