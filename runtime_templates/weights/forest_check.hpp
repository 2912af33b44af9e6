// Checks a forest's table from a weight file, so that no walk of kernels/decision_trees.hpp can leave it or its keys.
#pragma once

#include <vector>

#include "runtime_templates/kernels/decision_trees.hpp"

namespace sofie_runtime {

namespace trees {

inline void expect_sound(bool holds) {
  if (!holds) fail("its trees are damaged");
}

/// For each position of a node, the most steps from there to a leaf; for other positions, -1.
template <class K>
std::vector<Index> checked_depths(const Table<K>& table, K leaf_rows) {
  const auto size = static_cast<std::size_t>(table.leaves() - table.nodes());
  expect_sound(size % pair_size == 0);
  std::vector<Index> depths(size, -1);
  for (std::size_t pair = 0; pair < size; pair += pair_size) {
    for (const std::size_t i : {pair, pair + 1}) {
      const K* const node = table.nodes() + i;
      const K child = node[child_field];
      const bool is_leaf = child == i;
      expect_sound(node[column_field] < table.words[columns_word] || (is_leaf && node[column_field] == 0));
      expect_sound(is_leaf ? static_cast<K>(~node[threshold_field]) < leaf_rows
                           : child < pair && child % pair_size == 0);
      depths[i] = is_leaf ? 0 : 1 + greater(depths[child], depths[child + 1]);
    }
  }
  return depths;
}

}  // namespace trees

template <class K>
void check_forest(const K* words, Index length, Index features, Index targets) {
  using namespace trees;
  const auto is_at_most = [](K word, Index limit) { return word <= static_cast<std::uint64_t>(limit); };
  expect_sound(length >= head_words);
  for (const int word : {columns_word, groups_word, node_words_word}) expect_sound(is_at_most(words[word], length));
  const Table<K> table{words};
  if (table.count(targets_word) != targets)
    fail("its trees give {} scores, but the model needs {}", {table.count(targets_word), targets});
  expect_sound(table.leaves_at() <= length && words[width_word] >= 1 && is_at_most(words[width_word], targets));
  const Index width = table.count(width_word), leaf_rows = (length - table.leaves_at()) / width;

  for (const K* source = table.sources(); source != table.groups(); ++source)
    if (!is_at_most(*source / 2 + 1, features))
      fail("its trees read feature {}, but the header was made for {} features",
           {static_cast<Index>(*source / 2), features});
  expect_sound(table.count(columns_word) <= 2 * features);

  const std::vector<Index> depths = checked_depths(table, static_cast<K>(lesser(leaf_rows, most_leaf_rows)));
  for (const K* group = table.groups(); group != table.nodes(); group += group_fields) {
    Index depth = 0;
    for (int t = 0; t < group_size; ++t) {
      expect_sound(group[t] < depths.size() && depths[group[t]] >= 0);
      depth = greater(depth, depths[group[t]]);
    }
    expect_sound(group[depth_field] == static_cast<K>(depth) && is_at_most(group[target_field], targets - width));
  }
}

}  // namespace sofie_runtime
