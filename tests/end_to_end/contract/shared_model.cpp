// One const Session for all threads. test_shared_model.py has the models.
#include <algorithm>
#include <functional>
#include <set>
#include <thread>

#include "dense.hxx"
#include "noise.hxx"
#include "square.hxx"
#include "tests/end_to_end/contract/check.hpp"

namespace {

constexpr int thread_count = 4, turns = 40;

template <class Work>
void on_all_threads(const Work& work) {
  std::vector<std::thread> threads;
  threads.reserve(thread_count);
  for (int i = 0; i < thread_count; ++i) threads.emplace_back(work, i);
  for (std::thread& thread : threads) thread.join();
}

/// Each thread and turn takes other rows of it, and another number of them.
struct Sample {
  const Floats x = some_floats(600 * 67);
  const Floats p = values_of(SOFIE_dense::Session().run({x.data(), {600, 67}}).p);

  /// `call(rows, x)` gives the probabilities.
  template <class Call>
  void check_from_all_threads(const Call& call) const {
    on_all_threads([&](int thread) {
      for (int turn = 0; turn < turns; ++turn) {
        const int first = 7 * thread + turn, rows = 1 + (thread + 3 * turn) % 9;
        CHECK(same_bits(call(rows, &x[first * 67]).data(), &p[first * 13], rows * 13));
      }
    });
  }
};

}  // namespace

TEST(every_const_call_is_safe) {
  const Sample sample;
  const SOFIE_dense::Session model;
  sample.check_from_all_threads([&](int rows, const float* x) { return model({x, {rows, 67}}).p; });
  sample.check_from_all_threads([&](int rows, const float* x) {
    Floats p(rows * 13), energy(rows);
    model.run_into({x, {rows, 67}}, {p.data(), p.size()}, {energy.data(), energy.size()});
    return p;
  });
  sample.check_from_all_threads([&](int rows, const float* x) {
    Floats p(rows * 13), energy(rows);
    SOFIE_dense::doInfer(model, rows, x, p.data(), energy.data());
    CHECK(model.memory_bytes() > 0 && !model.profile_report().empty());
    return p;
  });
  CHECK(model.profile_report().find("over " + std::to_string(3 * thread_count * turns) + " runs") != std::string::npos);
}

TEST(a_session_can_be_copied_while_it_runs) {
  const Sample sample;
  const SOFIE_dense::Session model;
  sample.check_from_all_threads([&](int rows, const float* x) {
    return rows % 2 == 0 ? model({x, {rows, 67}}).p : SOFIE_dense::Session(model).run({x, {rows, 67}}).p;
  });
}

TEST(derivatives_are_safe) {
  const SOFIE_square::Session model;
  on_all_threads([&](int thread) {
    for (int turn = 0; turn < turns; ++turn) {
      const Floats x(1 + turn, static_cast<float>(thread)), ones(x.size(), 1);
      const auto [gradient] = model.pullback({x.data(), {x.size()}}, {ones.data(), {x.size()}});
      CHECK(values_of(gradient) == Floats(x.size(), static_cast<float>(2 * thread)));
    }
  });
}

TEST(threads_draw_each_random_number_once) {
  SOFIE_noise::Session alone, model;
  const float zero = 0;
  std::multiset<float> expected;
  alone.seed(5);
  model.seed(5);
  for (int i = 0; i < thread_count * turns; ++i) expected.insert(alone.run({&zero, {1}}).y[0]);
  Floats drawn(expected.size());
  on_all_threads([&](int thread) {
    for (int turn = 0; turn < turns; ++turn) model.run_into({&zero, {1}}, {&drawn[thread * turns + turn], 1});
  });
  CHECK(std::multiset<float>(drawn.begin(), drawn.end()) == expected);
}

TEST(threads_that_come_and_go_reuse_memory) {
  const Sample sample;
  const SOFIE_dense::Session model;
  const auto call_from_a_new_thread = [&] { std::thread([&] { model({sample.x.data(), {9, 67}}); }).join(); };
  call_from_a_new_thread();
  const std::size_t of_one = model.memory_bytes();
  for (int i = 0; i < 50; ++i) call_from_a_new_thread();
  CHECK(of_one > 0 && model.memory_bytes() <= 5 * of_one);
}

TEST(each_caller_has_helper_threads) {
  const Sample sample;
  SOFIE_dense::Session model;
  model.set_threads(2);
  on_all_threads([&](int /*thread*/) { CHECK(values_of(model({sample.x.data(), {600, 67}}).p) == sample.p); });
}

/// As TBB does when it takes up another event while it waits.
TEST(a_thread_may_enter_again) {
  const Sample sample;
  SOFIE_dense::Session model;
  model({sample.x.data(), {600, 67}});
  int inner_calls = 0;
  model.set_parallel_for(2, [&](int count, const std::function<void(int)>& task) {
    while (count > 0) {
      task(--count);
      CHECK(same_bits(model({&sample.x[67], {1, 67}}).p.data(), &sample.p[13], 13));
      ++inner_calls;
    }
  });
  CHECK(values_of(model({sample.x.data(), {600, 67}}).p) == sample.p && inner_calls > 0);
}
