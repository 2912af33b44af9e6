// What --threads adds. test_threads.py has the models.
#include <dirent.h>

#include <chrono>
#include <ctime>
#include <functional>
#include <thread>

#include "dense.hxx"
#include "images.hxx"
#include "mixed.hxx"
#include "narrow.hxx"
#include "rows.hxx"
#include "tests/end_to_end/contract/check.hpp"

namespace {

int thread_count() {
  DIR* const tasks = opendir("/proc/self/task");
  int count = 0;
  while (const dirent* entry = readdir(tasks)) count += entry->d_name[0] != '.';
  closedir(tasks);
  return count;
}

void append(Floats& all, const Floats& more) { all.insert(all.end(), more.begin(), more.end()); }

/// Large enough to be worth sharing out.
Floats results_of(SOFIE_dense::Session& session, int rows = 1001) {
  const Floats x = some_floats(rows * 67);
  const auto [p, energy] = session.run({x.data(), {rows, 67}});
  Floats all = values_of(p);
  append(all, values_of(energy));
  return all;
}

Floats results_of(SOFIE_mixed::Session& session) {
  const Floats image = some_floats(3 * 3 * 38 * 42);
  Longs edges(2000);
  for (std::size_t i = 0; i < edges.size(); ++i) edges[i] = static_cast<std::int64_t>(i * 31 % (19 * 21));
  const auto [summary, nearest, state] = session.run({image.data(), {3, 3, 38, 42}}, {edges.data(), {edges.size()}});
  Floats all = values_of(summary);
  append(all, values_of(nearest));
  append(all, values_of(state));
  return all;
}

Floats results_of(SOFIE_images::Session& session) {
  const Floats image = some_floats(2 * 4 * 45 * 37), small = some_floats(70 * 192 * 9);
  Floats all;
  for (const int count : {1, 3, 70}) {
    const auto [y, z] = session.run({image.data(), {2, 4, 45, 37}}, {small.data(), {count, 192, 3, 3}});
    append(all, values_of(y));
    append(all, values_of(z));
  }
  return all;
}

template <class Session>
void check_any_count_gives_the_same_bits() {
  Session session;
  const Floats alone = results_of(session);
  for (const int count : {2, 3, 7, 1}) {
    session.set_threads(count);
    CHECK(same_bits(results_of(session).data(), alone.data(), alone.size()));
  }
}

template <class Session>
void check_the_callers_pool_gives_the_same_bits() {
  Session session;
  const Floats alone = results_of(session);
  int shared_steps = 0;
  session.set_parallel_for(3, [&](int count, const std::function<void(int)>& task) {
    shared_steps += count > 1;
    while (count > 0) task(--count);
  });
  CHECK(same_bits(results_of(session).data(), alone.data(), alone.size()));
  CHECK(shared_steps > 0 && thread_count() == 1);

  session.set_parallel_for(4, [](int count, const std::function<void(int)>& task) {
    std::vector<std::thread> threads;
    for (int i = 0; i < count; ++i) threads.emplace_back(task, i);
    for (std::thread& thread : threads) thread.join();
  });
  CHECK(same_bits(results_of(session).data(), alone.data(), alone.size()));
}

template <class Session>
void check_less_padding_allocates_nothing(int columns) {
  constexpr int rows = 300;
  const Floats real = some_floats(rows * columns), padding(real.size());
  for (const int count : {1, 3}) {
    Session session;
    session.set_threads(count);
    session.run({padding.data(), {rows, columns}});
    const std::size_t warm = allocations;
    session.run({real.data(), {rows, columns}});
    CHECK(allocations == warm);
  }
}

}  // namespace

TEST(dense_layers_give_the_same_bits_for_any_count) { check_any_count_gives_the_same_bits<SOFIE_dense::Session>(); }
TEST(other_steps_give_the_same_bits_for_any_count) { check_any_count_gives_the_same_bits<SOFIE_mixed::Session>(); }
TEST(bands_and_columns_give_the_same_bits_for_any_count) {
  check_any_count_gives_the_same_bits<SOFIE_images::Session>();
}
TEST(dense_layers_run_in_the_callers_pool) { check_the_callers_pool_gives_the_same_bits<SOFIE_dense::Session>(); }
TEST(other_steps_run_in_the_callers_pool) { check_the_callers_pool_gives_the_same_bits<SOFIE_mixed::Session>(); }

TEST(threads_start_only_on_request_and_sleep_when_idle) {
  SOFIE_dense::Session session;
  results_of(session);
  CHECK(thread_count() == 1);
  session.set_threads(3);
  results_of(session);
  CHECK(thread_count() == 3);

  constexpr std::chrono::milliseconds pause(200);
  std::this_thread::sleep_for(pause);
  const std::clock_t before = std::clock();
  std::this_thread::sleep_for(pause);
  CHECK(std::clock() - before < CLOCKS_PER_SEC / 50);
}

TEST(helpers_are_ready_after_a_call_on_padding) { check_less_padding_allocates_nothing<SOFIE_dense::Session>(67); }
TEST(kernels_are_ready_after_a_call_on_padding) { check_less_padding_allocates_nothing<SOFIE_narrow::Session>(256); }

TEST(small_steps_stay_on_one_thread) {
  SOFIE_rows::Session session;
  bool shared = false;
  session.set_parallel_for(4, [&](int count, const std::function<void(int)>& task) {
    shared = true;
    while (count > 0) task(--count);
  });
  const Floats x = some_floats(64);
  const std::int64_t first = 0;
  session.run({x.data(), {1, 64}}, {&first, {1}});
  CHECK(!shared);
}

TEST(a_copy_runs_beside_its_original) {
  SOFIE_dense::Session session;
  session.set_threads(2);
  const Floats expected = results_of(session);
  SOFIE_dense::Session copy = session;
  std::thread beside([&] {
    for (int i = 0; i < 5; ++i) CHECK(results_of(copy) == expected);
  });
  for (int i = 0; i < 5; ++i) CHECK(results_of(session) == expected);
  beside.join();
}

TEST(an_error_in_a_shared_step_reaches_the_caller) {
  SOFIE_rows::Session session;
  session.set_threads(3);
  const Floats x = some_floats(10 * 64);
  Longs indices(20000, 9);
  indices.back() = 10;
  CHECK(throws([&] { session.run({x.data(), {10, 64}}, {indices.data(), {indices.size()}}); }, {"'pick'"}));
  indices.back() = 0;
  session.run({x.data(), {10, 64}}, {indices.data(), {indices.size()}});

  const std::size_t warm = allocations;
  session.run({x.data(), {10, 64}}, {indices.data(), {indices.size()}});
  CHECK(allocations == warm);
}
