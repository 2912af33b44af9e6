// The time that each step takes on the device.
#pragma once

#include "runtime_templates/cuda/worker.hpp"
#include "runtime_templates/session/profile.hpp"

namespace sofie_runtime::gpu {

/// It waits after each step, so every time includes the latency of a launch.
struct Profile : sofie_runtime::Profile {
  using sofie_runtime::Profile::Profile;

  void finish(Worker& worker, int step, Index operations) {
    worker.wait();
    charge(step, operations);
  }
};

}  // namespace sofie_runtime::gpu
