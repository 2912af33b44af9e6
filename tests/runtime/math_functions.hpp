// The runtime's math functions as tables, each with its reference and its stated bound, and inputs to try them on.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <vector>

#include "runtime_templates/attention/powers.hpp"
#include "runtime_templates/math/activations.hpp"
#include "runtime_templates/math/double_activations.hpp"
#include "runtime_templates/math/double_hyperbolic.hpp"
#include "runtime_templates/math/double_pow.hpp"
#include "runtime_templates/math/double_trig.hpp"
#include "runtime_templates/math/hyperbolic.hpp"
#include "runtime_templates/math/pow.hpp"
#include "runtime_templates/math/trig.hpp"
#include "runtime_templates/simd/partial.hpp"

namespace math_functions {

namespace rt = sofie_runtime;
using Floats = std::vector<float>;
using Doubles = std::vector<double>;

inline constexpr double inf = std::numeric_limits<double>::infinity();

template <class T>
T sigmoid(T x) {
  return 1 / (1 + std::exp(-x));
}
template <class T>
T softplus(T x) {
  return x > 0 ? x + std::log1p(std::exp(-x)) : std::log1p(std::exp(x));
}
template <class T>
T gelu(T x) {
  return x < -100 ? -T{0} : x / 2 * std::erfc(-x * std::sqrt(T{0.5}));
}
template <class T>
T sign(T x) {
  return x == 0 || std::isnan(x) ? x : std::copysign(T{1}, x);
}

/// The error in units of T's last place. NaN, infinity and the sign of zero are either right or infinitely wrong.
template <class T, class Wide>
double ulp_error(T got, Wide want) {
  const auto rounded = static_cast<T>(want);
  if (std::isnan(got) || std::isnan(want)) return std::isnan(got) == std::isnan(want) ? 0 : inf;
  if (std::signbit(got) != std::signbit(want)) return inf;
  if (std::isinf(got) || std::isinf(rounded) || want == 0) return got == rounded ? 0 : inf;
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  const T toward_zero =
      std::fabs(rounded) > std::fabs(want) ? rt::bit_cast<T>(rt::bit_cast<Bits>(rounded) - 1) : rounded;
  const auto binade = rt::bit_cast<T>(rt::bit_cast<Bits>(toward_zero) & rt::bit_cast<Bits>(static_cast<T>(inf)));
  const Wide ulp = Wide{std::max(binade, std::numeric_limits<T>::min())} * std::numeric_limits<T>::epsilon();
  return static_cast<double>(std::fabs(got - want) / ulp);
}

/// One way to run a vector function: on Scalar, or on an instruction set.
struct Target {
  const char* name;
  bool scalar;
  rt::Isa isa;
};

/// The widest comes last.
inline std::vector<Target> targets() {
  std::vector<Target> all{{"scalar", true, rt::Isa::baseline}, {"baseline", false, rt::Isa::baseline}};
  if (rt::best_isa() >= rt::Isa::avx2) all.push_back({"avx2", false, rt::Isa::avx2});
  if (rt::best_isa() >= rt::Isa::avx512) all.push_back({"avx512", false, rt::Isa::avx512});
  return all;
}

template <class Function>
struct Map {
  template <class V, class T>
  SOFIE_INLINE static void run(const Function* f, const T* x, T* y, rt::Index size) {
    for (rt::Index i = 0; i < size; i += V::lanes) {
      const rt::Index count = rt::lesser(V::lanes, size - i);
      (*f)(rt::load_padded<V>(x + i, count)).store(y + i, count);
    }
  }
};

template <class T = float, class Function>
std::vector<T> map(Target target, const std::vector<T>& x, const Function& f) {
  std::vector<T> y(x.size());
  const auto size = static_cast<rt::Index>(x.size());
  if (target.scalar) {
    rt::ScalarOf<T>::template call<Map<Function>>(&f, x.data(), y.data(), size);
  } else {
    rt::dispatch<Map<Function>, T>(target.isa, &f, x.data(), y.data(), size);
  }
  return y;
}

struct FloatFunction {
  const char* name;
  Floats (*run)(Target, const Floats&);
  double (*reference)(double);
  double bound;
  double low = -inf, high = inf;
  double (*error)(float x, float got, double want) = [](float, float got, double want) { return ulp_error(got, want); };
};

struct DoubleFunction {
  const char* name;
  Doubles (*run)(Target, const Doubles&);
  long double (*reference)(long double);
  double bound;
  double low = -inf, high = inf;
};

inline double gelu_error(float x, float got, double want) {
  if (!std::isfinite(x) || x == 0 || std::isnan(got)) return ulp_error(got, want) == 0 || got == want ? 0 : inf;
  return std::fabs(got - want) / std::max(1.0F, std::fabs(x));
}

inline double exp_of_nonpositive(double x) { return std::exp(-std::fabs(x)); }

/// The limit is 2^-1021.5, or 3.2e-308.
inline long double flushed_exp(long double x) {
  return std::fabs(x) > 1021.5L * std::log(2.0L) ? 0 : std::exp(-std::fabs(x));
}

inline double flushing_error(float /*x*/, float got, double want) {
  if (got == 0 && want < 1.7e-38) return 0;
  return std::fpclassify(got) == FP_SUBNORMAL ? inf : ulp_error(got, want);
}

inline double power_error(float x, float got, double want) {
  return flushing_error(x, got, want) - (std::isfinite(x) ? 1.5 * std::fabs(x) : 0);
}

template <class V>
SOFIE_INLINE V attention_power(const V& x) {
  return rt::Power<V>::of(-rt::abs(x)).value();
}

#define OF_VECTOR(expression)                                                                 \
  [](Target target, const auto& inputs) {                                                     \
    return map(target, inputs, [](const auto& x) SOFIE_INLINE_LAMBDA { return expression; }); \
  }
#define AS_NUMBER(mask) select(mask, decltype(-x)(1.0F), decltype(-x)(0.0F))

inline std::vector<FloatFunction> float_functions() {
  return {
      {"abs", OF_VECTOR(rt::abs(x)), std::fabs, 0},
      {"floor", OF_VECTOR(rt::floor(x)), std::floor, 0},
      {"ceil", OF_VECTOR(rt::ceil(x)), std::ceil, 0},
      {"trunc", OF_VECTOR(rt::trunc(x)), std::trunc, 0},
      {"round_even", OF_VECTOR(rt::round_even(x)), std::nearbyint, 0},
      {"sign", OF_VECTOR(rt::sign(x)), sign, 0},
      {"is_nan", OF_VECTOR(AS_NUMBER(rt::is_nan(x))), [](double x) { return std::isnan(x) ? 1.0 : 0.0; }, 0},
      {"is_inf", OF_VECTOR(AS_NUMBER(rt::is_inf(x))), [](double x) { return std::isinf(x) ? 1.0 : 0.0; }, 0},
      {"exp", OF_VECTOR(rt::exp(x)), std::exp, 1.3, 0},
      {"expm1", OF_VECTOR(rt::expm1(x)), std::expm1, 1.8, -1},
      {"exp_of_nonpositive", OF_VECTOR(rt::exp_of_nonpositive(-rt::abs(x))), exp_of_nonpositive, 2.4, 0, 1,
       flushing_error},
      {"attention_power", OF_VECTOR(attention_power(x)), exp_of_nonpositive, 3, 0, 1, power_error},
      {"log", OF_VECTOR(rt::log(x)), std::log, 1},
      {"log1p", OF_VECTOR(rt::log1p(x)), std::log1p, 1.8},
      {"tanh", OF_VECTOR(rt::tanh(x)), std::tanh, 2.61, -1, 1},
      {"sigmoid", OF_VECTOR(rt::sigmoid(x)), sigmoid, 2.6, 0, 1},
      {"erf", OF_VECTOR(rt::erf(x)), std::erf, 2.8, -1, 1},
      {"softplus", OF_VECTOR(rt::softplus(x)), softplus, 2.4, 0},
      {"gelu", OF_VECTOR(rt::gelu(x)), gelu, 2e-7, -0.17, inf, gelu_error},
      {"sin", OF_VECTOR(rt::sin(x)), std::sin, 2.5, -1, 1},
      {"cos", OF_VECTOR(rt::cos(x)), std::cos, 2.5, -1, 1},
      {"atan", OF_VECTOR(rt::atan(x)), std::atan, 2.5},
      {"asin", OF_VECTOR(rt::asin(x)), std::asin, 2.5},
      {"acos", OF_VECTOR(rt::acos(x)), std::acos, 2.5},
      {"sinh", OF_VECTOR(rt::sinh(x)), std::sinh, 2.5},
      {"cosh", OF_VECTOR(rt::cosh(x)), std::cosh, 2.5, 1},
      {"asinh", OF_VECTOR(rt::asinh(x)), std::asinh, 2.5},
      {"acosh", OF_VECTOR(rt::acosh(x)), std::acosh, 2.5},
      {"atanh", OF_VECTOR(rt::atanh(x)), std::atanh, 2.5},
  };
}

inline std::vector<DoubleFunction> double_functions() {
  return {
      {"abs", OF_VECTOR(rt::abs(x)), std::fabs, 0},
      {"floor", OF_VECTOR(rt::floor(x)), std::floor, 0},
      {"ceil", OF_VECTOR(rt::ceil(x)), std::ceil, 0},
      {"trunc", OF_VECTOR(rt::trunc(x)), std::trunc, 0},
      {"round_even", OF_VECTOR(rt::round_even(x)), std::nearbyint, 0},
      {"sign", OF_VECTOR(rt::sign(x)), sign, 0},
      {"exp", OF_VECTOR(rt::exp(x)), std::exp, 1, 0},
      {"exp_of_nonpositive", OF_VECTOR(rt::exp_of_nonpositive(-rt::abs(x))), flushed_exp, 1, 0, 1},
      {"expm1", OF_VECTOR(rt::expm1(x)), std::expm1, 1.5, -1},
      {"log", OF_VECTOR(rt::log(x)), std::log, 1},
      {"log1p", OF_VECTOR(rt::log1p(x)), std::log1p, 1},
      {"sinh", OF_VECTOR(rt::sinh(x)), std::sinh, 2.5},
      {"cosh", OF_VECTOR(rt::cosh(x)), std::cosh, 1.5, 1},
      {"tanh", OF_VECTOR(rt::tanh(x)), std::tanh, 2.5, -1, 1},
      {"asinh", OF_VECTOR(rt::asinh(x)), std::asinh, 2},
      {"acosh", OF_VECTOR(rt::acosh(x)), std::acosh, 2.5},
      {"atanh", OF_VECTOR(rt::atanh(x)), std::atanh, 2},
      {"sigmoid", OF_VECTOR(rt::sigmoid(x)), sigmoid, 2.5, 0, 1},
      {"softplus", OF_VECTOR(rt::softplus(x)), softplus, 2, 0},
      {"erf", OF_VECTOR(rt::erf(x)), std::erf, 2, -1, 1},
      {"gelu", OF_VECTOR(rt::gelu(x)), gelu, 6},
      {"sin", OF_VECTOR(rt::sin(x)), std::sin, 1, -1, 1},
      {"cos", OF_VECTOR(rt::cos(x)), std::cos, 1, -1, 1},
      {"tan", OF_VECTOR(rt::tan(x)), std::tan, 2.5},
      {"asin", OF_VECTOR(rt::asin(x)), std::asin, 3},
      {"acos", OF_VECTOR(rt::acos(x)), std::acos, 2.5},
      {"atan", OF_VECTOR(rt::atan(x)), std::atan, 1.5},
  };
}

#undef OF_VECTOR
#undef AS_NUMBER

inline Doubles powers(Target target, const Doubles& bases, double exponent) {
  return map(target, bases,
             [exponent](const auto& a) SOFIE_INLINE_LAMBDA { return rt::pow(a, decltype(-a)(exponent)); });
}

inline double pow_of_doubles(double base, double exponent) { return rt::pow<rt::ScalarOf<double>>(base, exponent).raw; }

/// Limits, and the places where a function changes its method, overflows or underflows; with both signs and neighbours.
template <class T>
std::vector<T> special_values() {
  using Limits = std::numeric_limits<T>;
  const auto max = static_cast<double>(Limits::max()), min = static_cast<double>(Limits::min());
  std::vector<T> values{Limits::quiet_NaN(), -Limits::quiet_NaN()};
  for (const double value : {0.0,           min,     0x1p-30,  0x1p-25, 0.5,           1.0,
                             1.5,           2.0,     2.5,      3.0,     4.0,           5.625,
                             10.0,          20.0,    40.0,     87.3,    std::log(max), std::log(max) + std::log(2.0),
                             std::log(min), 103.972, 745.1332, 0x1p20,  0x1p23,        0x1p24,
                             0x1p28,        0x1p53,  max,      inf}) {
    const auto x = static_cast<T>(value);
    for (const T near : {std::nextafter(x, T{0}), x, std::nextafter(x, Limits::infinity())}) {
      values.insert(values.end(), {near, -near});
    }
  }
  return values;
}

/// Every `stride`th bit pattern in [first, last).
inline Floats float_sweep(std::uint64_t first, std::uint64_t last, std::uint64_t stride) {
  Floats values;
  for (auto bits = first; bits < last; bits += stride)
    values.push_back(rt::bit_cast<float>(static_cast<std::uint32_t>(bits)));
  return values;
}

/// Any bit pattern, and more densely the ranges where the functions bend. The same on every machine.
inline std::vector<double> double_samples(int rounds) {
  std::mt19937_64 random(1);
  const auto uniform = [&](double limit) {
    return rt::mul(static_cast<double>(static_cast<std::int64_t>(random())), limit * 0x1p-63);
  };
  std::vector<double> values;
  for (int i = 0; i < rounds; ++i) {
    values.insert(values.end(),
                  {rt::bit_cast<double>(random()), uniform(std::ldexp(1.0, i % 90 - 60)),
                   1 + uniform(std::ldexp(1.0, -(i % 50))), uniform(1), uniform(5), uniform(40), uniform(800)});
  }
  return values;
}

}  // namespace math_functions
