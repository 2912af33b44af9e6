// A run on zeros, which takes all the memory that later runs of that size need.
#pragma once

#include <cfenv>

#include "runtime_templates/session/memory.hpp"
#include "runtime_templates/session/tensors.hpp"

namespace sofie_runtime {

template <class T, std::size_t rank>
class Zeros {
 public:
  explicit Zeros(const std::array<std::size_t, rank>& shape) : shape_(shape) {
    Index size = 1;
    for (const std::size_t extent : shape)
      size = bytes_of<char>(size *
                            lesser(bytes_of<char>(static_cast<Index>(extent)), (Index{1} << 62) / greater(size, 1)));
    data_ = memory_.take<T>(size);
    std::memset(static_cast<void*>(data_), 0, memory_.size());
  }

  operator Input<T, rank>() const { return {data_, shape_}; }

 private:
  std::array<std::size_t, rank> shape_;
  Memory memory_;
  T* data_;
};

/// Zeros need not be valid input, so this is done only where a failure can be ignored. Later runs then take the memory
/// that they need. Nor is it the program's concern what they divide by, so traps are off and the flags are put back.
template <class Run>
void rehearse(const Run& run) {
  if (!has_exceptions) return;
  std::fenv_t callers;
  std::feholdexcept(&callers);
  attempt(run);
  std::fesetenv(&callers);
}

}  // namespace sofie_runtime
