// Ensembles of decision trees, walked without a branch that depends on data.
//
// Features first become keys: unsigned integers in the same order as the numbers, with NaN below or above them all.
// Every test in a tree is then `key > threshold`, whatever its comparison and its rule for missing values were, and
// whatever the floating-point mode is. A walk is a chain of dependent loads, so several trees are walked in step.
//
// Each score combines its leaves one by one, in the order of the trees.
#pragma once

#include <limits>
#include <type_traits>

#include "runtime_templates/core/base.hpp"

namespace sofie_runtime {

namespace trees {

template <class T>
using Key = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

template <class T>
inline constexpr Key<T> key_of_zero = Key<T>{1} << (8 * sizeof(T) - 1);
template <class T>
inline constexpr Key<T> infinity_bits = key_of_zero<T> - (Key<T>{1} << (std::numeric_limits<T>::digits - 1));
template <class T>
inline constexpr Key<T> highest_key = key_of_zero<T> + infinity_bits<T> + 1;

template <class T>
SOFIE_PORTABLE Key<T> key_of(T x, bool nan_is_highest) {
  const auto bits = bit_cast<Key<T>>(x);
  const Key<T> magnitude = bits & (key_of_zero<T> - 1), sign = 0 - bits / key_of_zero<T>;
  if (magnitude > infinity_bits<T>) return nan_is_highest ? highest_key<T> : 0;
  return key_of_zero<T> + ((magnitude ^ sign) - sign);
}

/// Node i has its fields at these offsets from `nodes[i]`, so nodes i and i + 1 interleave, and a pair fills
/// `pair_size` words. From a node, a walk moves to its child, or to the other node of that pair if the key in its
/// column is above its threshold. A leaf is its own child. Its threshold, which is above every key, is the complement
/// of its row in the table of leaf values.
enum NodeField { threshold_field = 0, column_field = 2, child_field = 4, pair_size = 6 };

/// Eight walks hide the latency of a step and still fit x86's registers.
inline constexpr int group_size = 8;

/// A group's row in its table: the roots of its trees, the depth of the deepest, and the first score that it affects.
enum GroupField { depth_field = group_size, target_field, group_fields };

/// Testing whether all walks have ended costs about as much as a step, so only deep trees do it.
inline constexpr int unchecked_steps = 8;

/// So many rows take their turn at a group of trees while it is in the cache.
inline constexpr Index block_rows = 64;

/// Walks one group for a block of rows, and gives the rows of the leaves that they reach. Inlined, it runs out of
/// registers under gcc.
template <class K>
SOFIE_PORTABLE SOFIE_NOINLINE void walk(const K* keys, Index rows, Index columns, const K* nodes,
                                        const std::int32_t* group, std::uint32_t (*reached)[group_size]) {
  for (const auto* end = reached + rows; reached != end; ++reached, keys += columns) {
    std::size_t at[group_size];
    SOFIE_UNROLL
    for (int t = 0; t < group_size; ++t) at[t] = static_cast<std::size_t>(group[t]);
    for (int step = 0; step < group[depth_field]; ++step) {
      SOFIE_UNROLL
      for (std::size_t& i : at) {
        const bool above = nodes[i + threshold_field] < keys[nodes[i + column_field]];
        i = static_cast<std::size_t>(nodes[i + child_field]) + (above ? 1 : 0);
      }
      if (step < unchecked_steps) continue;
      std::size_t moves = 0;
      SOFIE_UNROLL
      for (const std::size_t i : at) moves |= static_cast<std::size_t>(nodes[i + child_field]) ^ i;
      if (moves == 0) break;
    }
    SOFIE_UNROLL
    for (int t = 0; t < group_size; ++t) (*reached)[t] = static_cast<std::uint32_t>(~nodes[at[t] + threshold_field]);
  }
}

}  // namespace trees

/// Items are rows: x[rows, features] -> keys[rows, columns]. A column's source is twice its feature, plus 1 if NaN is
/// to be highest.
template <class T>
SOFIE_PORTABLE void tree_keys(Range rows, const T* x, const std::int32_t* sources, trees::Key<T>* keys, Index features,
                              Index columns) {
  for (Index row = rows.first; row < rows.last; ++row) {
    for (Index c = 0; c < columns; ++c) {
      keys[row * columns + c] = trees::key_of(x[row * features + (sources[c] >> 1)], (sources[c] & 1) != 0);
    }
  }
}

/// Items are rows: keys[rows, columns] -> scores[rows, targets], each the sum or the maximum of its leaves.
/// A leaf has `width` values, for consecutive scores.
template <bool maximum, class K, class T>
SOFIE_PORTABLE void tree_scores(Range rows, const K* keys, const K* nodes, const std::int32_t* groups, const T* leaves,
                                T* scores, Index columns, Index group_count, Index width, Index targets) {
  using namespace trees;
  for (Index first = rows.first; first < rows.last; first += block_rows) {
    const Index last = lesser(first + block_rows, rows.last);
    for (Index i = first * targets; i < last * targets; ++i) {
      scores[i] = maximum ? minus_infinity<T>() : 0;
    }
    for (const std::int32_t* group = groups; group != groups + group_count * group_fields; group += group_fields) {
      std::uint32_t reached[block_rows][group_size];
      walk(keys + first * columns, last - first, columns, nodes, group, reached);
      for (Index row = first; row < last; ++row) {
        const auto combine = [&](Index offset, std::size_t stride) SOFIE_INLINE_LAMBDA {
          T& score = scores[row * targets + group[target_field] + offset];
          T total = score;
          SOFIE_UNROLL
          for (const std::size_t leaf : reached[row - first]) {
            const T value = (leaves + offset)[leaf * stride];
            total = !maximum ? total + value : total < value ? value : total;
          }
          score = total;
        };
        if (width == 1) {
          combine(0, 1);
        } else {
          for (Index offset = 0; offset < width; ++offset) combine(offset, static_cast<std::size_t>(width));
        }
      }
    }
  }
}

}  // namespace sofie_runtime
