// Scratch memory for preparing weights. Large tensors get pages of their own, since the heap would keep their room.
#pragma once

#include "runtime_templates/session/arena.hpp"

#if defined(__linux__) || defined(__APPLE__)
#include <sys/mman.h>
#endif

namespace sofie_runtime {

#if defined(MAP_ANONYMOUS)
/// The cache line in front of a tensor holds the size of its allocation.
struct PageHeap {
  static constexpr std::size_t least_bytes = 1 << 16;

  static void* allocate(std::size_t bytes) {
    const std::size_t size = bytes + cache_line;
    void* const start = size < least_bytes
                            ? HostHeap::allocate(size)
                            : mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) fail("there is not enough memory for {} bytes", {static_cast<Index>(bytes)});
    std::memcpy(start, &size, sizeof size);
    return static_cast<char*>(start) + cache_line;
  }

  static void release(void* data) {
    void* const start = static_cast<char*>(data) - cache_line;
    std::size_t size = 0;
    std::memcpy(&size, start, sizeof size);
    if (size < least_bytes) return HostHeap::release(start);
    munmap(start, size);
  }
};

using LoadingArena = ArenaOf<MemoryFrom<PageHeap>>;
#else
using LoadingArena = Arena;
#endif

}  // namespace sofie_runtime
