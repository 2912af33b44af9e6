// The fused operators that ONNX Runtime's optimiser writes. They are taken apart again, and the passes fuse them anew.
#include <numeric>

#include "compiler/onnx/import/registry.hpp"
#include "compiler/onnx/ops/common/checked_inputs.hpp"
#include "compiler/onnx/ops/common/layer_parts.hpp"
#include "compiler/onnx/ops/families.hpp"
#include "compiler/onnx/ops/layers/recurrent_activations.hpp"
#include "compiler/onnx/ops/windows/convolution.hpp"

namespace sofie::onnx {
namespace {

/// Applies the function in the attribute `activation`, with its first and second coefficient.
Value activate(const Node& n, Value x, float alpha, float beta) {
  const std::string name = n.string_attr("activation", "");
  if (name.empty()) return x;
  if (name == "Clip") return clamp(x, alpha, beta);
  if (name == "Selu") return named_activation("Elu", alpha, 0)(x) * n.attr<float>("activation_gamma");
  if (name == "ParametricSoftplus") return apply(Fn::softplus, {x * beta}) * alpha;
  return named_activation(name, alpha, beta)(x);
}

/// Input 0 and the addend are images in the layout that `from_layout` turns into ONNX's.
Value fused_conv(Node& n, Value (*from_layout)(Value)) {
  Value y = convolve(n, from_layout(float_input(n, 0)), n.input(1), n.optional_input(2));
  if (n.has_input(3)) y = y + with_shape(from_layout(n.input(3)), y.shape(), input_label(n, 3));
  auto coefficients = n.optional_attr<std::vector<float>>("activation_params").value_or(std::vector<float>{});
  const std::string name = n.string_attr("activation", "");
  const std::size_t needed = name == "Clip" || name == "HardSigmoid" ? 2 : name == "LeakyRelu" ? 1 : 0;
  if (coefficients.size() < needed) throw invalid("{} needs {} numbers in 'activation_params'", name, needed);
  coefficients.resize(2);
  return activate(n, y, coefficients[0], coefficients[1]);
}

Values import_fused_conv(Node& n) {
  return {fused_conv(n, [](Value x) { return x; })};
}

Values import_channels_last_fused_conv(Node& n) { return {to_channels_last(fused_conv(n, to_channels_first))}; }

/// Unlike those of NhwcFusedConv, its weights are channels-last too.
Values import_channels_last_conv(Node& n) {
  const Value x = to_channels_first(float_input(n, 0)), w = to_channels_first(n.input(1));
  return {to_channels_last(convolve(n, x, w, n.optional_input(2)))};
}

Values import_fused_gemm(Node& n) {
  const Value y = registry().find("", "Gemm")->import(n)[0];
  const float alpha = n.float_attr("activation_alpha", 0);
  return {activate(n, y, alpha, n.float_attr("activation_beta", 0))};
}

Values import_fused_matmul(Node& n) {
  const auto operand = [&](int i, const std::string& side) {
    Value x = float_input(n, i);
    if (n.flag("transBatch" + side)) x = move_axis(x, 0, -2);
    return n.flag("trans" + side) && x.rank() > 1 ? swap_axes(x, -1, -2) : x;
  };
  const Value a = operand(0, "A"), y = matmul(a, operand(1, "B"));
  const float alpha = n.float_attr("alpha", 1);
  return {alpha == 1 ? y : y * alpha};
}

Value biased_input(const Node& n) { return plus_bias(n, 1, float_input(n, 0)); }

Values import_biased_gelu(Node& n) { return {apply(Fn::gelu, {biased_input(n)})}; }

Values import_fast_gelu(Node& n) { return {tanh_gelu(biased_input(n))}; }

Values import_product_with_gelu(Node& n) { return {tanh_gelu(plus_bias(n, 2, matmul(float_input(n, 0), n.input(1))))}; }

Values import_gated_gelu(Node& n) {
  const Value x = biased_input(n), halves = split_axis(x, -1, {2, floor_div(x.dim(-1), 2)});
  return {pick(halves, -2, 0) * apply(Fn::gelu, {pick(halves, -2, 1)})};
}

Values import_bias_and_skip(Node& n) { return {biased_input(n) + shaped_input(n, 2, n.input(0).shape())}; }

Values import_quick_gelu(Node& n) {
  const Value x = float_input(n, 0);
  const float alpha = n.float_attr("alpha", 1.702F);
  return {x * sigmoid(alpha == 1 ? x : x * alpha)};
}

/// The reciprocal of the root mean square, over the axes from `axis` on.
Value inverse_rms(Value x, int axis, double epsilon) {
  std::vector<int> axes(x.rank() - axis);
  std::iota(axes.begin(), axes.end(), axis);
  return 1 / sqrt(mean(x * x, axes, Keep::axes) + epsilon);
}

Values import_simplified_normalization(Node& n) {
  n.ignore_attr("stash_type");
  const Value x = float_input(n, 0);
  const Value factor = inverse_rms(x, x.axis(n.int_attr("axis", -1)), n.float_attr("epsilon", 1e-5F)), y = x * factor;
  n.set_output_type(0, n.input_type(1));
  n.set_output_type(1, ElementType::float32);
  return {y * broadcast_to(cast(float_input(n, 1), x.dtype()), x.shape()), factor};
}

/// The simplified form does not subtract the mean, and has no input for a shift.
Values skip_normalization(Node& n, bool simplified) {
  const Value given = float_input(n, 0);
  const Value x = plus_bias(n, simplified ? 3 : 4, given + broadcast_to(n.input(1), given.shape()));
  const int last = x.axis(-1);
  const float epsilon = n.float_attr("epsilon", 1e-12F);
  const Value centre = mean(x, {last}, Keep::axes), factor = inverse_rms(simplified ? x : x - centre, last, epsilon);
  const Value normalized = simplified ? x * factor : normalize(x, last, epsilon);
  const Value scale = shaped_input(n, 2, {x.dim(last)});
  const bool is_shifted = !simplified && n.has_input(3);
  const Value y =
      is_shifted ? scaled_and_shifted(normalized, scale, shaped_input(n, 3, {x.dim(last)})) : normalized * scale;
  for (const int output : {1, 2}) n.set_output_type(output, ElementType::float32);
  return {y, centre, factor, x};
}

/// GroupNorm, and SkipGroupNorm, which first adds a bias and an image or one number per sample and channel.
Values import_group_norm(Node& n) {
  const bool is_channels_last = n.flag("channels_last", true);
  const auto in_layout = [&](Value x) { return is_channels_last ? x : to_channels_first(x); };
  const auto image = [&](int i) {
    return is_channels_last ? float_input(n, i, 4) : to_channels_last(float_input(n, i, 4));
  };
  Value x = image(0);
  if (n.has_input(3)) {
    const Value skip = n.input(3).rank() == 2 ? unsqueeze(unsqueeze(n.input(3), 1), 1) : image(3);
    x = plus_bias(n, 4, x + broadcast_to(skip, x.shape()));
  }
  const std::int64_t groups = n.attr<std::int64_t>("groups");
  if (groups < 1) throw invalid("the attribute 'groups' is {}, but must be positive", groups);
  const Value planes = to_channels_first(x), grouped = split_axis(planes, 1, {groups, floor_div(x.dim(3), groups)});
  const Value normalized = reshape(normalize(grouped, 2, n.float_attr("epsilon", 1e-5F)), planes.shape());
  const Value y = to_channels_last(normalized) * shaped_input(n, 1, {x.dim(3)}) + shaped_input(n, 2, {x.dim(3)});
  return {in_layout(n.attr<std::int64_t>("activation") == 0 ? y : y * sigmoid(y)), in_layout(x)};
}

}  // namespace

void add_microsoft_fused(Registry& registry) {
  registry.add("com.microsoft.FusedConv", import_fused_conv);
  registry.add("com.microsoft.NhwcFusedConv", import_channels_last_fused_conv);
  registry.add("com.microsoft.NhwcConv", import_channels_last_conv);
  registry.add("com.microsoft.FusedGemm", import_fused_gemm);
  registry.add("com.microsoft.FusedMatMul", import_fused_matmul);
  registry.add("com.microsoft.TransposeMatMul", import_fused_matmul);
  registry.add("com.microsoft.GemmFastGelu", import_product_with_gelu);
  registry.add("com.microsoft.BiasAdd", import_bias_and_skip);
  registry.add("com.microsoft.BiasSplitGelu", import_gated_gelu);
  registry.add("com.microsoft.GroupNorm", import_group_norm);
  registry.add("com.microsoft.SkipGroupNorm", import_group_norm);
  registry.add("com.microsoft.Gelu", import_biased_gelu);
  registry.add("com.microsoft.BiasGelu", import_biased_gelu);
  registry.add("com.microsoft.FastGelu", import_fast_gelu);
  registry.add("com.microsoft.QuickGelu", import_quick_gelu);
  registry.add("com.microsoft.SkipLayerNormalization", [](Node& n) { return skip_normalization(n, false); });
  registry.add("com.microsoft.SkipSimplifiedLayerNormalization", [](Node& n) { return skip_normalization(n, true); });
  registry.add("SimplifiedLayerNormalization", import_simplified_normalization, Halves::widened,
               "Not part of ONNX, although ONNX Runtime puts it in the default domain.");
}

}  // namespace sofie::onnx
