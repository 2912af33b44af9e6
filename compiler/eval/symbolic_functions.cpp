// The elementwise functions that Dims can express. A bool is 0 or 1.
#include <algorithm>
#include <bit>
#include <cstdlib>

#include "compiler/eval/symbolic.hpp"

namespace sofie::eval {
namespace {

Dim magnitude(const Dim& x) { return x.bounds().high <= 0 ? -x : x.bounds().low >= 0 ? x : max(x, -x); }
Dim sign(const Dim& x) { return less(0, x) - less(x, 0); }

Dim truncated_div(const Dim& a, const Dim& b) {
  const Dim quotient = floor_div(magnitude(a), magnitude(b));
  return quotient * (1 - 2 * less(a, 0)) * (1 - 2 * less(b, 0));
}

std::optional<Dim> apply_to_integers(Fn function, const Dim& a, const Dim& b) {
  switch (function) {
    case Fn::add:
      return a + b;
    case Fn::subtract:
      return a - b;
    case Fn::multiply:
      return a * b;
    case Fn::divide:
      return truncated_div(a, b);
    case Fn::remainder:
      return select(equal(b, 0), 0, a - truncated_div(a, b) * b);
    case Fn::modulo:
      return select(equal(b, 0), 0, floor_mod(a, b));
    case Fn::minimum:
    case Fn::at_most:
      return min(a, b);
    case Fn::maximum:
    case Fn::at_least:
      return max(a, b);
    case Fn::negate:
      return -a;
    case Fn::abs:
      return magnitude(a);
    case Fn::sign:
      return sign(a);
    case Fn::equal:
      return equal(a, b);
    case Fn::less:
      return less(a, b);
    case Fn::less_equal:
      return less_equal(a, b);
    default:
      return std::nullopt;
  }
}

std::optional<Dim> apply_to_bools(Fn function, const Dim& a, const Dim& b) {
  switch (function) {
    case Fn::both:
      return a * b;
    case Fn::either:
      return either(a, b);
    case Fn::differ:
      return 1 - equal(a, b);
    case Fn::invert:
      return 1 - a;
    default:
      return apply_to_integers(function, a, b);
  }
}

bool is_exact(const Fraction& x) { return std::has_single_bit(static_cast<std::uint64_t>(x.denominator)); }

/// A constant whose product with an extent still fits a float.
bool has_few_digits(const Fraction& x) {
  if (!x.numerator.is_constant() || x.numerator == 0) return false;
  const auto digits = static_cast<std::uint64_t>(std::abs(x.numerator.offset()));
  return digits >> std::countr_zero(digits) < 256;
}

std::optional<Fraction> apply_to_floats(Fn function, const Fraction& a, const Fraction& b) {
  // Rounding a quotient of small numbers never takes it across an integer.
  if (function == Fn::floor) return Fraction{floor_div(a.numerator, a.denominator)};
  if (function == Fn::ceil) return Fraction{ceil_div(a.numerator, a.denominator)};

  constexpr std::int64_t finest = 1024;
  const std::int64_t common = std::max(a.denominator, b.denominator);
  if (!is_exact(a) || !is_exact(b) || common > finest) return std::nullopt;
  switch (function) {
    case Fn::multiply:
      if (!has_few_digits(a) && !has_few_digits(b)) return std::nullopt;
      return Fraction{a.numerator * b.numerator, a.denominator * b.denominator};
    case Fn::divide:
      if (!has_few_digits(b)) return std::nullopt;
      return Fraction{a.numerator * b.denominator * sign(b.numerator), a.denominator * std::abs(b.numerator.offset())};
    case Fn::remainder:
    case Fn::modulo:
      return std::nullopt;
    default:
      const auto result =
          apply_to_integers(function, a.numerator * (common / a.denominator), b.numerator * (common / b.denominator));
      if (!result) return std::nullopt;
      return Fraction{*result, gives_bool(function) || function == Fn::sign ? 1 : common};
  }
}

std::optional<Fraction> cast(const Fraction& x, DType to) {
  if (to == DType::boolean) return Fraction{1 - equal(x.numerator, 0)};
  if (is_float(to)) {
    const bool may_round = x.numerator.is_constant() && magnitude(x.numerator).offset() > 1 << 24;
    return is_exact(x) && !may_round ? std::optional(x) : std::nullopt;
  }
  return Fraction{x.denominator == 1 ? x.numerator : truncated_div(x.numerator, x.denominator)};
}

std::optional<Fraction> apply_unwrapped(Fn function, DType from, DType to, const Fractions& operands) {
  const Fraction &a = operands.front(), &b = operands.back();
  if (function == Fn::cast) return cast(a, to);
  if (function == Fn::select) {
    if (operands[1].denominator != b.denominator) return std::nullopt;
    return Fraction{select(a.numerator, operands[1].numerator, b.numerator), b.denominator};
  }
  if (is_float(from)) return apply_to_floats(function, a, b);
  const auto result = (from == DType::boolean ? apply_to_bools : apply_to_integers)(function, a.numerator, b.numerator);
  return result ? std::optional(Fraction{*result}) : std::nullopt;
}

bool is_followed(DType type) {
  return type == DType::boolean || type == DType::i32 || type == DType::i64 || type == DType::f32 || type == DType::f64;
}

}  // namespace

std::optional<Fraction> apply_symbolically(Fn function, DType from, DType to, const Fractions& operands) {
  if (!is_followed(from) || !is_followed(to)) return std::nullopt;
  std::optional<Fraction> result = apply_unwrapped(function, from, to, operands);
  if (result && to == DType::i32 && result->numerator.is_constant())
    result->numerator = static_cast<std::int32_t>(result->numerator.offset());
  return result;
}

}  // namespace sofie::eval
