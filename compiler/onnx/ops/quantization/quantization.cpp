// The quantised operators of the default domain.
#include "compiler/onnx/file/tensor_bytes.hpp"
#include "compiler/onnx/import/context.hpp"
#include "compiler/onnx/import/convert.hpp"
#include "compiler/onnx/ops/common/checked_inputs.hpp"
#include "compiler/onnx/ops/families.hpp"
#include "compiler/onnx/ops/quantization/quantized.hpp"

namespace sofie::onnx {
namespace {

/// Input i, a scale or zero point per tensor, per axis or per block, shaped to broadcast against x.
std::optional<Value> granular_parameter(const Node& n, int i, Value x) {
  const std::int64_t block = n.int_attr("block_size", 0), axis = n.int_attr("axis", 1);
  if (block < 0 || block > max_extent) throw invalid("block_size cannot be {}", block);
  if (!n.has_input(i) || n.input(i).size() == 1) return parameter_along(n, i, x, axis);
  if (block == 0) {
    ranked_input(n, i, 1);
    return parameter_along(n, i, x, axis);
  }
  const int blocked = x.axis(axis);
  Shape shape = x.shape();
  shape[blocked] = ceil_div(x.dim(blocked), block);
  const Value per_block = unsqueeze(shaped_input(n, i, shape), blocked + 1);
  shape.insert(shape.begin() + blocked + 1, block);
  return slice(merge_axes(broadcast_to(per_block, shape), blocked, blocked + 2), blocked, 0, x.dim(blocked));
}

/// An attribute that holds the code of a type, or 0 for `fallback`.
ElementType type_attr(const Node& n, const std::string& name, ElementType fallback) {
  const std::int64_t code = n.int_attr(name, 0);
  if (code != static_cast<std::int32_t>(code)) throw invalid("'{}' is {}, which is no type", name, code);
  return code == 0 ? fallback : static_cast<ElementType>(code);
}

Values import_quantize_linear(Node& n) {
  const ElementType implied = n.has_input(2) ? n.input_type(2) : ElementType::uint8;
  const ElementType type = type_attr(n, "output_dtype", implied);
  if (n.has_input(2) && type != implied) {
    throw invalid("output_dtype is {}, but the zero point is {}", name_of(type), name_of(implied));
  }
  const DType storage = storage_type(type);
  if (storage == DType::boolean || bits_of(type) > (is_float(storage) ? 8 : 16)) {
    throw invalid("numbers cannot be quantised to {}", name_of(type));
  }

  const ElementType precision = type_attr(n, "precision", ElementType::float32);
  if (!is_float(storage_type(precision)))
    throw invalid("the precision must be a float type, not {}", name_of(precision));
  const auto rounded = [&](Value x) { return cast(convert(x, precision), DType::f32); };
  const Value x = n.input(0), dividend = rounded(x);
  n.input(1);  // It must not be left out.
  const Value steps = rounded(dividend / rounded(*granular_parameter(n, 1, x)));
  const std::optional<Value> zero_point = granular_parameter(n, 2, x);

  const CastRounding rounding{n.flag("saturate", true)};
  const Value y = is_float(storage) ? convert(zero_point ? steps + *zero_point : steps, type, rounding)
                                    : round_and_shift(steps, zero_point, type);
  n.context().set_output(0, {type, y});
  return {};
}

Values import_dequantize_linear(Node& n) {
  const Value q = n.input(0);
  float_input(n, 1);
  const ElementType scale_type = n.input_type(1);
  const ElementType type = type_attr(n, "output_dtype", exact_type(scale_type) ? scale_type : ElementType::float32);
  if (!is_float(storage_type(type))) throw invalid("output_dtype must be a float type, not {}", name_of(type));
  n.set_output_type(0, type);
  const Value scale = *granular_parameter(n, 1, q);
  return {dequantize(q, scale, granular_parameter(n, 2, q))};
}

Values import_dynamic_quantize_linear(Node& n) {
  const Value x = float_input(n, 0);
  const Quantization range = Quantization::covering(x);
  return {range.encode(x), range.scale, range.zero_point};
}

Values import_matmul_integer(Node& n) { return {integer_matmul(n, 0, 2, 1, 3)}; }

Values import_qlinear_matmul(Node& n) {
  const Value sums = integer_matmul(n, 0, 2, 3, 5);
  const Value a_scale = scale_along(n, 1, n.input(0), -2), b_scale = scale_along(n, 4, n.input(3), -1);
  const Quantization y = Quantization::of(n, 6);
  return {y.from_steps(cast(sums, DType::f32) * (a_scale * b_scale / y.scale))};
}

Values import_conv_integer(Node& n) { return {integer_conv(n, n.input(0), 1, 3, std::nullopt)}; }

Values import_qlinear_conv(Node& n) { return {quantized_conv(n, n.input(0))}; }

}  // namespace

void add_quantization(Registry& registry) {
  for (const std::string domain : {"", "com.microsoft."}) {
    registry.add(domain + "QuantizeLinear", import_quantize_linear, Halves::widened,
                 "As in ONNX Runtime, 16-bit floats are divided in float unless `precision` says otherwise.");
    registry.add(domain + "DequantizeLinear", import_dequantize_linear);
  }
  registry.add("DynamicQuantizeLinear", import_dynamic_quantize_linear);
  registry.add("MatMulInteger", import_matmul_integer);
  registry.add("ConvInteger", import_conv_integer);
  registry.add("QLinearMatMul", import_qlinear_matmul);
  registry.add("QLinearConv", import_qlinear_conv);
}

}  // namespace sofie::onnx
