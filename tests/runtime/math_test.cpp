// Checks the math functions against libm in higher precision.
#include <iostream>

#include "tests/runtime/math_functions.hpp"
#include "tests/support/catch.hpp"

namespace {

using namespace math_functions;

struct Worst {
  double error = 0, input = 0;

  void note(double new_error, double x) {
    if (new_error > error) *this = {new_error, x};
  }
};

/// Returns the worst error on each target. A result outside the function's range is infinitely wrong.
std::vector<Worst> measure(const FloatFunction& f, const std::vector<Target>& where, const Floats& x) {
  std::vector<Floats> y;
  for (const Target& target : where) y.push_back(f.run(target, x));
  std::vector<Worst> worst(where.size());
  for (std::size_t i = 0; i < x.size(); ++i) {
    const double want = f.reference(x[i]);
    for (std::size_t t = 0; t < where.size(); ++t) {
      const float got = y[t][i];
      worst[t].note(got < f.low || got > f.high ? inf : f.error(x[i], got, want), x[i]);
    }
  }
  return worst;
}

void check_bound(const FloatFunction& f, const Target& target, const Worst& worst) {
  INFO(f.name << " on " << target.name << " at " << std::hexfloat << worst.input);
  CHECK(worst.error <= f.bound);
}

/// Where long double is no wider than double, the reference has errors of its own.
constexpr bool has_wide_reference = std::numeric_limits<long double>::digits >= 64;

template <class T>
bool same(T a, T b) {
  return ulp_error(a, b) == 0;
}

}  // namespace

TEST_CASE("float functions keep their bounds and ranges", "[math]") {
  Floats x = float_sweep(0, 1ULL << 32, 16411);
  for (const double value : double_samples(20000)) x.push_back(static_cast<float>(value));
  for (const float value : special_values<float>()) x.push_back(value);
  x.push_back(0x1.ff61aep-5F);  // The worst of all floats for tanh without FMA.
  const std::vector<Target> where = targets();
  for (const FloatFunction& f : float_functions()) {
    const std::vector<Worst> worst = measure(f, where, x);
    for (std::size_t t = 0; t < where.size(); ++t) check_bound(f, where[t], worst[t]);
  }
}

// Takes minutes a function; `-c NAME` picks one. On x86 the two targets are unfused and fused.
TEST_CASE("float functions keep their bounds for every float", "[.exhaustive]") {
  const std::vector<Target> where{targets()[1], targets().back()};
  for (const FloatFunction& f : float_functions()) {
    DYNAMIC_SECTION(f.name) {
      std::vector<Worst> worst(where.size());
      for (std::uint64_t first = 0; first < 1ULL << 32; first += 4096) {
        const std::vector<Worst> block = measure(f, where, float_sweep(first, first + 4096, 1));
        for (std::size_t t = 0; t < where.size(); ++t) worst[t].note(block[t].error, block[t].input);
      }
      for (std::size_t t = 0; t < where.size(); ++t) {
        std::cout << f.name << " on " << where[t].name << ": " << worst[t].error << std::endl;
        check_bound(f, where[t], worst[t]);
      }
    }
  }
}

TEST_CASE("float functions hit the values that kernels rely on", "[math]") {
  const auto infinity = static_cast<float>(inf);
  for (const Target& target : targets()) {
    INFO(target.name);
    const auto run = [&](const std::string& name, const Floats& x) {
      const std::vector<FloatFunction> all = float_functions();
      return std::find_if(all.begin(), all.end(), [&](const auto& f) { return f.name == name; })->run(target, x);
    };
    CHECK(run("exp", {0, -infinity}) == Floats{1, 0});
    CHECK(run("exp_of_nonpositive", {0, -87.0F, -1e9F, -infinity}) == Floats{1, 0, 0, 0});
    CHECK(std::isnormal(run("exp_of_nonpositive", {-86.9F})[0]));
    CHECK(run("expm1", {-infinity}) == Floats{-1});
    CHECK(run("sigmoid", {-infinity, 0, infinity}) == Floats{0, 0.5F, 1});
    CHECK(run("tanh", {-infinity, infinity}) == Floats{-1, 1});
    CHECK(run("erf", {-infinity, infinity}) == Floats{-1, 1});
    CHECK(run("gelu", {-1e30F, -6, 0, 6, 1e30F}) == Floats{0, 0, 0, 6, 1e30F});
  }
}

TEST_CASE("maximum and minimum pass NaN on, and copysign copies any sign", "[math]") {
  const Floats values = special_values<float>();
  for (const Target& target : targets()) {
    for (const float b : values) {
      const Floats larger =
          map(target, values, [b](const auto& a) SOFIE_INLINE_LAMBDA { return rt::maximum(a, decltype(-a)(b)); });
      const Floats smaller =
          map(target, values, [b](const auto& a) SOFIE_INLINE_LAMBDA { return rt::minimum(a, decltype(-a)(b)); });
      const Floats copied =
          map(target, values, [b](const auto& a) SOFIE_INLINE_LAMBDA { return rt::copysign(decltype(-a)(b), a); });
      int wrong = 0;
      for (std::size_t i = 0; i < values.size(); ++i) {
        const float a = values[i], max = std::isnan(b) ? b : std::max(a, b), min = std::isnan(b) ? b : std::min(a, b);
        wrong += !same(larger[i], max) + !same(smaller[i], min) + !same(copied[i], std::copysign(b, a));
        wrong += !same<double>(rt::maximum<rt::ScalarOf<double>>(a, b).raw, max) +
                 !same<double>(rt::minimum<rt::ScalarOf<double>>(a, b).raw, min);
      }
      INFO(target.name << " with " << b);
      REQUIRE(wrong == 0);
    }
  }
}

TEST_CASE("double functions keep their bounds and ranges", "[math]") {
  std::vector<double> inputs = double_samples(10000);
  for (const double value : special_values<double>()) inputs.push_back(value);
  // Near multiples of pi/2, the reduction of an angle cancels the most. No double is nearer one than the first.
  inputs.push_back(std::ldexp(6381956970095103.0, 797));
  for (double n = 1; n < 1e15; n = std::ceil(n * 1.01)) inputs.push_back(static_cast<double>(n * std::acos(0.0L)));

  for (const DoubleFunction& f : double_functions()) {
    std::vector<long double> wanted(inputs.size());
    std::transform(inputs.begin(), inputs.end(), wanted.begin(), f.reference);
    for (const Target& target : targets()) {
      const Doubles y = f.run(target, inputs);
      Worst worst;
      for (std::size_t i = 0; i < y.size(); ++i)
        worst.note(y[i] < f.low || y[i] > f.high ? inf : ulp_error(y[i], wanted[i]), inputs[i]);
      INFO(f.name << " on " << target.name << " at " << std::hexfloat << worst.input);
      CHECK(worst.error <= (has_wide_reference ? f.bound : 4096));
    }
  }
}

TEST_CASE("pow keeps its bound, and has the special cases of C99", "[math]") {
  const auto check = [](double a, double b) {
    const long double want = std::pow(static_cast<long double>(a), static_cast<long double>(b));
    for (const Target& target : targets())
      if (const double error = ulp_error(powers(target, {a}, b)[0], want); error > (has_wide_reference ? 1.5 : 2.5))
        FAIL(target.name << ": pow(" << std::hexfloat << a << ", " << b << ") is off by " << std::defaultfloat
                         << error);
  };
  const std::vector<double> special = special_values<double>(), samples = double_samples(5000);
  for (const double a : special) {
    for (const double b : special) check(a, b);
  }
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const double a = samples[i];
    check(a, static_cast<double>(i % 23) - 11);
    // The error of the logarithm counts most where the result is near the ends of the range.
    check(std::fabs(a), (static_cast<double>(i % 1500) - 750) / std::log(std::fabs(a)));
  }
  CHECK(std::all_of(samples.begin(), samples.end(), [](double a) { return same(pow_of_doubles(a, 2), a * a); }));
}

TEST_CASE("pow of floats keeps its bound, and has the special cases of C99", "[math]") {
  Floats bases = float_sweep(0, 1ULL << 32, 1000003), exponents = special_values<float>();
  bases.insert(bases.end(), exponents.begin(), exponents.end());
  for (int i = 1; i < 24; ++i) bases.insert(bases.end(), {1 + std::ldexp(1.0F, -i), 1 - std::ldexp(1.0F, -i)});
  for (const double value : double_samples(20)) exponents.push_back(static_cast<float>(value));
  for (const Target& target : targets()) {
    for (const float b : exponents) {
      const Floats y =
          map(target, bases, [b](const auto& a) SOFIE_INLINE_LAMBDA { return rt::pow(a, decltype(-a)(b)); });
      Worst worst;
      for (std::size_t i = 0; i < y.size(); ++i) worst.note(ulp_error(y[i], std::pow(double{bases[i]}, b)), bases[i]);
      INFO(target.name << ": pow(" << std::hexfloat << worst.input << ", " << b << ")");
      REQUIRE(worst.error <= 1);
    }
  }
}

TEST_CASE("pow of floats is exact where a whole power or root is a float", "[math]") {
  for (int base = 2; base < 1000; ++base) {
    const auto root = static_cast<float>(base);
    float power = 1;
    for (float n = 0; std::fabs(power) < 0x1p24F; ++n, power *= -root)
      REQUIRE(rt::pow<rt::Scalar>(-root, n).raw == power);
    REQUIRE(rt::pow<rt::Scalar>(root * root, 0.5F).raw == root);
  }
}

TEST_CASE("pow is exact where a whole power is a double", "[math]") {
  for (int base = 2; base < 1000; ++base) {
    double power = 1;
    for (int n = 0; std::fabs(power) < 0x1p53; ++n, power *= -base) REQUIRE(pow_of_doubles(-1.0 * base, n) == power);
  }
  for (int n = -1074; n < 1024; ++n) REQUIRE(pow_of_doubles(2.0, n) == std::ldexp(1.0, n));
}
