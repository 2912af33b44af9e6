// Scratch memory for tensors whose lifetimes are known when the model is compiled, but whose sizes are not.
//
// Each tensor has a slot as large as it has ever been, and slots share memory if their lifetimes do not overlap. A
// tensor that outgrows its slot lives apart until `settle` makes a new plan, after the run.
#pragma once

#include <utility>

#include "runtime_templates/session/memory.hpp"
#include "runtime_templates/session/placement.hpp"

namespace sofie_runtime {

template <class Storage>
class ArenaOf {
 public:
  ArenaOf(const Lifetime* lifetimes, int count) : lifetimes_(lifetimes), count_(count) {}
  ArenaOf(const ArenaOf& other) : ArenaOf(other.lifetimes_, other.count_) {}
  ArenaOf(ArenaOf&& other) noexcept : ArenaOf(other.lifetimes_, other.count_) { swap(other); }
  ArenaOf& operator=(ArenaOf other) noexcept {
    swap(other);
    return *this;
  }
  ~ArenaOf() { drop_slots(); }

  template <class T>
  T* take(int tensor, Index count) {
    return static_cast<T*>(take_elements<sizeof(T)>(tensor, count));
  }

  /// Grows each slot to the size that it has in another arena of the same tensors, which has settled.
  void reserve_like(const ArenaOf& other) {
    for (int tensor = 0; other.slots_ != nullptr && tensor < count_; ++tensor)
      take<char>(tensor, other.slots_[tensor].room);
    settle();
  }

  /// No tensor may be in use.
  void settle() {
    if (apart_ != nullptr) plan();
  }

  std::size_t size() const { return shared_.size(); }

 private:
  struct Slot {
    void* data = nullptr;
    Index room = -1, wanted = 0;
    // While it lives apart:
    Storage memory;
    Slot* next = nullptr;
  };

  template <std::size_t element_bytes>
  SOFIE_NOINLINE void* take_elements(int tensor, Index count) {
    if (slots_ != nullptr && has_room<element_bytes>(count, slots_[tensor].room)) return slots_[tensor].data;
    return set_apart(tensor, count, element_bytes);
  }

  SOFIE_NOINLINE void* set_apart(int tensor, Index count, std::size_t element_bytes) {
    const Index bytes = bytes_of(count, element_bytes);
    if (slots_ == nullptr) slots_ = new Slot[static_cast<std::size_t>(count_)];
    Slot& own = slots_[tensor];
    for (Slot** link = &apart_; *link != nullptr;) {
      Slot& other = **link;
      if (&other != &own && lifetimes_[&other - slots_].last >= lifetimes_[tensor].first) {
        link = &other.next;
        continue;
      }
      other.room = -1;
      other.memory.release();
      *link = other.next;
    }
    own.data = own.memory.template take<char>(bytes);
    own.room = bytes;
    own.wanted = regrown(own.wanted, round_up(bytes, cache_line));
    own.next = std::exchange(apart_, &own);
    return own.data;
  }

  /// If memory runs out, the arena is left empty, so that a smaller run can succeed.
  SOFIE_NOINLINE void plan() {
    Memory list;
    auto* const sizes = list.take<Index>(count_);
    for (int tensor = 0; tensor < count_; ++tensor) sizes[tensor] = slots_[tensor].wanted;
    drop_slots();
    const Placement placement(lifetimes_, sizes, count_);
    char* const base = shared_.template take<char>(placement.total());
    slots_ = new Slot[static_cast<std::size_t>(count_)];
    for (int tensor = 0; tensor < count_; ++tensor) {
      slots_[tensor].data = base + placement.offset(tensor);
      slots_[tensor].room = slots_[tensor].wanted = sizes[tensor];
    }
  }

  SOFIE_NOINLINE void drop_slots() {
    delete[] slots_;
    slots_ = apart_ = nullptr;
  }

  void swap(ArenaOf& other) noexcept {
    std::swap(slots_, other.slots_);
    std::swap(apart_, other.apart_);
    shared_.swap(other.shared_);
  }

  const Lifetime* lifetimes_;
  int count_;
  Slot* slots_ = nullptr;  ///< Made when the first tensor is taken. A std::vector would be slower to compile.
  Slot* apart_ = nullptr;  ///< A list of those that live apart.
  Storage shared_;
};

using Arena = ArenaOf<Memory>;

}  // namespace sofie_runtime
