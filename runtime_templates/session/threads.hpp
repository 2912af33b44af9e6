// Shares the rows of large steps among threads: a pool of its own, or the caller's. No result depends on the split.
#pragma once

#include <exception>
#include <memory>

#include "runtime_templates/session/float_mode.hpp"
#include "runtime_templates/session/parallel_for.hpp"
#include "runtime_templates/session/row_blocks.hpp"
#include "runtime_templates/session/thread_pool.hpp"

namespace sofie_runtime {

class Threads {
 public:
  Threads(const Lifetime* lifetimes, int count) : first_(lifetimes, count) {}
  /// A copy has the same number of threads, and starts them when it first needs them.
  Threads(const Threads& other) : first_(other.first_), others_(other.others_), callers_(other.callers_) {}
  Threads(Threads&&) noexcept = default;
  Threads& operator=(const Threads& other) { return *this = Threads(other); }
  Threads& operator=(Threads&&) noexcept = default;

  void set(int count, ParallelFor callers = nullptr) {
    if (count < 1) fail("the number of threads must be at least 1, not {}", {count});
    pool_.reset();
    callers_ = std::move(callers);
    others_.resize(static_cast<std::size_t>(count - 1), first_);
    for (int i = 1; i < count; ++i) worker(i).number = i;
  }

  int count() const { return static_cast<int>(others_.size()) + 1; }
  Worker& first() { return first_; }

  /// Calls `task(worker, share)` for shares that cover the rows, at most one for each thread.
  template <class Task>
  void share_out(Index rows, const Blocking& blocking, const Task& task) {
    share_out(rows, blocking, &task, [](const void* erased, Worker& worker, Range share) {
      (*static_cast<const Task*>(erased))(worker, share);
    });
  }

  template <class Body>
  void for_row_blocks(Index rows, const Blocking& blocking, const Body& body) {
    share_out(rows, blocking,
              [&](Worker& worker, Range share) { sofie_runtime::for_row_blocks(worker, share, rows, blocking, body); });
  }

  /// Within a block that `current` runs. If all rows went to that thread, the others help with these.
  template <class Body>
  void for_row_blocks(Worker& current, Index rows, const Blocking& blocking, const Body& body) {
    is_sharing_ ? body(current, 0, rows, rows) : for_row_blocks(rows, blocking, body);
  }

  /// Says that another run of these sizes may share out that many rows, of which this one skips some.
  void expect(Index rows, const Blocking& blocking) { expected_ = greater(expected_, tasks_for(rows, blocking)); }

  /// After a run. The threads that were expected get ready, so that their first share allocates nothing.
  void settle() {
    for (int i = 0; i < count(); ++i) worker(i).blocks.settle();
    const Index tasks = std::exchange(expected_, 1);
    for (int i = 1; i < lesser(tasks, count()); ++i) worker(i).reserve_like(first_);
    if (tasks > 1 && !callers_) start_pool();
  }

  std::size_t size() const {
    std::size_t bytes = first_.size();
    for (const Worker& other : others_) bytes += other.size();
    return bytes;
  }

 private:
  Worker& worker(int i) { return i == 0 ? first_ : others_[static_cast<std::size_t>(i - 1)]; }

  Index tasks_for(Index rows, const Blocking& blocking) const {
    // Handing over a task and its data costs a few microseconds.
    constexpr Index least_cost = 15000;
    return lesser(count(), lesser(rows / blocking.least_share, rows * blocking.row_cost / least_cost));
  }

  /// No template, so that it is compiled once.
  SOFIE_NOINLINE void share_out(Index rows, const Blocking& blocking, const void* work,
                                void (*call)(const void*, Worker&, Range)) {
    const int tasks = static_cast<int>(tasks_for(rows, blocking));
    if (tasks <= 1) return call(work, first_, {0, rows});

    const Index even = ceil_div(rows, tasks), whole_tiles = round_up(even, blocking.multiple);
    const Index share = whole_tiles - even <= even / 6 ? whole_tiles : even;
    std::mutex mutex;
    std::exception_ptr error;
    const auto task = [&](int i) {
      const std::exception_ptr own = attempt([&] {
        const FloatMode mode;
        call(work, worker(i), {i * share, lesser(rows, (i + 1) * share)});
      });
      if (!own) return;
      const std::lock_guard<std::mutex> lock(mutex);
      error = own;
    };
    is_sharing_ = true;
    const std::exception_ptr of_pool = attempt([&] { run(tasks, std::cref(task)); });
    is_sharing_ = false;
    if (of_pool || error) std::rethrow_exception(of_pool ? of_pool : error);
  }

  void run(int tasks, const std::function<void(int)>& task) {
    if (callers_) return callers_(tasks, task);
    start_pool();
    pool_->run(tasks, task);
  }

  void start_pool() {
    if (!pool_ || !pool_->has_its_threads()) pool_.reset(new ThreadPool(count()));
  }

  Worker first_;
  std::vector<Worker> others_;
  ParallelFor callers_;
  bool is_sharing_ = false;
  Index expected_ = 1;
  std::unique_ptr<ThreadPool, ThreadPool::Deleter> pool_;
};

}  // namespace sofie_runtime
