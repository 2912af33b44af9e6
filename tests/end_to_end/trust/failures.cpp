// What a Session does when sizes overflow or memory runs out. test_failures.py has the models.
#include "expanded.hxx"
#include "outer.hxx"
#include "reshaped.hxx"
#include "stages.hxx"
#include "tests/end_to_end/contract/check.hpp"

namespace {

constexpr std::int64_t huge = std::int64_t{1} << 32, most = std::numeric_limits<std::int64_t>::max();
const Floats six{1, 2, 3, 4, 5, 6};

}  // namespace

TEST(a_shape_from_data_cannot_overflow) {
  SOFIE_expanded::Session session;
  const auto run = [&](const Longs& shape) { return session.run({six.data(), {1}}, {shape.data(), {3}}).y.size(); };
  for (const Longs& shape : {Longs{huge, huge, 1}, {huge, huge, huge}, {most, most, 1}, {-1, -1, 1}, {-most - 1, 1, 2}})
    CHECK(throws([&] { run(shape); }, {}));
  CHECK(run({2, 3, 4}) == 24);
}

TEST(a_product_that_wraps_around_is_not_the_size) {
  SOFIE_reshaped::Session session;
  const auto run = [&](int size, const Longs& shape) {
    return values_of(session.run({six.data(), {size}}, {shape.data(), {2}}).y);
  };
  CHECK(throws([&] { run(0, {huge, huge}); }, {"'fold'"}));
  CHECK(throws([&] { run(4, {4, (std::int64_t{1} << 62) + 1}); }, {"'fold'"}));
  CHECK(run(6, {2, 3}) == Floats{1, 4, 2, 5, 3, 6});
}

TEST(input_extents_cannot_overflow_together) {
  SOFIE_outer::Session session;
  const Floats x(1 << 16, 1);
  CHECK(throws([&] { session.run({x.data(), {x.size()}}); }, {"elements"}));
  CHECK(session.run({x.data(), {2}}).y.size() == 16);
}

TEST(any_allocation_may_fail) {
  const Floats x = some_floats(300 * 8), expected = SOFIE_stages::Session().infer(300, x.data());
  for (std::size_t allowed = 0;; ++allowed) {
    SOFIE_stages::Session session;
    failing_allocation = allocations + allowed + 1;
    try {
      session.run({x.data(), {300, 8}});
      failing_allocation = 0;
      CHECK(allowed > 3);
      return;
    } catch (const std::exception&) {
      CHECK(session.infer(300, x.data()) == expected);
    }
  }
}

TEST(a_run_that_was_too_large_is_forgotten) {
  const Floats x = some_floats(3000 * 8);
  SOFIE_stages::Session session;
  largest_allocation = 3000 * 8 * sizeof(float) + 1000;  // Any one tensor, but not the block for all of them.
  CHECK(throws([&] { session.run({x.data(), {3000, 8}}); }, {"not enough memory"}));
  CHECK(session.run({x.data(), {2, 8}}).y.size() == 16);
}
