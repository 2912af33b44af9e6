#include "compiler/onnx/import/convert.hpp"

#include <cmath>
#include <limits>

#include "compiler/ir/build.hpp"
#include "compiler/onnx/file/tensor_bytes.hpp"

namespace sofie::onnx {
namespace {

constexpr double nan = std::numeric_limits<double>::quiet_NaN(), infinity = std::numeric_limits<double>::infinity();
constexpr int exponent_mask = 0x7f800000, fraction_mask = 0x007fffff;

struct FloatFormat {
  int fraction_bits, lowest_exponent;
  double largest;
  double overflow;  ///< What a larger number becomes, without saturation.
  bool has_negative_zero;
};

/// The power of two at or below |x|, after `nudge` has been added to the fraction's bits.
Value power_of_two(Value x, int nudge = 0) {
  return bit_cast((bit_cast(abs(x), DType::i32) + nudge) & exponent_mask, DType::f32);
}

Value round_to(Value x, const FloatFormat& format, bool saturate) {
  const double limit = saturate ? format.largest : 2 * format.largest;
  // A conversion raises no flag for a NaN, but the comparisons would.
  const Value given = x, is_nan = apply(Fn::is_nan, {x});
  x = clamp(where(is_nan, 0, x), -limit, limit);
  const Value spacing =
      at_least(power_of_two(x), std::ldexp(1.0, format.lowest_exponent)) * std::ldexp(1.0, -format.fraction_bits);
  Value y = round_even(x / spacing) * spacing;
  if (!saturate) y = y * where(greater(abs(y), format.largest), full_like(y, format.overflow), 1);
  return where(is_nan, given, format.has_negative_zero ? y : where(equal(y, 0), 0, y));
}

/// For the formats below 8 bits, which have no NaN and no infinity.
Value round_to_finite(Value x, int fraction_bits, int lowest_exponent, double largest) {
  return round_to(where(apply(Fn::is_nan, {x}), infinity, x), {fraction_bits, lowest_exponent, largest, nan, true},
                  true);
}

Value round_to_power_of_two(Value x, CastRounding rounding) {
  constexpr double smallest = 0x1p-127, largest = 0x1p127;
  const int nudge = rounding.mode == CastRounding::Mode::up        ? fraction_mask
                    : rounding.mode == CastRounding::Mode::nearest ? fraction_mask / 2 + 1
                                                                   : 0;
  const Value is_nan = apply(Fn::is_nan, {x});
  x = where(is_nan, 0, x);
  // The smallest value is a subnormal float, which the bits of the exponent cannot express.
  const Value y = where(less_equal(abs(x), smallest), smallest, clamp(power_of_two(x, nudge), smallest, largest));
  const Value in_range = greater_equal(abs(x), smallest) & less_equal(abs(x), largest);
  return where(rounding.saturate ? ~is_nan : in_range, y, nan);
}

Value to_narrow_integer(Value x, ElementType type) {
  const DType storage = storage_type(type);
  const int count = 1 << bits_of(type), lowest = is_unsigned(storage) ? 0 : -count / 2;
  if (is_float(x.dtype())) {
    // ONNX's text leaves a float out of range undefined, and its suite expects 0.
    const Value whole = round_even(cast(x, DType::f32));
    return cast(where(equal(clamp(whole, lowest, lowest + count - 1), whole), whole, 0), storage);
  }
  return cast(((cast(x, DType::i32) - lowest) & (count - 1)) + lowest, storage);
}

}  // namespace

Value convert(Value x, ElementType type, CastRounding rounding) {
  const DType storage = storage_type(type);
  if (is_integer(storage) && !exact_type(type)) return to_narrow_integer(x, type);
  x = cast(x, storage);
  switch (type) {
    case ElementType::float8e4m3fn:
      return round_to(x, {3, -6, 448, nan, true}, rounding.saturate);
    case ElementType::float8e4m3fnuz:
      return round_to(x, {3, -7, 240, nan, false}, rounding.saturate);
    case ElementType::float8e5m2:
      return round_to(x, {2, -14, 57344, infinity, true}, rounding.saturate);
    case ElementType::float8e5m2fnuz:
      return round_to(x, {2, -15, 57344, nan, false}, rounding.saturate);
    case ElementType::float4e2m1:
      return round_to_finite(x, 1, 0, 6);
    case ElementType::float6e2m3:
      return round_to_finite(x, 3, 0, 7.5);
    case ElementType::float6e3m2:
      return round_to_finite(x, 2, -2, 28);
    case ElementType::float8e8m0:
      return round_to_power_of_two(x, rounding);
    default:
      return x;
  }
}

}  // namespace sofie::onnx
