// Heap memory that starts on a cache line.
#pragma once

#include <new>
#include <utility>

#include "runtime_templates/core/base.hpp"

namespace sofie_runtime {

inline constexpr Index cache_line = 64;

template <class T>
Index bytes_of(Index count) {
  constexpr Index largest = Index{1} << 46;
  if (count < 0 || count > largest) fail("a tensor would have {} elements", {count});
  return count * static_cast<Index>(sizeof(T));
}

/// It holds scratch data, so a copy starts out empty.
class Memory {
 public:
  Memory() = default;
  Memory(const Memory& /*other*/) {}
  Memory(Memory&& other) noexcept { swap(other); }
  Memory& operator=(Memory other) noexcept {
    swap(other);
    return *this;
  }
  ~Memory() { release(); }

  /// Room for `count` elements. Growing loses the contents.
  template <class T>
  T* take(Index count) {
    const Index bytes = bytes_of<T>(count);
    if (bytes > size_) grow(bytes);
    return static_cast<T*>(data_);
  }

  void release() {
    if (data_ != nullptr) ::operator delete (data_, std::align_val_t{cache_line});
    data_ = nullptr;
    size_ = -1;
  }

  void swap(Memory& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
  }

  bool holds(const void* pointer) const {
    return reinterpret_cast<std::uintptr_t>(pointer) - reinterpret_cast<std::uintptr_t>(data_) < size();
  }
  std::size_t size() const { return static_cast<std::size_t>(greater(size_, 0)); }

 private:
  SOFIE_NOINLINE void grow(Index bytes) {
    release();
    data_ = ::operator new (static_cast<std::size_t>(bytes), std::align_val_t{cache_line}, std::nothrow);
    if (data_ == nullptr) fail("there is not enough memory for {} bytes", {bytes});
    size_ = bytes;
  }

  void* data_ = nullptr;
  Index size_ = -1;  // So that even an empty tensor gets an address.
};

}  // namespace sofie_runtime
