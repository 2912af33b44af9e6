// A Session with states. test_states.py makes the headers, for either target.
#include "hidden.hxx"
#include "history.hxx"
#include "tests/end_to_end/contract/check.hpp"

// NOLINTBEGIN(bugprone-suspicious-include)
#if defined(__CUDACC__)
#include "hidden.cu"
#else
#include "hidden.cpp"
#endif
// NOLINTEND(bugprone-suspicious-include)

namespace {

using History = SOFIE_history::Session;
using Numbers = SOFIE_history::rt::Input<float, 1>;

template <class Session, class = void>
constexpr bool can_run = false;
template <class Session>
constexpr bool can_run<Session, std::void_t<decltype(std::declval<Session>().run(std::declval<Numbers>()))>> = true;

static_assert(can_run<History&> && can_run<History> && !can_run<const History&>);
static_assert(std::is_invocable_v<History&, Numbers> && !std::is_invocable_v<const History&, Numbers>);

/// Twice all the numbers so far.
template <class Session>
Floats feed(Session& session, const Floats& x) {
  return values_of(session.run({x.data(), {x.size()}}).y);
}

}  // namespace

TEST(every_call_moves_the_states_on) {
  SOFIE_hidden::Session session;
  const float x[] = {1, 2, 3, 4, 5};
  CHECK(feed(session, {}).empty());
  CHECK(feed(session, {1}) == Floats{2});
  const auto owned = session({x + 1, {1}});
  CHECK(session.infer(1, x + 2) == std::vector<Floats>{{2, 4, 6}, {-3}});
  Floats y(5), before(1);
  CHECK(session.run_into({x + 3, {1}}, {y.data(), 5}, {before.data(), 1}).y[0] == 4);
  std::size_t length = 0;
  SOFIE_hidden::doInfer(session, 1, x + 4, y.data(), length, before.data());
  CHECK(length == 5 && y == Floats{2, 4, 6, 8, 10} && before[0] == -10);
  CHECK(values_of(owned.y) == Floats{2, 4});
  session.reset();
  CHECK(session.infer(1, x) == std::vector<Floats>{{2}, {0}});
}

TEST(a_copy_has_states_of_its_own) {
  History session, assigned;
  feed(session, {1});
  History copy = session;
  assigned = session;
  CHECK(feed(session, {2}) == Floats{2, 4});
  CHECK(feed(copy, {3}) == Floats{2, 6});
  History moved = std::move(assigned);
  CHECK(feed(moved, {4}) == Floats{2, 8});
  CHECK(feed(session, {}) == Floats{2, 4});
}

TEST(a_rehearsal_leaves_no_state) {
  History session("", 100);
  CHECK(feed(session, {1}) == Floats{2});
}

TEST(a_result_that_does_not_fit_leaves_the_states_alone) {
  History session;
  feed(session, {1});
  float x = 7, y = 0, before = 0;
  CHECK(throws([&] { session.run_into({&x, {1}}, {&y, 1}, {&before, 1}); }, {"'y' has 2 elements"}));
  CHECK(session.infer(1, &x) == std::vector<Floats>{{2, 14}, {-1}});
}

TEST(so_does_running_out_of_memory_at_any_point) {
  const Floats many(100, 1);
  for (std::size_t number = 1;; ++number) {
    History session;
    feed(session, {1});
    failing_allocation = allocations + number;
    const bool has_failed = SOFIE_history::rt::attempt([&] { session.infer(many.size(), many.data()); }) != nullptr;
    failing_allocation = 0;
    CHECK(session.infer(0, nullptr)[1][0] == (has_failed ? -1 : -101));
    CHECK(feed(session, {}).size() == (has_failed ? 1 : 101));
    if (!has_failed) return CHECK(number > 2);
  }
}

TEST(a_growing_state_seldom_allocates) {
  History session;
  const float x = 1;
  const auto allocations_of = [&](int calls) {
    const std::size_t before = allocations;
    for (int i = 0; i < calls; ++i) session.run({&x, {1}});
    return allocations - before;
  };
  CHECK(allocations_of(2000) < 60);
  CHECK(session.memory_bytes() > 2 * 2000 * sizeof x);
  session.reset();
  CHECK(allocations_of(2000) == 0);
}

#if defined(__CUDACC__)
TEST(on_a_stream_the_states_move_on_but_are_not_captured) {
  History session;
  feed(session, {1});
  cudaStream_t stream = nullptr;
  float* x = nullptr;
  CHECK(cudaStreamCreate(&stream) == cudaSuccess && cudaMalloc(&x, sizeof *x) == cudaSuccess);
  CHECK(cudaMemsetAsync(x, 0, sizeof *x, stream) == cudaSuccess);
  session.run_device(stream, {x, {1}});
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal) == cudaSuccess);
  CHECK(throws([&] { session.run_device(stream, {x, {1}}); }, {"cannot capture"}));
  cudaGraph_t graph = nullptr;
  CHECK(cudaStreamEndCapture(stream, &graph) == cudaSuccess);
  CHECK(feed(session, {3}) == Floats{2, 0, 6});
}
#endif
