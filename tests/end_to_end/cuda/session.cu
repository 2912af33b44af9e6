// The CUDA Session, as a framework would use it. test_session.py makes the headers, and lists the tests.
#include <thread>

#include "lookup.hxx"
#include "lookup_file.hxx"
#include "noise.hxx"
#include "positives.hxx"
#include "tests/end_to_end/contract/check.hpp"

#define SUCCEEDS(call) CHECK((call) == cudaSuccess)

namespace {

template <class T>
T* on_device(const std::vector<T>& values) {
  T* data = nullptr;
  SUCCEEDS(cudaMalloc(&data, values.size() * sizeof(T)));
  SUCCEEDS(cudaMemcpy(data, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
  SUCCEEDS(cudaDeviceSynchronize());
  return data;
}

template <class Result>
Floats on_host(const Result& result) {
  Floats values(result.size());
  SUCCEEDS(cudaMemcpy(values.data(), result.data(), values.size() * sizeof(float), cudaMemcpyDeviceToHost));
  return values;
}

cudaStream_t new_stream() {
  cudaStream_t stream = nullptr;
  SUCCEEDS(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

/// A capture fails if anything allocates or waits.
template <class Work>
cudaGraphExec_t captured(cudaStream_t stream, const Work& work) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  SUCCEEDS(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  work();
  SUCCEEDS(cudaStreamEndCapture(stream, &graph));
  SUCCEEDS(cudaGraphInstantiate(&executable, graph));
  return executable;
}

const Floats x = some_floats(3 * 4);
const Longs indices{2, 0, -1};

Floats expected(const Longs& rows = indices) {
  return values_of(SOFIE_lookup::Session().run({x.data(), {3, 4}}, {rows.data(), {rows.size()}}).y);
}

}  // namespace

TEST(a_captured_run_follows_its_inputs) {
  SOFIE_lookup::Session session;
  const cudaStream_t stream = new_stream();
  const float* const table = on_device(x);
  std::int64_t* const rows = on_device(indices);
  const auto run = [&](int count) { return session.run_device(stream, {table, {3, 4}}, {rows, {count}}).y; };
  auto y = run(3);
  session.synchronize(stream);
  CHECK(on_host(y) == expected());

  const cudaGraphExec_t graph = captured(stream, [&] { y = run(2); });
  for (const Longs& others : {Longs{1, 1}, Longs{0, 2}}) {
    SUCCEEDS(cudaMemcpyAsync(rows, others.data(), 2 * sizeof *rows, cudaMemcpyHostToDevice, stream));
    SUCCEEDS(cudaGraphLaunch(graph, stream));
    session.synchronize(stream);
    CHECK(on_host(y) == expected(others));
  }
}

TEST(threads_share_a_const_session) {
  const SOFIE_lookup::Session model;
  const auto work = [&](const Longs& rows) {
    const Floats wanted = expected(rows);
    for (int turn = 0; turn < 20; ++turn) {
      Floats y(wanted.size());
      model.run_into({x.data(), {3, 4}}, {rows.data(), {rows.size()}}, {y.data(), y.size()});
      CHECK(y == wanted && values_of(model({x.data(), {3, 4}}, {rows.data(), {rows.size()}}).y) == wanted);
    }
  };
  std::thread other(work, Longs{1, 1});
  work(indices);
  other.join();
}

TEST(the_constructor_is_a_warm_up) {
  SOFIE_lookup::Session session("", 3, 3);
  const cudaStream_t stream = new_stream();
  const float* const table = on_device(x);
  const std::int64_t* const rows = on_device(indices);
  captured(stream, [&] { session.run_device(stream, {table, {3, 4}}, {rows, {3}}); });
}

TEST(a_result_may_be_the_next_input) {
  SOFIE_lookup::Session host, device;
  const cudaStream_t stream = new_stream();
  const std::int64_t* const rows = on_device(indices);
  auto wanted = host.run({x.data(), {3, 4}}, {indices.data(), {3}}).y;
  auto state = device.run_device(stream, {on_device(x), {3, 4}}, {rows, {3}}).y;
  for (int turn = 0; turn < 3; ++turn) {
    wanted = host.run(wanted, {indices.data(), {3}}).y;
    state = device.run_device(stream, state, {rows, {3}}).y;
  }
  device.synchronize(stream);
  CHECK(on_host(state) == values_of(wanted));
}

TEST(a_bad_index_is_reported_once) {
  SOFIE_lookup::Session session;
  const cudaStream_t stream = new_stream();
  session.run_device(stream, {on_device(x), {3, 4}}, {on_device(Longs{0, -1000000}), {2}});
  CHECK(throws([&] { session.synchronize(stream); }, {"Gather", "-1000000", "3 elements"}));
  session.synchronize(stream);
  CHECK(session.infer(3, x.data(), 3, indices.data()) == expected());
}

TEST(a_host_run_waits_for_a_device_run) {
  SOFIE_lookup::Session session("", 3, 3);
  session.run_device(new_stream(), {on_device(x), {3, 4}}, {on_device(Longs{7}), {1}});
  CHECK(throws([&] { session.infer(3, x.data(), 3, indices.data()); }, {"index 7"}));
}

TEST(copies_and_weight_files_give_the_same_results) {
  SOFIE_lookup_file::Session first;
  CHECK(first.infer(3, x.data(), 3, indices.data()) == expected());
  SOFIE_lookup_file::Session copy = first, moved = std::move(first);
  Floats y(3 * 4);
  doInfer(copy, 3, x.data(), 3, indices.data(), y.data());
  CHECK(y == expected());
  CHECK(moved.infer(3, x.data(), 3, indices.data()) == expected());
}

TEST(a_size_is_read_back) {
  SOFIE_positives::Session session;
  const cudaStream_t stream = new_stream();
  const auto y = session.run_device(stream, {on_device(Floats{1, -2, 3}), {3}}).y;
  session.synchronize(stream);
  CHECK(on_host(y) == Floats{1, 3});
}

TEST(each_replay_draws_new_numbers) {
  SOFIE_noise::Session session, twin;
  const cudaStream_t stream = new_stream();
  auto y = session.run_device(stream).y;
  twin.run();
  const cudaGraphExec_t graph = captured(stream, [&] { y = session.run_device(stream).y; });
  for (int turn = 0; turn < 2; ++turn) {
    SUCCEEDS(cudaGraphLaunch(graph, stream));
    session.synchronize(stream);
    CHECK(on_host(y) == twin.infer());
  }
  session.seed(0);
  CHECK(session.infer() == SOFIE_noise::Session().infer());
}

TEST(without_a_gpu_the_constructor_says_so) {
  CHECK(throws([] { SOFIE_lookup::Session(); }, {"could not find a GPU"}));
  CHECK(throws([] { SOFIE_lookup_file::Session(); }, {"could not find a GPU"}));
}

#if !defined(__NVCC__)

using cuda_on_cpu::counts;

TEST(a_warm_run_launches_and_waits_as_little_as_it_can) {
  SOFIE_lookup::Session session("", 3, 3);
  const auto before = counts();
  session.run({x.data(), {3, 4}}, {indices.data(), {3}});
  session.run({x.data(), {0, 4}}, {indices.data(), {0}});
  CHECK(counts().allocations == before.allocations);
  CHECK(counts().synchronisations == before.synchronisations + 2);
  // Both layers together, the check of the indices and the gather; and nothing for the empty tensors.
  CHECK(counts().launches == before.launches + 3);
}

template <class Session>
void check_weights_per_device() {
  SUCCEEDS(cudaSetDevice(0));
  Session first;
  const long before = counts().allocations;
  const Session second;
  CHECK(counts().allocations == before);

  SUCCEEDS(cudaSetDevice(1));
  Session other;
  CHECK(counts().allocations > before);
  CHECK(other.infer(3, x.data(), 3, indices.data()) == expected());
  CHECK(throws([&] { first.infer(3, x.data(), 3, indices.data()); }, {"made for GPU 0", "is 1"}));
}

TEST(weights_are_uploaded_once_per_device) {
  check_weights_per_device<SOFIE_lookup::Session>();
  check_weights_per_device<SOFIE_lookup_file::Session>();
}

#endif
