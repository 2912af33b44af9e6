#include "runtime_templates/attention/few_queries.hpp"

#include <cfenv>
#include <cmath>
#include <cstring>
#include <limits>
#include <vector>

#include "tests/support/catch.hpp"

namespace rt = sofie_runtime;

namespace {

struct PlusMask {
  template <class V>
  SOFIE_INLINE V apply(const V& product, const V& mask) const {
    return product + mask;
  }
};

struct Halved {
  template <class V>
  SOFIE_INLINE V apply(const V& weight, const V& /*mask*/) const {
    return weight * V(0.5F);
  }
};

std::vector<float> wavy(rt::Index count, float pace) {
  std::vector<float> values;
  for (rt::Index i = 0; i < count; ++i) values.push_back(std::sin(pace * static_cast<float>(i + 1)));
  return values;
}

/// The second query sees no key.
template <class F>
void compare_with_general_kernel(rt::Worker& worker, rt::AttentionShape shape, bool is_transposed, rt::Weighing how) {
  const auto [queries, depth, keys, columns] = shape;
  const std::vector<float> q = wavy(queries * depth, 0.7F), k = wavy(keys * depth, 1.3F),
                           v = wavy(keys * columns, 2.1F);
  std::vector<float> mask = wavy(queries * keys, 0.3F), few(queries * columns), general = few;
  for (rt::Index i = 0; i < queries * keys; ++i)
    if (i % 5 == 4 || i / keys == 1) mask[i] = -std::numeric_limits<float>::infinity();
  const rt::Grid<const float> features{k.data(), is_transposed ? keys : 1, is_transposed ? 1 : depth};
  const auto flags_of = [&, rows = shape.depth, width = shape.columns](auto kernel, std::vector<float>& y) {
    std::feclearexcept(FE_ALL_EXCEPT);
    kernel(worker, shape, {y.data(), width}, {q.data(), rows, 1}, features, {v.data(), width, 1}, how, {},
           {{mask.data(), shape.keys, 1}});
    return std::fetestexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
  };
  INFO(queries << " queries, " << depth << " features, " << keys << " keys");
  const int allowed = flags_of(rt::attention<F, false, float, rt::OfPairs<float>>, general);
  CHECK((flags_of(rt::few_queries_attention<F, false, float, rt::OfPairs<float>>, few) & ~allowed) == 0);
  CHECK(std::memcmp(few.data(), general.data(), few.size() * sizeof(float)) == 0);
}

}  // namespace

TEST_CASE("attention for few queries has the bits of the general kernel") {
  rt::Worker worker;
  for (const rt::Isa isa : {rt::Isa::baseline, rt::Isa::avx2, rt::Isa::avx512}) {
    if (isa > rt::best_isa()) continue;
    worker.isa = isa;
    for (const rt::Weighing how : {rt::Weighing{true, false}, {true, true}, {false, false, true}, {false, true, true}})
      for (const rt::Index keys : {1, 7, 16, 17, 255})
        for (const rt::Index features : {1, 12, 64, 251}) {
          compare_with_general_kernel<PlusMask>(worker, {3, features, keys, features}, true, how);
          compare_with_general_kernel<PlusMask>(worker, {1, features, keys, features}, false, how);
        }
    compare_with_general_kernel<rt::Reweighing<PlusMask, Halved>>(worker, {3, 12, 17, 12}, true, {true, true});
  }
}
