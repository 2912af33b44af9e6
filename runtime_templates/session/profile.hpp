// The time that each step takes.
#pragma once

#include <chrono>
#include <cstdio>
#include <utility>
#include <vector>

#include "runtime_templates/core/base.hpp"
#include "runtime_templates/session/counter.hpp"

namespace sofie_runtime {

/// The totals of a Session's runs, from any thread.
class Profile {
 public:
  Profile(const char* const* steps, int count) : steps_(steps), totals_(static_cast<std::size_t>(count)) {}

  void count_run() { runs_.add(1); }
  void charge(int step, std::chrono::nanoseconds time, Index operations) {
    Total& total = totals_[static_cast<std::size_t>(step)];
    total.nanoseconds.add(static_cast<std::uint64_t>(time.count()));
    total.operations.add(static_cast<std::uint64_t>(operations));
  }

  void count_rows(Index met, Index skipped) {
    rows_met_.add(static_cast<std::uint64_t>(met));
    rows_skipped_.add(static_cast<std::uint64_t>(skipped));
  }

  void reset() { *this = Profile(steps_, static_cast<int>(totals_.size())); }

  std::string report() const {
    const std::vector<Total> totals = totals_;
    Total all;
    for (const Total& total : totals) {
      all.nanoseconds.add(total.nanoseconds.get());
      all.operations.add(total.operations.get());
    }
    std::string text = "    us/run  share  GFLOP/s  step\n";
    for (std::size_t i = 0; i < totals.size(); ++i)
      if (totals[i].nanoseconds.get() > 0) text += figures(totals[i], all) + steps_[i] + '\n';
    text += figures(all, all) + "all, over " + std::to_string(runs_.get()) + " runs";
    if (const std::uint64_t skipped = rows_skipped_.get(), met = rows_met_.get(); skipped > 0 && met > 0)
      text += "; " + std::to_string((100 * skipped + met / 2) / met) + "% of the rows were repeats, and skipped";
    return text + '\n';
  }

 private:
  struct Total {
    Counter nanoseconds, operations;
  };

  std::string figures(const Total& total, const Total& all) const {
    if (total.nanoseconds.get() == 0) return "";
    const auto real = [](const Counter& counter) { return static_cast<double>(counter.get()); };
    const double time = real(total.nanoseconds);
    char text[128];
    std::snprintf(text, sizeof text, "%10.2f %5.1f%% %8.1f  ", time * 1e-3 / real(runs_),
                  100 * time / real(all.nanoseconds), real(total.operations) / time);
    return text;
  }

  const char* const* steps_;
  std::vector<Total> totals_;
  Counter runs_, rows_met_, rows_skipped_;
};

/// Of one run. Only the first worker is timed, so with several threads the figures are those of its share.
class Timer {
 public:
  explicit Timer(Profile& profile) : profile_(profile) {}

  void start_run() {
    profile_.count_run();
    last_ = Clock::now();
  }

  template <class Worker>
  void finish(Worker& worker, int step, Index operations) {
    if (worker.rows_met > 0)
      profile_.count_rows(std::exchange(worker.rows_met, 0), std::exchange(worker.rows_skipped, 0));
    if (worker.number == 0) charge(step, operations);
  }

  /// Charges the time since the last call to `step`.
  void charge(int step, Index operations) {
    const Clock::time_point now = Clock::now();
    profile_.charge(step, now - last_, operations);
    last_ = now;
  }

 private:
  using Clock = std::chrono::steady_clock;

  Profile& profile_;
  Clock::time_point last_;
};

}  // namespace sofie_runtime
