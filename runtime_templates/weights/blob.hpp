// The bytes of a weight file that is already in memory.
#pragma once

#include <cstddef>

namespace sofie_runtime {

/// They need no alignment, and are read only while a Session is being made.
struct Blob {
  Blob(const void* bytes, std::size_t count) : data(bytes), size(count) {}

  const void* data;
  std::size_t size;
};

}  // namespace sofie_runtime
