// Gives tensors offsets in one block of memory, so that two meet only if their lifetimes do not.
//
// The largest go first, each into the lowest gap. Time grows with the number of tensors times the number that are alive
// at once. std::qsort and plain arrays cost the user less compile time than std::sort and std::vector.
#pragma once

#include <cstdlib>

#include "runtime_templates/session/memory.hpp"

namespace sofie_runtime {

/// The first and the last step that use a tensor. Tables of these are sorted by `first`.
struct Lifetime {
  int first, last;
};

class Placement {
 public:
  /// One size per lifetime.
  Placement(const Lifetime* lifetimes, const Index* sizes, Index count)
      : lifetimes_(lifetimes),
        count_(count),
        table_(memory_[0].take<Entry>(count)),
        taken_(memory_[1].take<Pair>(count)) {
    Pair* const by_size = memory_[2].take<Pair>(count);
    for (Index tensor = 0; tensor < count; ++tensor) {
      Index longer = tensor - 1;
      while (longer >= 0 && lifetimes_[longer].last <= lifetimes_[tensor].last) longer = table_[longer].longer;
      table_[tensor] = {sizes[tensor], -1, longer};
      by_size[tensor] = {-sizes[tensor], tensor};
    }
    sort(by_size, count);
    for (Index i = 0; i < count; ++i) place(by_size[i].second);
  }

  Index offset(Index tensor) const { return table_[tensor].offset; }
  Index total() const { return total_; }

 private:
  struct Entry {
    Index size, offset;
    Index longer;  ///< The nearest earlier tensor that outlives this one, or -1.
  };
  struct Pair {
    Index first, second;
  };

  static void sort(Pair* pairs, Index count) {
    std::qsort(pairs, static_cast<std::size_t>(count), sizeof(Pair), [](const void* left, const void* right) {
      const Pair &a = *static_cast<const Pair*>(left), &b = *static_cast<const Pair*>(right);
      if (a.first != b.first) return a.first < b.first ? -1 : 1;
      return a.second < b.second ? -1 : a.second > b.second ? 1 : 0;
    });
  }

  void place(Index tensor) {
    Index spans = 0;
    const auto avoid = [&](const Entry& other) {
      if (other.offset >= 0) taken_[spans++] = {other.offset, other.offset + other.size};
    };
    for (Index other = tensor + 1; other < count_ && lifetimes_[other].first <= lifetimes_[tensor].last; ++other)
      avoid(table_[other]);
    for (Index other = tensor - 1; other >= 0;) {
      const bool is_alive = lifetimes_[other].last >= lifetimes_[tensor].first;
      if (is_alive) avoid(table_[other]);
      other = is_alive ? other - 1 : table_[other].longer;
    }
    sort(taken_, spans);

    Entry& own = table_[tensor];
    own.offset = 0;
    for (Index i = 0; i < spans && taken_[i].first < own.offset + own.size; ++i)
      own.offset = greater(own.offset, taken_[i].second);
    total_ = greater(total_, own.offset + own.size);
  }

  const Lifetime* lifetimes_;
  Index count_, total_ = 0;
  Memory memory_[3];
  Entry* table_;
  Pair* taken_;
};

}  // namespace sofie_runtime
