// The time that each step takes on the device.
#pragma once

#include "runtime_templates/cuda/worker.hpp"
#include "runtime_templates/session/profile.hpp"

namespace sofie_runtime::gpu {

/// It waits after each step, so every time includes the latency of a launch.
struct Timer : sofie_runtime::Timer {
  using sofie_runtime::Timer::Timer;

  void finish(Worker& worker, int step, Index operations) {
    worker.wait();
    charge(step, operations);
  }
};

}  // namespace sofie_runtime::gpu
