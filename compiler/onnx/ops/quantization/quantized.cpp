#include "compiler/onnx/ops/quantization/quantized.hpp"

#include <cmath>

#include "compiler/onnx/file/tensor_bytes.hpp"
#include "compiler/onnx/ops/common/checked_inputs.hpp"
#include "compiler/onnx/ops/windows/convolution.hpp"

namespace sofie::onnx {
namespace {

void expect_type_of_zero_point(Value q, std::optional<Value> zero_point) {
  if (zero_point && zero_point->dtype() != q.dtype()) {
    throw invalid("quantised numbers of type {} have a zero point of type {}", name_of(q.dtype()),
                  name_of(zero_point->dtype()));
  }
}

void expect_bytes(Value q) {
  if (q.dtype() != DType::i8 && q.dtype() != DType::u8) {
    throw invalid("quantised numbers must be int8 or uint8, not {}", name_of(q.dtype()));
  }
}

}  // namespace

std::optional<Value> parameter_along(const Node& n, int i, Value x, std::int64_t axis) {
  const std::optional<Value> given = n.optional_input(i);
  if (!given) return std::nullopt;
  if (given->size() == 1) return reshape(*given, {});
  if (given->rank() > 1 && given->rank() == x.rank()) return given;
  Shape shape(x.rank() - x.axis(axis), 1);
  shape[0] = x.dim(axis);
  return reshape(shaped_input(n, i, {x.dim(axis)}), shape);
}

Value scale_along(const Node& n, int i, Value x, std::int64_t axis) {
  float_input(n, i);
  return *parameter_along(n, i, x, axis);
}

Value centered(Value q, std::optional<Value> zero_point) {
  expect_bytes(q);
  expect_type_of_zero_point(q, zero_point);
  return zero_point ? cast(q, DType::i32) - cast(*zero_point, DType::i32) : cast(q, DType::i32);
}

Value integer_matmul(const Node& n, int a, int a_zero_point, int b, int b_zero_point) {
  const Value left = n.input(a), right = n.input(b);
  const Value rows = centered(left, parameter_along(n, a_zero_point, left, -2));
  return matmul(rows, centered(right, parameter_along(n, b_zero_point, right, -1)));
}

Value integer_conv(Node& n, Value x, int w, int w_zero_point, std::optional<Value> bias) {
  const Value image = centered(x, n.has_input(2) ? std::optional(scalar_input(n, 2)) : std::nullopt);
  return convolve(n, image, centered(n.input(w), parameter_along(n, w_zero_point, n.input(w), 0)), bias);
}

Value quantized_conv(Node& n, Value image) {
  const Value sums = to_channels_last(integer_conv(n, image, 3, 5, n.optional_input(8)));
  const Quantization x = Quantization::of(n, 1), y = Quantization::of(n, 6);
  const Value w_scale = scale_along(n, 4, sums, -1);
  return to_channels_first(y.from_steps(cast(sums, DType::f32) * (x.scale * w_scale / y.scale)));
}

Value dequantize(Value q, Value scale, std::optional<Value> zero_point) {
  expect_type_of_zero_point(q, zero_point);
  const Value steps = cast(q, DType::f32);
  return (zero_point ? steps - cast(*zero_point, DType::f32) : steps) * scale;
}

Value round_and_shift(Value steps, std::optional<Value> zero_point, ElementType type) {
  const DType storage = storage_type(type);
  const double count = std::ldexp(1.0, bits_of(type)), lowest = is_unsigned(storage) ? 0 : -count / 2;
  Value y = round_even(steps);
  if (zero_point) y = y + cast(*zero_point, y.dtype());
  return cast(clamp(y, lowest, lowest + count - 1), storage);
}

Quantization Quantization::of(const Node& n, int i, DType type) {
  float_input(n, i);
  const Value scale = scalar_input(n, i);
  const Value zero_point = n.has_input(i + 1) ? scalar_input(n, i + 1) : scalar(n.graph(), type, 0);
  expect_bytes(zero_point);
  return {scale, zero_point};
}

Quantization Quantization::covering(Value x) {
  const Value zero = scalar(x.graph(), x.dtype(), 0);
  const Value low = minimum(zero, reduce(flatten(x), Reduction::minimum, {0}));
  const Value high = maximum(zero, reduce(flatten(x), Reduction::maximum, {0}));
  const Value scale = where(equal(high, low), 1, (high - low) / 255);
  return {scale, round_and_shift(-low / scale, std::nullopt, ElementType::uint8)};
}

}  // namespace sofie::onnx
