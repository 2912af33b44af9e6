// Stacks, and the switch from one to another. Unlike swapcontext it makes no system call.
#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <vector>

#include "tests/cuda_on_cpu/driver.hpp"

/// Saves the registers that a call must keep, stores the stack pointer in `from`, and resumes `to`.
extern "C" void cuda_on_cpu_switch(void** from, void* to);

namespace cuda_on_cpu {

// What a switch leaves on the stack, in words, and where its return address lies.
#if defined(__x86_64__)
inline constexpr int frame_words = 8, return_word = 6;
#elif defined(__aarch64__)
inline constexpr int frame_words = 20, return_word = 11;
#else
#error "cuda-on-cpu runs on x86-64 and AArch64"
#endif

/// Stacks are made on demand, and kept. Each has an unreadable page below it.
class Stacks {
 public:
  /// A context that begins at `entry`, which must not return.
  void* start(std::size_t number, void (*entry)()) {
    while (tops_.size() <= number) {
      void* const base = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      if (base == MAP_FAILED || mprotect(base, 1, PROT_NONE) != 0) abort_with("there is no memory for a stack");
      // Staggered, so that the stacks' busy ends do not share cache sets.
      tops_.push_back(static_cast<char*>(base) + bytes - tops_.size() * 576 % 4096);
    }
    void** const frame = reinterpret_cast<void**>(tops_[number]) - frame_words;
    frame[frame_words - 1] = nullptr;
    frame[return_word] = reinterpret_cast<void*>(entry);
    return frame;
  }

 private:
  static constexpr std::size_t bytes = 260 * 1024;
  std::vector<char*> tops_;
};

}  // namespace cuda_on_cpu
