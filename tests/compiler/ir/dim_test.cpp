#include "compiler/ir/dim.hpp"

#include <cmath>
#include <random>

#include "tests/support/catch.hpp"

using namespace sofie;

TEST_CASE("equal sizes have one form") {
  const Dim n = Dim::symbol("n"), m = Dim::symbol("m");
  CHECK((n + 1) * (m + 2) == n * m + 2 * n + m + 2);
  CHECK(floor_div(6 * n * m, 3 * n) == 2 * m);
  CHECK(floor_div(floor_div(n - 1, 2) + 1, 2) == floor_div(n + 1, 4));
  CHECK(min(n, max_extent) == n);
  CHECK(min(min(n, 16), n) == min(n, 16));
  CHECK(broadcast(broadcast(n, m), n) == broadcast(m, n));
  CHECK(n != Dim::symbol("n"));
}

TEST_CASE("a size that overflows is an error") {
  CHECK_THROWS_WITH(Dim(Bounds().high) * 2, ContainsSubstring("overflows"));
}

TEST_CASE("simplifying keeps the value of a random expression, and its bounds hold") {
  std::mt19937 random(1);
  const auto below = [&](int limit) { return static_cast<std::int64_t>(random() % limit); };
  const Dim n = Dim::symbol("n"), m = Dim::symbol("m");
  for (int trial = 0; trial < 500; ++trial) {
    const std::int64_t n_value = below(7), m_value = below(40), constant = below(9) - 3;
    std::vector<std::pair<Dim, std::int64_t>> known{{n, n_value}, {m, m_value}, {constant, constant}};
    for (int step = 0; step < 6; ++step) {
      const auto [a, x] = known[below(static_cast<int>(known.size()))];
      const auto [b, y] = known[below(static_cast<int>(known.size()))];
      const std::int64_t divisor = below(4) + 2;
      const std::pair<Dim, std::int64_t> choices[] = {
          {a + b, x + y},
          {a - b, x - y},
          {a * divisor, x * divisor},
          {a * n, x * n_value},
          {min(a, b), std::min(x, y)},
          {max(a, b), std::max(x, y)},
          {less(a, b), x < y},
          {equal(a, b), x == y},
          {floor_div(a, divisor), std::floor(static_cast<double>(x) / static_cast<double>(divisor))}};
      const auto [dim, value] = known.emplace_back(choices[below(std::size(choices))]);
      INFO(to_string(dim));
      REQUIRE(dim.substitute([&](const Dim& symbol) { return symbol == n ? n_value : m_value; }).constant() == value);
      REQUIRE((dim.bounds().low <= value && value <= dim.bounds().high));
    }
  }
}
