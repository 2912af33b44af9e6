// The CPU's sequence of random keys, kept on the device so that each replay of a captured graph draws new ones.
#pragma once

#include "runtime_templates/cuda/memory.hpp"
#include "runtime_templates/session/random_keys.hpp"

namespace sofie_runtime::gpu {

struct DrawKey {
  sofie_runtime::RandomKeys* keys;
  bool restarts;
  std::uint64_t state;
  std::uint64_t* y;

  __device__ void operator()(Index /*thread*/) const {
    if (restarts) keys->state = state;
    *y = keys->next();
  }
};

/// The host follows the sequence too, which shows when it has been seeded, and tells a copy where to start.
class RandomKeys : public sofie_runtime::RandomKeys {
 public:
  void draw(cudaStream_t stream, std::uint64_t* y) {
    const bool restarts = memory_.size() == 0 || state != followed_;
    for_each(stream, 1, DrawKey{memory_.take<sofie_runtime::RandomKeys>(1), restarts, state, y});
    next();
    followed_ = state;
  }

 private:
  Memory memory_;
  std::uint64_t followed_ = 0;
};

}  // namespace sofie_runtime::gpu
