// Gives tensors offsets in one block of memory, so that two meet only if their lifetimes do not.
//
// The largest go first, each into the lowest gap. Time grows with the number of tensors times the number that are alive
// at once. std::qsort costs the user less compile time than std::sort.
#pragma once

#include <cstdlib>
#include <vector>

#include "runtime_templates/core/base.hpp"

namespace sofie_runtime {

/// The first and the last step that use a tensor. Tables of these are sorted by `first`.
struct Lifetime {
  int first, last;
};

class Placement {
 public:
  /// One size per lifetime.
  Placement(const Lifetime* lifetimes, const std::vector<Index>& sizes)
      : lifetimes_(lifetimes), count_(static_cast<Index>(sizes.size())), table_(sizes.size()) {
    std::vector<Pair> by_size;
    for (const Index size : sizes) {
      const auto tensor = static_cast<Index>(by_size.size());
      Index longer = tensor - 1;
      while (longer >= 0 && lifetimes_[longer].last <= lifetimes_[tensor].last) longer = at(longer).longer;
      at(tensor) = {size, -1, longer};
      by_size.push_back({-size, tensor});
    }
    sort(by_size);
    for (const Pair& next : by_size) place(next.second);
  }

  Index offset(Index tensor) { return at(tensor).offset; }
  Index total() const { return total_; }

 private:
  struct Entry {
    Index size, offset;
    Index longer;  ///< The nearest earlier tensor that outlives this one, or -1.
  };
  struct Pair {
    Index first, second;
  };

  static void sort(std::vector<Pair>& pairs) {
    if (pairs.empty()) return;
    std::qsort(pairs.data(), pairs.size(), sizeof(Pair), [](const void* left, const void* right) {
      const Pair &a = *static_cast<const Pair*>(left), &b = *static_cast<const Pair*>(right);
      if (a.first != b.first) return a.first < b.first ? -1 : 1;
      return a.second < b.second ? -1 : a.second > b.second ? 1 : 0;
    });
  }

  Entry& at(Index tensor) { return table_[static_cast<std::size_t>(tensor)]; }

  void place(Index tensor) {
    taken_.clear();
    const auto avoid = [&](const Entry& other) {
      if (other.offset >= 0) taken_.push_back({other.offset, other.offset + other.size});
    };
    for (Index other = tensor + 1; other < count_ && lifetimes_[other].first <= lifetimes_[tensor].last; ++other)
      avoid(at(other));
    for (Index other = tensor - 1; other >= 0;) {
      const bool is_alive = lifetimes_[other].last >= lifetimes_[tensor].first;
      if (is_alive) avoid(at(other));
      other = is_alive ? other - 1 : at(other).longer;
    }
    sort(taken_);

    Entry& own = at(tensor);
    own.offset = 0;
    for (const Pair& span : taken_) {
      if (span.first >= own.offset + own.size) break;
      own.offset = greater(own.offset, span.second);
    }
    total_ = greater(total_, own.offset + own.size);
  }

  const Lifetime* lifetimes_;
  Index count_, total_ = 0;
  std::vector<Entry> table_;
  std::vector<Pair> taken_;
};

}  // namespace sofie_runtime
