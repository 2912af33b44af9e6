#include <cmath>
#include <limits>
#include <vector>

#include "runtime_templates/elementwise/activations.hpp"
#include "runtime_templates/elementwise/double_activations.hpp"
#include "runtime_templates/elementwise/power.hpp"
#include "runtime_templates/elementwise/trigonometry.hpp"
#include "runtime_templates/simd/dispatch.hpp"
#include "tests/support/catch.hpp"

namespace {

namespace rt = sofie_runtime;
namespace fn = sofie_runtime::fn;

/// Stores the results of the functions one after the other, `count` floats each.
struct ManyFunctions {
  static constexpr int count = 16, functions = 14;

  template <class V>
  SOFIE_INLINE static void run(const float* x, const float* y, float* out) {
    for (int i = 0; i < count; i += V::lanes) {
      const V a = V::load(x + i), b = V::load(y + i);
      const auto below = fn::less(a, b), same = fn::equal(a, b), strange = fn::either(fn::is_nan(a), fn::is_inf(b));
      const V results[functions] = {fn::divide(fn::add(a, b), fn::subtract(a, fn::multiply(b, b))),
                                    fn::fma(a, b, fn::negate(fn::sqrt(fn::abs(a)))),
                                    fn::minimum(a, fn::floor(b)),
                                    fn::maximum(fn::ceil(a), b),
                                    fn::at_most(fn::at_least(a, b), fn::sign(fn::round_even(b))),
                                    fn::select(fn::less_equal(a, b), a, b),
                                    fn::to_number<V>(fn::select(strange, same, fn::invert(below))),
                                    fn::to_number<V>(fn::equal(fn::both(below, strange), fn::differ(same, strange))),
                                    fn::pow(a, b),
                                    fn::remainder(a, b),
                                    fn::modulo(a, b),
                                    fn::sin(a),
                                    fn::atanh(b),
                                    fn::gelu(a)};
      for (const V& result : results) result.store(out + (&result - results) * count + i);
    }
  }
};

}  // namespace

TEST_CASE("every vector width gives the elementwise results of a single float") {
  constexpr float inf = std::numeric_limits<float>::infinity(), nan = std::numeric_limits<float>::quiet_NaN();
  const float x[] = {0, -0.0F, 1, -1, 2.5F, -7.25F, 7.25F, inf, -inf, nan, 3, 1e-40F, 1e30F, 0.3F, -2, 4};
  const float y[] = {0, 2, 1, 0.5F, -3, 2, -2, inf, 1, 2, nan, 0.25F, 7, -inf, 3, -0.5F};
  std::vector<float> expected(ManyFunctions::count * ManyFunctions::functions), actual(expected.size());
  rt::Scalar::call<ManyFunctions>(x, y, expected.data());
  for (const rt::Isa isa : {rt::Isa::baseline, rt::Isa::avx2, rt::Isa::avx512}) {
    if (isa > rt::best_isa()) continue;
    rt::dispatch<ManyFunctions>(isa, x, y, actual.data());
    for (std::size_t i = 0; i < actual.size(); ++i) {
      CAPTURE(isa, i, actual[i], expected[i]);
      CHECK((std::isnan(expected[i])
                 ? std::isnan(actual[i])
                 : rt::bit_cast<std::uint32_t>(actual[i]) == rt::bit_cast<std::uint32_t>(expected[i])));
    }
  }
}

TEMPLATE_TEST_CASE("signed arithmetic wraps and never traps", "", std::int8_t, std::int32_t, std::int64_t) {
  using T = TestType;
  constexpr T lowest = std::numeric_limits<T>::min(), highest = std::numeric_limits<T>::max(), width = 8 * sizeof(T);
  CHECK(fn::add<T>(highest, 1) == lowest);
  CHECK(fn::multiply(highest, highest) == 1);
  CHECK(fn::abs(lowest) == lowest);
  CHECK(fn::sign(lowest) == -1);
  CHECK(fn::divide<T>(lowest, -1) == lowest);
  CHECK(fn::divide<T>(-7, 2) == -3);
  CHECK(fn::divide<T>(7, 0) == 0);
  CHECK(fn::remainder<T>(lowest, -1) == 0);
  CHECK(fn::remainder<T>(-7, 3) == -1);
  CHECK(fn::modulo<T>(-7, 3) == 2);
  CHECK(fn::modulo<T>(7, -3) == -2);
  CHECK(fn::modulo<T>(7, 0) == 0);
  CHECK(fn::pow<T>(-3, 3) == -27);
  CHECK(fn::pow<T>(-1, -3) == -1);
  CHECK(fn::pow<T>(2, -1) == 0);
  CHECK(fn::shift_left<T>(-1, width - 1) == lowest);
  CHECK(fn::shift_left<T>(1, -1) == 0);
  CHECK(fn::shift_right<T>(-5, width) == -1);
}

TEMPLATE_TEST_CASE("unsigned arithmetic wraps", "", std::uint16_t, std::uint64_t) {
  using T = TestType;
  constexpr T highest = std::numeric_limits<T>::max();
  CHECK(fn::multiply(highest, highest) == 1);
  CHECK(fn::abs(highest) == highest);
  CHECK(fn::divide<T>(7, highest) == 0);
  CHECK(fn::modulo<T>(7, highest) == 7);
  CHECK(fn::invert(highest) == 0);
  CHECK(fn::shift_right<T>(highest, 8 * sizeof(T)) == 0);
}

TEST_CASE("a remainder of doubles has the sign of the dividend, and a modulo that of the divisor") {
  using Double = rt::ScalarOf<double>;
  CHECK(fn::remainder<Double>(-7.5, 2.0).raw == -1.5);
  CHECK(fn::modulo<Double>(-7.5, 2.0).raw == 0.5);
  CHECK(std::signbit(fn::modulo<Double>(4.0, -2.0).raw));
}
