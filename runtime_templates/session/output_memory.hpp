// Where a run puts its results.
#pragma once

#include "runtime_templates/session/memory.hpp"
#include "runtime_templates/session/tensors.hpp"

namespace sofie_runtime {

/// The memory of one result. It is doubled only if the caller passes that result back in.
template <class Storage>
class OutputMemoryOf {
 public:
  void protect(std::initializer_list<const void*> inputs) {
    for (const void* input : inputs)
      if (current_.holds(input)) return current_.swap(previous_);
  }

  template <class T>
  T* take(Index count) {
    if (count >= 0 && count <= lent_count_) return static_cast<T*>(lent_);
    return current_.template take<T>(count);
  }

  std::size_t size() const { return current_.size() + previous_.size(); }

 private:
  friend class LentMemory;

  Storage current_, previous_;
  void* lent_ = nullptr;
  Index lent_count_ = -1;
};

using OutputMemory = OutputMemoryOf<Memory>;

/// While it exists, a result that fits is computed in the caller's memory, unless an input lies there too.
class LentMemory {
 public:
  template <class T>
  LentMemory(OutputMemory& output, const Destination<T>& destination, std::initializer_list<Span> inputs)
      : output_(output) {
    if (destination.data() == nullptr) return;
    const Index count = lesser(destination.capacity(), largest_size);
    const Span span{reinterpret_cast<std::uintptr_t>(destination.data()), static_cast<std::size_t>(count) * sizeof(T)};
    for (const Span& input : inputs)
      if (span.overlaps(input)) return;
    output.lent_ = destination.data();
    output.lent_count_ = count;
  }
  LentMemory(const LentMemory&) = delete;
  LentMemory& operator=(const LentMemory&) = delete;
  ~LentMemory() { output_.lent_count_ = -1; }

 private:
  OutputMemory& output_;
};

}  // namespace sofie_runtime
