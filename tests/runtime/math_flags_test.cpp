// The math functions may raise only the flags that IEEE 754 prescribes for their exact results.
#include <cfenv>
#include <map>

#include "runtime_templates/elementwise/power.hpp"
#include "runtime_templates/simd/halves.hpp"
#include "tests/runtime/math_functions.hpp"
#include "tests/support/catch.hpp"

namespace {

using namespace math_functions;

constexpr int trapped = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW;

/// Of a function whose result is a T.
template <class T>
int own_flags(long double exact, T a, T b = 0) {
  if (std::isnan(a) || std::isnan(b)) return 0;
  if (std::isnan(exact)) return FE_INVALID;
  if (!std::isinf(static_cast<T>(exact)) || std::isinf(a) || std::isinf(b)) return 0;
  const bool is_pole = a == 0 || (std::fabs(a) == 1 && b == 0);
  return is_pole ? FE_DIVBYZERO : FE_OVERFLOW;
}

/// Called through a pointer and with its result kept, the work can be neither dropped nor moved.
template <class Work>
int flags_of(const Work& work) {
  auto* volatile const call = +[](const Work& task) { return task(); };
  std::feclearexcept(trapped);
  call(work);
  return std::fetestexcept(trapped);
}

/// Any operation raises a flag for a signalling NaN, so the only NaNs are the quiet ones of `special_values`.
template <class T>
std::vector<T> with_special_values(std::vector<T> values) {
  values.erase(std::remove_if(values.begin(), values.end(), [](T x) { return std::isnan(x); }), values.end());
  for (const T value : special_values<T>()) values.push_back(value);
  return values;
}

template <class T, class Run, class OwnFlags>
void check_vector_flags(const std::vector<T>& inputs, const Run& run, const OwnFlags& own) {
  std::map<int, std::vector<T>> by_own_flags;
  for (const T x : inputs) by_own_flags[own(x)].push_back(x);
  for (const Target& target : targets())
    for (const auto& group : by_own_flags) {
      const auto extra = [&](const std::vector<T>& x) {
        return flags_of([&] { return run(target, x); }) & ~group.first;
      };
      if (extra(group.second) == 0) continue;
      const auto culprit = std::find_if(group.second.begin(), group.second.end(), [&](T x) { return extra({x}); });
      FAIL_CHECK("a needless flag on " << target.name << " at " << (culprit != group.second.end() ? *culprit : 0));
    }
}

const Floats some_floats = with_special_values(float_sweep(0, 1ULL << 32, 400009));

}  // namespace

TEST_CASE("the check of flags sees each of them", "[flags]") {
  const auto square_over_itself = [](const auto& x) SOFIE_INLINE_LAMBDA { return x * x / x + 1.0F / x; };
  for (const Target& target : targets()) {
    CHECK(flags_of([&] { return map(target, {1, 2, 3}, square_over_itself); }) == 0);
    CHECK(flags_of([&] { return map(target, {0, 1e30F}, square_over_itself); }) == trapped);
  }
}

TEST_CASE("float functions raise no needless flag", "[flags]") {
  for (const FloatFunction& f : float_functions()) {
    INFO(f.name);
    const bool orders_nan = f.name == std::string("exp_of_nonpositive") || f.name == std::string("attention_power");
    check_vector_flags(some_floats, f.run, [&](float x) {
      return orders_nan && std::isnan(x) ? FE_INVALID : own_flags(f.reference(x), x);
    });
  }
}

TEST_CASE("rounding to 16 bits raises no flag", "[flags]") {
  const auto round_twice = [](const auto& x) SOFIE_INLINE_LAMBDA {
    return bits_xor(rt::rounded_to<rt::Float16>(x), rt::rounded_to<rt::BFloat16>(x));
  };
  check_vector_flags(
      some_floats, [&](Target target, const Floats& x) { return map(target, x, round_twice); },
      [](float) { return 0; });
}

TEST_CASE("pow of floats raises no needless flag", "[flags]") {
  const Floats bases = with_special_values(float_sweep(0, 1ULL << 32, 20000003));
  for (const float b : special_values<float>()) {
    INFO("exponent " << b);
    const auto power = [b](const auto& a) SOFIE_INLINE_LAMBDA { return rt::pow(a, decltype(-a)(b)); };
    check_vector_flags(
        bases, [&](Target target, const Floats& a) { return map(target, a, power); },
        [b](float a) { return own_flags(std::pow(double{a}, double{b}), a, b); });
  }
}

TEST_CASE("double functions raise no needless flag", "[flags]") {
  const std::vector<double> inputs = with_special_values(double_samples(500));
  for (const DoubleFunction& f : double_functions()) {
    INFO(f.name);
    const bool orders_nan = f.name == std::string("exp_of_nonpositive");
    check_vector_flags(inputs, f.run, [&](double x) {
      return orders_nan && std::isnan(x) ? FE_INVALID : own_flags(f.reference(x), x);
    });
  }
}

TEST_CASE("pow and modulo of doubles raise no needless flag", "[flags]") {
  const std::vector<double> special = special_values<double>();
  for (const double a : special)
    for (const double b : special) {
      int of_pow = 0;
      for (const Target& target : targets()) of_pow |= flags_of([&] { return powers(target, {a}, b); });
      const int of_modulo = flags_of([&] { return rt::fn::modulo<rt::ScalarOf<double>>(a, b).raw; });
      if ((of_pow & ~own_flags<double>(std::pow(a, b), a, b)) != 0) FAIL("pow(" << a << ", " << b << ")");
      if ((of_modulo & ~own_flags<double>(std::fmod(a, b), a, b)) != 0) FAIL("modulo(" << a << ", " << b << ")");
    }
}
