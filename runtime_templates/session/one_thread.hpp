// Runs every step on the caller's thread. threads.hpp has the same interface.
#pragma once

#include "runtime_templates/session/row_blocks.hpp"

namespace sofie_runtime {

class OneThread {
 public:
  OneThread(const Lifetime* lifetimes, int count) : worker_(lifetimes, count) {}

  static int count() { return 1; }
  Worker& first() { return worker_; }

  template <class Task>
  void share_out(Index rows, const Blocking& /*blocking*/, const Task& task) {
    task(worker_, Range{0, rows});
  }

  template <class Body>
  void for_row_blocks(Index rows, const Blocking& blocking, const Body& body) {
    sofie_runtime::for_row_blocks(worker_, {0, rows}, rows, blocking, body);
  }

  static void expect(Index /*rows*/, const Blocking& /*blocking*/) {}
  void settle() { worker_.blocks.settle(); }
  std::size_t size() const { return worker_.size(); }

 private:
  Worker worker_;
};

}  // namespace sofie_runtime
