// Activation functions, and the softmax family.
#include "compiler/onnx/import/registry.hpp"
#include "compiler/onnx/ops/common/layer_parts.hpp"
#include "compiler/onnx/ops/families.hpp"

namespace sofie::onnx {
namespace {

Value softplus(Value x) { return apply(Fn::softplus, {x}); }
Value leaky(Value x, Operand slope) { return where(less(x, 0), x * slope, x); }
Value hard_sigmoid(Value x, double alpha, double beta) { return clamp(x * alpha + beta, 0, 1); }

Value selu(Node& n, Value x) {
  const bool is_old = n.opset() < 6;
  const float alpha = n.float_attr("alpha", is_old ? 1.6732F : 1.67326319F);
  return n.float_attr("gamma", is_old ? 1.0507F : 1.05070102F) * elu(x, alpha);
}

Value celu(Node& n, Value x) {
  const float alpha = n.float_attr("alpha", 1);
  if (alpha == 0) throw invalid("the attribute 'alpha' must not be 0");
  return elu(x, alpha, alpha);
}

Value gelu(Node& n, Value x) {
  return n.choice("approximate", {"none", "tanh"}) == 0 ? apply(Fn::gelu, {x}) : tanh_gelu(x);
}

Value swish(Node& n, Value x) {
  const float alpha = n.float_attr("alpha", 1);
  return x * sigmoid(alpha == 1 ? x : x * alpha);
}

/// The activation of input 0, times input 1.
Importer gated_by(Value (*activation)(Node&, Value)) {
  return [activation](Node& n) {
    const Value gate = float_input(n, 0), linear = shaped_input(n, 1, gate.shape());
    return Values{activation(n, gate) * linear};
  };
}

Values import_prelu(Node& n) {
  const Value x = n.input(0), slope = n.input(1);
  const bool is_per_channel = n.opset() < 7 && slope.rank() == 1;
  return {leaky(x, is_per_channel ? padded_to_rank(slope, x.rank() - 1) : slope)};
}

Values import_shrink(Node& n) {
  const float bias = n.float_attr("bias", 0), threshold = n.float_attr("lambd", 0.5F);
  return {through_floats(n.input(0), [&](Value x) {
    const Value above = where(greater(x, threshold), x - bias, 0);
    return where(less(x, -threshold), x + bias, above);
  })};
}

Value hardmax(Value x, int axis) {
  const Value best = top_k(x, axis, min(x.dim(axis), 1), true).indices;
  return cast(equal(iota(x.graph(), x.shape(), axis), broadcast_to(best, x.shape())), x.dtype());
}

/// Before opset 13, these operators work on all the axes from `axis` on, as if they were one.
Importer along_axis(Value (*function)(Value, int)) {
  return [function](Node& n) {
    const Value x = float_input(n, 0);
    const bool is_old = n.opset() < 13;
    const int axis = x.axis(n.int_attr("axis", is_old ? 1 : -1));
    return Values{reshape(function(is_old ? merge_axes(x, axis, x.rank()) : x, axis), x.shape())};
  };
}

}  // namespace

void add_activations(Registry& registry) {
  const auto add = [&](const std::string& name, Value (*function)(Node&, Value)) {
    registry.add(name, [function](Node& n) { return Values{function(n, float_input(n, 0))}; });
  };
  add("Celu", celu);
  add("Elu", [](Node& n, Value x) { return elu(x, n.float_attr("alpha", 1)); });
  add("Gelu", gelu);
  add("HardSigmoid",
      [](Node& n, Value x) { return hard_sigmoid(x, n.float_attr("alpha", 0.2F), n.float_attr("beta", 0.5F)); });
  add("HardSwish", [](Node&, Value x) { return x * hard_sigmoid(x, 1.0 / 6, 0.5); });
  add("LeakyRelu", [](Node& n, Value x) { return leaky(x, n.float_attr("alpha", 0.01F)); });
  add("Mish", [](Node&, Value x) { return x * tanh(softplus(x)); });
  add("Selu", selu);
  add("Sigmoid", [](Node&, Value x) { return sigmoid(x); });
  add("Softplus", [](Node&, Value x) { return softplus(x); });
  add("Softsign", [](Node&, Value x) { return x / (1 + abs(x)); });
  add("Swish", swish);
  add("ThresholdedRelu", [](Node& n, Value x) { return where(greater(x, n.float_attr("alpha", 1)), x, 0); });

  registry.add("GeGLU", gated_by(gelu));
  registry.add("SwiGLU", gated_by(swish));
  registry.add("PRelu", import_prelu);
  registry.add("Relu", [](Node& n) { return Values{relu(n.input(0))}; });
  registry.add("Shrink", import_shrink);

  registry.add("Softmax", along_axis(softmax));
  registry.add("LogSoftmax", along_axis(log_softmax));
  registry.add("Hardmax", along_axis(hardmax));
}

}  // namespace sofie::onnx
