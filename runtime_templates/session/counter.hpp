// A number that many threads may add to.
#pragma once

#include <atomic>
#include <cstdint>

namespace sofie_runtime {

/// Unlike std::atomic, it can be copied. It orders no other memory.
class Counter {
 public:
  Counter() = default;
  Counter(const Counter& other) noexcept : value_(other.get()) {}
  Counter& operator=(const Counter& other) noexcept {
    set(other.get());
    return *this;
  }

  std::uint64_t get() const { return value_.load(std::memory_order_relaxed); }
  void set(std::uint64_t value) { value_.store(value, std::memory_order_relaxed); }
  /// Returns the value before.
  std::uint64_t add(std::uint64_t amount) { return value_.fetch_add(amount, std::memory_order_relaxed); }

 private:
  std::atomic<std::uint64_t> value_{0};
};

}  // namespace sofie_runtime
