#include "runtime_templates/session/saturating.hpp"

#include "tests/support/catch.hpp"

using sofie_runtime::Index;
using sofie_runtime::Saturating;

TEST_CASE("saturating arithmetic is exact until it overflows") {
  constexpr Index most = Saturating::most, least = Saturating::least;
  const std::vector<Index> values{
      0,          1,        -1,           2,         -2,       3,    Index{1} << 32, 3037000499,
      3037000500, most / 2, most / 2 + 1, least / 2, most - 1, most, least + 1,      least};
  for (const Index a : values)
    for (const Index b : values) {
      INFO(a << " and " << b);
      Index exact = 0;
      CHECK((Saturating(a) + b).value == (__builtin_add_overflow(a, b, &exact) ? (b < 0 ? least : most) : exact));
      CHECK((Saturating(a) - b).value == (__builtin_sub_overflow(a, b, &exact) ? (b > 0 ? least : most) : exact));
      CHECK((Saturating(a) * b).value ==
            (__builtin_mul_overflow(a, b, &exact) ? ((a < 0) != (b < 0) ? least : most) : exact));
    }
}
