// The quantised operators that ONNX Runtime's quantiser writes in its own domain, com.microsoft.
#include "compiler/onnx/ops/quantization/quantized.hpp"
#include "compiler/onnx/import/registry.hpp"
#include "compiler/onnx/ops/common/checked_inputs.hpp"
#include "compiler/onnx/ops/common/layer_parts.hpp"
#include "compiler/onnx/ops/families.hpp"
#include "compiler/onnx/ops/layers/recurrent.hpp"
#include "compiler/onnx/ops/windows/pooling.hpp"
#include "compiler/onnx/ops/windows/window_attributes.hpp"

namespace sofie::onnx {
namespace {

/// Input i, whose scale and zero point follow it, as float.
Value real_input(const Node& n, int i) { return Quantization::of(n, i + 1, n.input(i).dtype()).decode(n.input(i)); }

/// The output's scale and zero point, from input i on. Its type is that of input 0 unless the zero point tells.
Quantization output_range(const Node& n, int i) { return Quantization::of(n, i, n.input(0).dtype()); }

Values import_quantized_add(Node& n) {
  const Quantization a = Quantization::of(n, 1, n.input(0).dtype()), b = Quantization::of(n, 4, n.input(3).dtype());
  const Quantization y = output_range(n, 6);
  const auto real = [](Value q) { return cast(q, DType::f32); };
  const Value a_ratio = a.scale / y.scale, b_ratio = b.scale / y.scale;
  const Value offset = real(y.zero_point) - apply(Fn::fma, {a_ratio, real(a.zero_point), b_ratio * real(b.zero_point)});
  const Value rest = apply(Fn::fma, {real(n.input(3)), b_ratio, offset});
  return {round_and_shift(apply(Fn::fma, {real(n.input(0)), a_ratio, rest}), std::nullopt, y.type())};
}

Values import_quantized_mul(Node& n) {
  const Quantization a = Quantization::of(n, 1, n.input(0).dtype()), b = Quantization::of(n, 4, n.input(3).dtype());
  const Quantization y = output_range(n, 6);
  const Value products = a.steps(n.input(0)) * b.steps(n.input(3));
  return {y.from_shifted(products * (a.scale * b.scale / y.scale))};
}

Values import_quantized_sigmoid(Node& n) { return {output_range(n, 3).encode(sigmoid(real_input(n, 0)))}; }

Values import_quantized_leaky_relu(Node& n) {
  const Value x = real_input(n, 0);
  return {output_range(n, 3).encode(where(less(x, 0), x * n.float_attr("alpha", 0.01F), x))};
}

Values import_quantized_softmax(Node& n) {
  const Value x = real_input(n, 0);
  const int axis = x.axis(n.int_attr("axis", -1));
  const bool whole_tail = n.attr<std::int64_t>("opset") < 13;
  const Value y = reshape(softmax(whole_tail ? merge_axes(x, axis, x.rank()) : x, axis), x.shape());
  const Quantization range = output_range(n, 3);
  return {range.from_steps(y * floor(1 / range.scale))};  // ONNX Runtime counts only whole steps in 1.
}

Values import_quantized_concat(Node& n) {
  const Quantization y = Quantization::of(n, 0, n.input(2).dtype());
  Values parts;
  for (int i = 2; i < n.input_count(); i += 3) parts.push_back(y.encode(real_input(n, i)));
  return {concat(parts, parts[0].axis(n.attr<std::int64_t>("axis")))};
}

Values import_quantized_where(Node& n) {
  const Value yes = real_input(n, 1), no = real_input(n, 4);
  return {Quantization::of(n, 7, n.input(1).dtype()).encode(where(n.input(0), yes, no))};
}

/// Applies a function of channels-first images in the layout that the node has.
template <class Function>
Value in_layout(const Node& n, Value x, const Function& function) {
  return n.flag("channels_last") ? to_channels_last(function(to_channels_first(x))) : function(x);
}

Values import_quantized_conv(Node& n) {
  return {in_layout(n, n.input(0), [&](Value x) { return quantized_conv(n, x); })};
}

Values import_channels_last_max_pool(Node& n) {
  const Value image = n.input(0), x = to_channels_first(image);
  const WindowAttributes attributes(n, kernel_shape(n, spatial_rank(x)));
  const Window window = attributes.over(spatial_extents(x), n.flag("ceil_mode") ? Rounding::up : Rounding::down);
  return {pool(image, window, Reduction::maximum)};
}

Values import_quantized_average_pool(Node& n) {
  const Quantization y = output_range(n, 3);
  return {y.from_shifted(in_layout(n, real_input(n, 0), [&](Value x) { return average_pool(n, x); }) / y.scale)};
}

Values import_quantized_global_average_pool(Node& n) {
  const Quantization x = Quantization::of(n, 1, n.input(0).dtype()), y = output_range(n, 3);
  return {in_layout(n, centered(n.input(0), x.zero_point), [&](Value image) {
    const Value pixels = merge_axes(image, image.axis(2), image.rank());
    Shape shape{image.dim(0), image.dim(1)};
    shape.resize(image.rank(), 1);
    const Value ratio = x.scale / (y.scale * from_dim(n.graph(), pixels.dim(2), DType::f32));
    return reshape(y.from_steps(cast(sum(pixels, {2}), DType::f32) * ratio), shape);
  })};
}

Values import_quantized_gemm(Node& n) {
  const auto matrix = [&](int i, const char* transposed) {
    return n.flag(transposed) ? swap_axes(ranked_input(n, i, 2), 0, 1) : ranked_input(n, i, 2);
  };
  const Value a = matrix(0, "transA"), b = matrix(3, "transB");
  const Quantization a_range = Quantization::of(n, 1, a.dtype());
  const Value rows = centered(a, a_range.zero_point);
  Value sums = matmul(rows, centered(b, parameter_along(n, 5, b, 1)));
  if (n.has_input(6)) sums = sums + broadcast_to(n.input(6), sums.shape());
  const Value scale = n.float_attr("alpha", 1) * a_range.scale * scale_along(n, 4, b, 1);
  if (!n.has_input(7)) return {cast(sums, DType::f32) * scale};
  const Quantization y = output_range(n, 7);
  return {y.from_steps(cast(sums, DType::f32) * (scale / y.scale))};
}

Values import_matmul_integer_to_float(Node& n) {
  const Value a_scale = scale_along(n, 2, n.input(0), -2), b_scale = scale_along(n, 3, n.input(1), -1);
  return {plus_bias(n, 6, cast(integer_matmul(n, 0, 4, 1, 5), DType::f32) * (a_scale * b_scale))};
}

/// Quantises x over its whole range, and multiplies it by centered weights.
Value dynamic_product(Value x, Value weights, Value weight_scale) {
  const Quantization range = Quantization::covering(x);
  const Value sums = matmul(centered(range.encode(x), range.zero_point), weights);
  return cast(sums, DType::f32) * (range.scale * weight_scale);
}

Values import_dynamic_matmul(Node& n) {
  const Value b = n.input(1), weights = centered(b, parameter_along(n, 3, b, -1)), scale = scale_along(n, 2, b, -1);
  return {plus_bias(n, 4, dynamic_product(float_input(n, 0), weights, scale))};
}

Values import_dynamic_lstm(Node& n) {
  const std::int64_t directions = n.string_attr("direction", "forward") == "bidirectional" ? 2 : 1;
  const Dim gates = Dim(n.attr<std::int64_t>("hidden_size")) * 4;
  // The scale and the zero point are one per direction, or one per direction and column.
  const auto product = [&](int weights_input, int scale_input, int direction) {
    const auto own_part = [&](int i, const Shape& shape) { return pick(shaped_input(n, i, shape), 0, direction); };
    const Shape per_scale = n.input(scale_input).rank() == 1 ? Shape{directions} : Shape{directions, gates};
    const Value scale = own_part(scale_input, per_scale), zero_point = own_part(scale_input + 1, per_scale);
    const Value weights =
        centered(own_part(weights_input, {directions, n.input(weights_input).dim(1), gates}), zero_point);
    return [=](Value x) { return dynamic_product(x, weights, scale); };
  };
  return lstm(n, [&](int direction) { return LstmProducts{product(1, 8, direction), product(2, 10, direction)}; });
}

}  // namespace

void add_microsoft_quantized(Registry& registry) {
  registry.add("com.microsoft.QLinearAdd", import_quantized_add);
  registry.add("com.microsoft.QLinearMul", import_quantized_mul);
  registry.add("com.microsoft.QLinearSigmoid", import_quantized_sigmoid);
  registry.add("com.microsoft.QLinearLeakyRelu", import_quantized_leaky_relu);
  registry.add("com.microsoft.QLinearSoftmax", import_quantized_softmax);
  registry.add("com.microsoft.QLinearConcat", import_quantized_concat);
  registry.add("com.microsoft.QLinearWhere", import_quantized_where);
  registry.add("com.microsoft.QLinearAveragePool", import_quantized_average_pool);
  registry.add("com.microsoft.QLinearGlobalAveragePool", import_quantized_global_average_pool);
  registry.add("com.microsoft.QGemm", import_quantized_gemm);
  registry.add("com.microsoft.MatMulIntegerToFloat", import_matmul_integer_to_float);
  registry.add("com.microsoft.DynamicQuantizeMatMul", import_dynamic_matmul);
  registry.add("com.microsoft.DynamicQuantizeLSTM", import_dynamic_lstm);
  registry.add("com.microsoft.QLinearConv", import_quantized_conv);
  registry.add("com.microsoft.NhwcMaxPool", import_channels_last_max_pool);
}

}  // namespace sofie::onnx
