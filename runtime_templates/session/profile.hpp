// The time that each step takes.
#pragma once

#include <chrono>
#include <cstdio>
#include <vector>

#include "runtime_templates/core/base.hpp"

namespace sofie_runtime {

/// Only the first worker is timed, so with several threads the figures are those of its share.
class Profile {
 public:
  Profile(const char* const* steps, int count) : steps_(steps), totals_(static_cast<std::size_t>(count)) {}

  void start_run() {
    ++runs_;
    last_ = Clock::now();
  }

  template <class Worker>
  void finish(const Worker& worker, int step, Index operations) {
    if (worker.number == 0) charge(step, operations);
  }

  /// Charges the time since the last call to `step`.
  void charge(int step, Index operations) {
    const Clock::time_point now = Clock::now();
    Total& total = totals_[static_cast<std::size_t>(step)];
    total.seconds += std::chrono::duration<double>(now - last_).count();
    total.operations += static_cast<double>(operations);
    last_ = now;
  }

  void reset() { *this = Profile(steps_, static_cast<int>(totals_.size())); }

  std::string report() const {
    Total all;
    for (const Total& total : totals_) all = {all.seconds + total.seconds, all.operations + total.operations};
    std::string text = "    us/run  share  GFLOP/s  step\n";
    for (std::size_t i = 0; i < totals_.size(); ++i)
      if (totals_[i].seconds > 0) text += figures(totals_[i], all) + steps_[i] + '\n';
    return text + figures(all, all) + "all, over " + std::to_string(runs_) + " runs\n";
  }

 private:
  using Clock = std::chrono::steady_clock;
  struct Total {
    double seconds = 0, operations = 0;
  };

  std::string figures(const Total& total, const Total& all) const {
    if (total.seconds <= 0) return "";
    char text[128];
    std::snprintf(text, sizeof text, "%10.2f %5.1f%% %8.1f  ", total.seconds * 1e6 / static_cast<double>(runs_),
                  100 * total.seconds / all.seconds, total.operations / total.seconds * 1e-9);
    return text;
  }

  const char* const* steps_;
  std::vector<Total> totals_;
  Index runs_ = 0;
  Clock::time_point last_;
};

}  // namespace sofie_runtime
