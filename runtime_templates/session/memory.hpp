// Heap memory that starts on a cache line.
#pragma once

#include <new>
#include <utility>

#include "runtime_templates/core/base.hpp"

namespace sofie_runtime {

inline constexpr Index cache_line = 64;

inline Index bytes_of(Index count, std::size_t element_bytes) {
  if (count < 0 || count > largest_size) fail("a tensor would have {} elements", {count});
  return count * static_cast<Index>(element_bytes);
}

template <class T>
Index bytes_of(Index count) {
  return bytes_of(count, sizeof(T));
}

/// Whether that many elements fit. None fit a room of -1 bytes, and no negative number fits any.
template <std::size_t element_bytes>
bool has_room(Index count, Index room) {
  return static_cast<std::uint64_t>(count) < (static_cast<std::uint64_t>(room) + element_bytes) / element_bytes;
}

#if SOFIE_GEN_STATES
/// What memory of `old` bytes becomes when it must hold more. Masks and scores grow with a state, a little in each
/// call.
inline Index regrown(Index old, Index bytes) { return bytes > old ? greater(bytes, 2 * old) : old; }
#else
inline Index regrown(Index old, Index bytes) { return greater(bytes, old); }
#endif

struct HostHeap {
  static void* allocate(std::size_t bytes) {
    void* const data = ::operator new (bytes, std::align_val_t{cache_line}, std::nothrow);
    if (data == nullptr) fail("there is not enough memory for {} bytes", {static_cast<Index>(bytes)});
    return data;
  }
  static void release(void* data) { ::operator delete (data, std::align_val_t{cache_line}); }
};

/// It holds scratch data, so a copy starts out empty.
template <class Heap>
class MemoryFrom {
 public:
  MemoryFrom() = default;
  MemoryFrom(const MemoryFrom& /*other*/) {}
  MemoryFrom(MemoryFrom&& other) noexcept { swap(other); }
  MemoryFrom& operator=(MemoryFrom other) noexcept {
    swap(other);
    return *this;
  }
  ~MemoryFrom() { release(); }

  /// Room for `count` elements. Growing loses the contents.
  template <class T>
  T* take(Index count) {
    if (!has_room<sizeof(T)>(count, size_)) grow(count, sizeof(T));
    return static_cast<T*>(data_);
  }

  SOFIE_NOINLINE void release() {
    if (data_ != nullptr) Heap::release(data_);
    data_ = nullptr;
    size_ = -1;
  }

  void swap(MemoryFrom& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
  }

  bool holds(const void* pointer) const {
    return reinterpret_cast<std::uintptr_t>(pointer) - reinterpret_cast<std::uintptr_t>(data_) < size();
  }
  std::size_t size() const { return static_cast<std::size_t>(greater(size_, 0)); }

 private:
  SOFIE_NOINLINE void grow(Index count, std::size_t element_bytes) {
    const Index bytes = regrown(size_, bytes_of(count, element_bytes));
    release();
    data_ = Heap::allocate(static_cast<std::size_t>(bytes));
    size_ = bytes;
  }

  void* data_ = nullptr;
  Index size_ = -1;  // So that even an empty tensor gets an address.
};

using Memory = MemoryFrom<HostHeap>;

}  // namespace sofie_runtime
