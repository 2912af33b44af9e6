// The CPU's sequence of random keys, kept on the device so that each replay of a captured graph draws new ones.
#pragma once

#include "runtime_templates/cuda/memory.hpp"
#include "runtime_templates/session/random_keys.hpp"

namespace sofie_runtime::gpu {

struct DrawKey {
  std::uint64_t* on_device;
  bool restarts;
  std::uint64_t state;
  std::uint64_t* y;

  __device__ void operator()(Index /*thread*/) const {
    *on_device = restarts ? state : *on_device + random_step;
    *y = random_key(*on_device);
  }
};

/// It follows the host's sequence, which jumps when that is seeded or another thread draws from it.
class RandomKeys {
 public:
  void draw(cudaStream_t stream, RandomSequence& sequence, std::uint64_t* y) {
    const std::uint64_t state = sequence.advance();
    const bool restarts = memory_.size() == 0 || state != followed_ + random_step;
    for_each(stream, 1, DrawKey{memory_.take<std::uint64_t>(1), restarts, state, y});
    followed_ = state;
  }

 private:
  Memory memory_;
  std::uint64_t followed_ = 0;
};

}  // namespace sofie_runtime::gpu
