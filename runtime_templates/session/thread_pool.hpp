// Threads that run one task each. Between the steps of a run they spin; after that they sleep.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "runtime_templates/core/base.hpp"
#include "runtime_templates/session/process.hpp"

namespace sofie_runtime {

class ThreadPool {
 public:
  /// A forked child leaves its copy of a pool alone: the threads cannot be joined, and may have held the lock.
  struct Deleter {
    void operator()(ThreadPool* pool) const {
      if (pool->has_its_threads()) delete pool;
    }
  };

  /// The caller counts as one of the threads.
  explicit ThreadPool(int count) {
    const std::exception_ptr error = attempt([&] {
      for (int i = 1; i < count; ++i) threads_.emplace_back([this, i] { serve(i); });
    });
    if (!error) return;
    stop();
    std::rethrow_exception(error);
  }
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool() { stop(); }

  /// A fork copies none of them.
  bool has_its_threads() const { return birthplace_.is_here(); }

  /// Runs task(0) to task(count - 1), which must not throw, and waits for them.
  void run(int count, const std::function<void(int)>& task) {
    count_ = count;
    task_ = &task;
    busy_ = threads_.size();
    start_round();
    task(0);
    const auto are_done = [&] { return busy_ == 0; };
    while (!comes_soon(are_done)) std::this_thread::yield();
  }

 private:
  /// Asks for a few microseconds, which is what a call into the system would take.
  template <class Condition>
  static bool comes_soon(const Condition& holds) {
    for (int tries = 0; tries < 10000; ++tries)
      if (holds()) return true;
    return false;
  }

  void start_round() {
    {
      const std::lock_guard<std::mutex> lock(mutex_);
      ++round_;
    }
    wake_.notify_all();
  }

  void stop() {
    task_ = nullptr;
    start_round();
    for (std::thread& thread : threads_) thread.join();
  }

  void await(std::uint64_t round) {
    const auto has_begun = [&] { return round_ >= round; };
    if (comes_soon(has_begun)) return;
    const auto bedtime = std::chrono::steady_clock::now() + std::chrono::microseconds(500);
    while (!comes_soon(has_begun) && std::chrono::steady_clock::now() < bedtime) std::this_thread::yield();
    if (has_begun()) return;
    std::unique_lock<std::mutex> lock(mutex_);
    wake_.wait(lock, has_begun);
  }

  void serve(int number) {
    for (std::uint64_t round = 1;; ++round) {
      await(round);
      if (task_ == nullptr) return;
      if (number < count_) (*task_)(number);
      --busy_;
    }
  }

  Birthplace birthplace_;
  std::vector<std::thread> threads_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::atomic<std::uint64_t> round_{0};
  std::atomic<std::size_t> busy_{0};
  const std::function<void(int)>* task_ = nullptr;
  int count_ = 0;
};

}  // namespace sofie_runtime
