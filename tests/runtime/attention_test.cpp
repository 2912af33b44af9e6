#include "runtime_templates/attention/attention.hpp"

#include <cmath>
#include <vector>

#include "tests/support/catch.hpp"

namespace rt = sofie_runtime;

namespace {

/// A window of the 20 latest keys. It counts the real products, which are far below any bound on them.
struct CountingWindow {
  rt::Index* products;

  template <class V>
  SOFIE_INLINE V apply(const V& product, const V& key, const V& query) const {
    if (std::abs(product.first()) < 0.5F) *products += V::lanes;
    return select(both(key <= query, query < key + V(20.0F)), product, V(-1e9F));
  }
};

}  // namespace

TEST_CASE("attention skips the keys outside a window") {
  constexpr rt::Index n = 960;
  std::vector<float> positions(n), small(n), skipping(n), plain(n);
  for (rt::Index i = 0; i < n; ++i) {
    positions[i] = static_cast<float>(i);
    small[i] = 0.3F * std::sin(positions[i]);
  }
  const rt::Grid<const float> x{small.data(), 1, 1};
  const rt::OfKeys<float> keys{{positions.data(), 0, 1}};
  const rt::OfQueries<float> queries{{positions.data(), 1, 0}};
  rt::Worker worker;
  rt::Index few = 0, all = 0;
  rt::attention<CountingWindow, true>(worker, {n, 1, n, 1}, {skipping.data(), 1}, x, x, x, {}, {&few}, keys, queries);
  rt::attention<CountingWindow, false>(worker, {n, 1, n, 1}, {plain.data(), 1}, x, x, x, {}, {&all}, keys, queries);
  CHECK(all == n * n);
  CHECK(few <= n * (20 + rt::attention_detail::most_queries));
  CHECK(skipping == plain);
}
