// Scratch memory for tensors whose lifetimes are known when the model is compiled, but whose sizes are not.
//
// Each tensor has a slot as large as it has ever been, and slots share memory if their lifetimes do not overlap. A
// tensor that outgrows its slot lives apart until `settle` makes a new plan, after the run.
#pragma once

#include <vector>

#include "runtime_templates/session/memory.hpp"
#include "runtime_templates/session/placement.hpp"

namespace sofie_runtime {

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
    Index room = -1, wanted = 0;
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

  /// If memory runs out, the arena is left empty, so that a smaller run can succeed.
  SOFIE_NOINLINE void plan() {
    std::vector<Slot> slots = std::exchange(slots_, {});
    apart_.clear();
    std::vector<Index> sizes;
    for (const Slot& each : slots) sizes.push_back(each.wanted);
    Placement placement(lifetimes_, sizes);
    char* const base = shared_.template take<char>(placement.total());
    Index tensor = 0;
    for (Slot& each : slots) each = {base + placement.offset(tensor++), each.wanted, each.wanted};
    slots_.swap(slots);
  }

  const Lifetime* lifetimes_;
  int count_;
  std::vector<Slot> slots_;
  std::vector<Apart> apart_;
  Storage shared_;
};

using Arena = ArenaOf<Memory>;

}  // namespace sofie_runtime
