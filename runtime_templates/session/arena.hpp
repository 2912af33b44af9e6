// Scratch memory for tensors whose lifetimes are known when the model is compiled, but whose sizes are not.
//
// Each tensor has a slot as large as it has ever been, and slots share memory if their lifetimes do not overlap. A
// tensor that outgrows its slot lives apart until `settle` makes a new plan, after the run.
#pragma once

#include <vector>

#include "runtime_templates/session/memory.hpp"

namespace sofie_runtime {

/// The first and the last step that use a tensor. Tables of these are sorted by `first`.
struct Lifetime {
  int first, last;
};

template <class Storage>
class ArenaOf {
 public:
  ArenaOf(const Lifetime* lifetimes, int count) : lifetimes_(lifetimes), count_(count) {}
  ArenaOf(const ArenaOf& other) : ArenaOf(other.lifetimes_, other.count_) {}
  ArenaOf(ArenaOf&&) noexcept = default;
  ArenaOf& operator=(ArenaOf other) noexcept {
    slots_.swap(other.slots_);
    apart_.swap(other.apart_);
    shared_.swap(other.shared_);
    return *this;
  }

  template <class T>
  T* take(int tensor, Index count) {
    return static_cast<T*>(take_bytes(tensor, bytes_of<T>(count)));
  }

  /// No tensor may be in use.
  void settle() {
    if (!apart_.empty()) plan();
  }

  std::size_t size() const { return shared_.size(); }

 private:
  struct Slot {
    void* data = nullptr;
    Index room = -1, wanted = 0, offset = 0;
  };
  struct Apart {
    int tensor;
    Storage memory;
  };

  Slot& slot(int tensor) { return slots_[static_cast<std::size_t>(tensor)]; }

  SOFIE_NOINLINE void* take_bytes(int tensor, Index bytes) {
    if (slots_.empty() || bytes > slot(tensor).room) set_apart(tensor, bytes);
    return slot(tensor).data;
  }

  SOFIE_NOINLINE void set_apart(int tensor, Index bytes) {
    slots_.resize(static_cast<std::size_t>(count_));
    for (std::size_t i = apart_.size(); i-- > 0;) {
      const int other = apart_[i].tensor;
      if (other != tensor && lifetimes_[other].last >= lifetimes_[tensor].first) continue;
      slot(other).room = -1;
      std::swap(apart_[i], apart_.back());
      apart_.pop_back();
    }
    Storage memory;
    void* const data = memory.template take<char>(bytes);
    apart_.push_back({tensor, std::move(memory)});
    slot(tensor) = {data, bytes, greater(slot(tensor).wanted, round_up(bytes, cache_line))};
  }

  /// The lowest offset at which the tensor meets none of `placed`, which is sorted by offset.
  Index lowest_gap(int tensor, const std::vector<int>& placed) {
    Index offset = 0;
    for (const int other : placed) {
      if (lifetimes_[other].last < lifetimes_[tensor].first || lifetimes_[tensor].last < lifetimes_[other].first)
        continue;
      if (slot(other).offset >= offset + slot(tensor).wanted) break;
      offset = greater(offset, slot(other).offset + slot(other).wanted);
    }
    return offset;
  }

  /// Places the largest tensors first, which leaves the smallest gaps.
  SOFIE_NOINLINE void plan() {
    for (Slot& each : slots_) each = {nullptr, -1, each.wanted, -1};
    apart_.clear();
    std::vector<int> placed;
    Index total = 0;
    for (int done = 0; done < count_; ++done) {
      int next = -1;
      for (int i = 0; i < count_; ++i)
        if (slot(i).offset < 0 && (next < 0 || slot(i).wanted > slot(next).wanted)) next = i;
      slot(next).offset = lowest_gap(next, placed);
      total = greater(total, slot(next).offset + slot(next).wanted);
      placed.push_back(next);
      for (std::size_t i = placed.size() - 1; i > 0 && slot(placed[i - 1]).offset > slot(next).offset; --i)
        std::swap(placed[i - 1], placed[i]);
    }
    char* const base = shared_.template take<char>(total);
    for (Slot& each : slots_) each = {base + each.offset, each.wanted, each.wanted};
  }

  const Lifetime* lifetimes_;
  int count_;
  std::vector<Slot> slots_;
  std::vector<Apart> apart_;
  Storage shared_;
};

using Arena = ArenaOf<Memory>;

}  // namespace sofie_runtime
