#include "runtime_templates/session/arena.hpp"

#include <algorithm>
#include <random>

#include "tests/support/catch.hpp"

using namespace sofie_runtime;

TEST_CASE("tensors keep their contents while alive, and share memory otherwise") {
  std::mt19937 random(GENERATE(1, 2, 3));
  constexpr int count = 60;
  std::vector<Lifetime> lifetimes;
  for (int i = 0; i < count; ++i)
    lifetimes.push_back({i, i + 1 + static_cast<int>(random() % 8 == 0 ? 12 : random() % 2)});
  std::vector<Index> sizes(count), alive(2 * count);
  for (Index& size : sizes) size = 16 * static_cast<Index>(1 + random() % 50);

  Arena arena(lifetimes.data(), count);
  for (const Index scale : {1, 3, 2, 3}) {
    std::vector<int*> data(count);
    for (int step = 0; step < count; ++step) {
      std::fill_n(data[step] = arena.take<int>(step, scale * sizes[step]), scale * sizes[step], step);
      for (int i = 0; i <= step; ++i)
        if (lifetimes[i].last >= step) REQUIRE(std::count(data[i], data[i] + scale * sizes[i], i) == scale * sizes[i]);
    }
    arena.settle();
  }
  for (int i = 0; i < count; ++i)
    for (int step = i; step <= lifetimes[i].last; ++step) alive[step] += 3 * bytes_of<int>(sizes[i]);
  CHECK(static_cast<double>(arena.size()) <= 1.25 * static_cast<double>(*std::max_element(alive.begin(), alive.end())));
}
