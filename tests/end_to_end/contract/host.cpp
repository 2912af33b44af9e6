// What a Session must put up with in its host's process. test_host.py has the models.
#include <sys/wait.h>
#include <unistd.h>

#include <cfenv>
#include <memory>
#include <thread>

#include "dense.hxx"
#include "steps.hxx"
#include "tests/end_to_end/contract/check.hpp"

namespace {

constexpr int trapped = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW;
constexpr int other_modes[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};

// Enough to be shared among threads.
constexpr int rows = 100;
const Floats x = some_floats(rows * 67);

Floats by_run(SOFIE_dense::Session& session) { return values_of(session.run({x.data(), {rows, 67}}).p); }
Floats by_const_call(const SOFIE_dense::Session& session) { return values_of(session({x.data(), {rows, 67}}).p); }

template <class Work>
bool ends_well_in_a_child(const Work& work) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    work();
    std::_Exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

}  // namespace

TEST(any_rounding_mode_gives_the_same_results_and_stays_set) {
  SOFIE_steps::Session session;
  const float inputs[] = {0.1F, 2.9F, -1.5F, 3};
  for (const int mode : other_modes) {
    std::fesetround(mode);
    const auto [y, z] = session.run({inputs, {4}});
    CHECK(std::fegetround() == mode);
    CHECK(values_of(y) == Floats{0, 3, -2, 3} && z[3] == 0x1.555556p-2F && z[2] == -0x1.555556p-1F);
  }
}

TEST(the_rounding_mode_survives_an_error_and_the_models_flags_stay) {
  SOFIE_steps::Session session;
  const float zero = 0;
  std::fesetround(FE_UPWARD);
  CHECK(throws([&] { session.run({&zero, {-1}}); }, {}) && std::fegetround() == FE_UPWARD);
  std::feclearexcept(trapped);
  session.run({&zero, {1}});
  CHECK(std::fetestexcept(trapped) == FE_DIVBYZERO);
}

TEST(loading_and_the_callers_threads_ignore_the_rounding_mode) {
  Floats expected;
  {
    SOFIE_dense::Session alone;
    expected = by_run(alone);
  }
  std::fesetround(FE_DOWNWARD);
  SOFIE_dense::Session session;
  int shared_steps = 0;
  session.set_parallel_for(2, [&](int count, const std::function<void(int)>& task) {
    ++shared_steps;
    std::thread([&] {
      std::fesetround(FE_UPWARD);
      for (int i = 0; i < count; ++i) task(i);
      CHECK(std::fegetround() == FE_UPWARD);
    }).join();
  });
  CHECK(by_run(session) == expected && shared_steps > 0);
}

TEST(taking_memory_ahead_raises_no_flag) {
  std::feclearexcept(trapped);
  feenableexcept(trapped);
  const SOFIE_steps::Session session("", 5);  // Runs on zeros.
  CHECK(std::fetestexcept(trapped) == 0);
  CHECK(fegetexcept() == trapped || fegetexcept() == 0);  // Most Arm processors cannot trap.
}

TEST(a_forked_child_can_do_all_that_its_parent_can) {
  auto session = std::make_unique<SOFIE_dense::Session>();
  session->set_threads(3);
  const Floats expected = by_run(*session);
  by_const_call(*session);
  std::thread([&] { by_const_call(*session); }).join();

  const auto runs = [&] { CHECK(by_run(*session) == expected && by_const_call(*session) == expected); };
  CHECK(ends_well_in_a_child(runs));
  CHECK(ends_well_in_a_child([&] { std::thread(runs).join(); }));
  CHECK(ends_well_in_a_child([&] { session.reset(); }));
  CHECK(ends_well_in_a_child([&] {
    session->set_threads(2);
    runs();
    CHECK(ends_well_in_a_child(runs));
  }));
  runs();
}

TEST(a_child_may_be_forked_while_another_thread_is_in_a_call) {
  auto session = std::make_unique<SOFIE_dense::Session>();
  session->set_threads(2);
  const Floats expected = by_const_call(*session);
  std::atomic<bool> is_done{false};
  std::thread busy([&] {
    while (!is_done) by_const_call(*session);
  });
  for (int i = 0; i < 3; ++i)
    CHECK(ends_well_in_a_child([&] {
      std::thread([&] { CHECK(by_const_call(*session) == expected); }).join();
      session.reset();
    }));
  is_done = true;
  busy.join();
}
