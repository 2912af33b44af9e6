// Scratch memory for preparing weights, of which each tensor takes the room that the last one left.
#pragma once

#include "runtime_templates/session/arena.hpp"

namespace sofie_runtime {

/// It aligns by hand. An aligned `new` asks the heap for more than an equal `delete` gave back, so each tensor would
/// leave a hole among the weights. The byte in front of a tensor says where its allocation starts.
struct LoadingHeap {
  static void* allocate(std::size_t bytes) {
    auto* const start = static_cast<unsigned char*>(::operator new(bytes + cache_line, std::nothrow));
    if (start == nullptr) fail("there is not enough memory for {} bytes", {static_cast<Index>(bytes)});
    unsigned char* const data = start + (cache_line - reinterpret_cast<std::uintptr_t>(start) % cache_line);
    data[-1] = static_cast<unsigned char>(data - start);
    return data;
  }

  static void release(void* memory) {
    auto* const data = static_cast<unsigned char*>(memory);
    ::operator delete(data - data[-1]);
  }
};

using LoadingArena = ArenaOf<MemoryFrom<LoadingHeap>>;

}  // namespace sofie_runtime
