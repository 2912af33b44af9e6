#include "runtime_templates/session/placement.hpp"

#include <algorithm>
#include <random>

#include "tests/support/catch.hpp"

namespace rt = sofie_runtime;

TEST_CASE("placement: tensors that are alive together never meet") {
  std::mt19937 random(GENERATE(range(0, 20)));
  std::vector<rt::Lifetime> lifetimes;
  std::vector<rt::Index> sizes;
  for (int step = 0; lifetimes.size() < 200; step += static_cast<int>(random() % 3)) {
    lifetimes.push_back({step, step + static_cast<int>(random() % (random() % 8 == 0 ? 100 : 4))});
    sizes.push_back(static_cast<rt::Index>(1 + random() % 50));
  }
  rt::Placement placement(lifetimes.data(), sizes.data(), 200);
  int clashes = 0;
  for (int a = 0; a < 200; ++a) {
    const rt::Index start = placement.offset(a), end = start + sizes[a];
    clashes += start < 0 || end > placement.total();
    for (int b = a + 1; b < 200 && lifetimes[b].first <= lifetimes[a].last; ++b)
      clashes += start < placement.offset(b) + sizes[b] && placement.offset(b) < end;
  }
  CHECK(clashes == 0);
}

// In quadratic time this would take an hour.
TEST_CASE("placement: a chain of a million tensors, beside one that lives throughout, needs room for three") {
  constexpr int count = 1000000;
  std::vector<rt::Lifetime> lifetimes{{0, count}};
  for (int step = 1; step < count; ++step) lifetimes.push_back({step, step + 1});
  CHECK(rt::Placement(lifetimes.data(), std::vector<rt::Index>(count, 64).data(), count).total() == 3 * 64);
}
