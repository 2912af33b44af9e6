// What one thread needs to run kernels.
#pragma once

#include "runtime_templates/session/arena.hpp"
#include "runtime_templates/simd/dispatch.hpp"

namespace sofie_runtime {

struct Worker {
  explicit Worker(const Lifetime* lifetimes = nullptr, int count = 0) : blocks(lifetimes, count) {}

  std::size_t size() const { return blocks.size() + numbers.size() + indices.size() + panel.size() + staged.size(); }

  /// So that it can do what the other has done without allocating.
  void reserve_like(const Worker& other) {
    blocks.reserve_like(other.blocks);
    for (const auto memory : {&Worker::numbers, &Worker::indices, &Worker::panel, &Worker::staged})
      (this->*memory).take<char>(static_cast<Index>((other.*memory).size()));
  }

  Isa isa = best_isa();
  Arena blocks;                          ///< For tensors of which only one block of rows exists at a time.
  Memory numbers, indices;               ///< For a kernel's own use, during one call.
  Memory panel, staged;                  ///< Likewise, for the right and the left side of a product in another form.
  Index rows_met = 0, rows_skipped = 0;  ///< By session/repeats.hpp, since a profile last took them.
  int number = 0;
  bool backwards = false;  ///< For kernels that walk to and fro.
};

}  // namespace sofie_runtime
