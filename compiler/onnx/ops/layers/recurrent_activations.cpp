#include "compiler/onnx/ops/layers/recurrent_activations.hpp"

#include <cctype>

#include "compiler/onnx/ops/common/layer_parts.hpp"

namespace sofie::onnx {
namespace {

/// A list from which each activation that has such a coefficient takes the next.
class Coefficients {
 public:
  /// Other formats than ONNX have doubles, which come under a name of their own.
  Coefficients(const Node& node, const std::string& name) {
    const auto floats = node.optional_attr<std::vector<float>>(name).value_or(std::vector<float>{});
    values_ = node.optional_attr<std::vector<double>>(name + "_as_doubles")
                  .value_or(std::vector<double>(floats.begin(), floats.end()));
  }
  explicit Coefficients(float value) : values_{value} {}

  double next(float fallback) { return taken_ < values_.size() ? values_[taken_++] : fallback; }

 private:
  std::vector<double> values_;
  std::size_t taken_ = 0;
};

GateActivation activation_named(const std::string& spelling, Coefficients& alphas, Coefficients& betas) {
  std::string name = spelling;
  for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));

  if (name == "sigmoid") return [](Value x) { return sigmoid(x); };
  if (name == "tanh") return [](Value x) { return tanh(x); };
  if (name == "relu") return [](Value x) { return relu(x); };
  if (name == "softsign") return [](Value x) { return x / (abs(x) + 1); };
  if (name == "softplus") return [](Value x) { return apply(Fn::softplus, {x}); };
  if (name == "leakyrelu") return [a = alphas.next(0.01F)](Value x) { return where(less(x, 0), x * a, x); };
  if (name == "thresholdedrelu") return [a = alphas.next(1)](Value x) { return where(greater(x, a), x, 0); };
  if (name == "elu") return [a = alphas.next(1)](Value x) { return elu(x, a); };
  if (name == "affine") return [a = alphas.next(1), b = betas.next(0)](Value x) { return x * a + b; };
  if (name == "scaledtanh") return [a = alphas.next(1), b = betas.next(1)](Value x) { return tanh(x * b) * a; };
  if (name == "hardsigmoid") {
    return [a = alphas.next(0.2F), b = betas.next(0.5F)](Value x) { return clamp(x * a + b, 0, 1); };
  }
  throw invalid("'{}' is not a known activation", spelling);
}

}  // namespace

GateActivation named_activation(const std::string& name, float alpha, float beta) {
  Coefficients alphas(alpha), betas(beta);
  return activation_named(name, alphas, betas);
}

std::vector<std::vector<GateActivation>> gate_activations(const Node& node, int directions,
                                                          const std::vector<std::string>& defaults) {
  const auto names = node.optional_attr<std::vector<std::string>>("activations").value_or(std::vector<std::string>{});
  const std::size_t count = defaults.size();
  // RNN's own default names the activations of two directions, and exporters copy it.
  if (!names.empty() && names.size() != count * directions && names.size() != count * 2) {
    throw invalid("the attribute 'activations' has {} names, but needs {}", names.size(), count * directions);
  }
  Coefficients alphas(node, "activation_alpha"), betas(node, "activation_beta");
  std::vector<std::vector<GateActivation>> functions(directions);
  for (std::size_t i = 0; i < count * directions; ++i) {
    functions[i / count].push_back(activation_named(names.empty() ? defaults[i % count] : names[i], alphas, betas));
  }
  return functions;
}

}  // namespace sofie::onnx
