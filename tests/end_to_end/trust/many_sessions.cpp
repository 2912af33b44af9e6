// Makes, runs, copies and destroys Sessions on several threads at once, for the thread sanitizer to watch.
#include <atomic>
#include <thread>
#include <vector>

#include "embedded.hxx"
#include "from_file.hxx"

namespace {

constexpr std::size_t rows = 120;
std::atomic<int> differences;

template <class Session>
void use_sessions(const std::vector<float>& x) {
  Session session;
  const auto alone = session.infer(rows, x.data());
  Session copy = session;
  copy.set_threads(3);
  for (int round = 0; round < 2; ++round) differences += copy.infer(rows, x.data()) != alone;
}

}  // namespace

int main() {
  const std::vector<float> x(rows * 67, 0.3F);
  std::vector<std::thread> threads;
  for (int i = 0; i < 8; ++i)
    threads.emplace_back(i % 2 == 0 ? use_sessions<SOFIE_embedded::Session> : use_sessions<SOFIE_from_file::Session>,
                         x);
  for (std::thread& thread : threads) thread.join();
  return differences;
}
