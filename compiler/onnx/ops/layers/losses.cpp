// NegativeLogLikelihoodLoss and SoftmaxCrossEntropyLoss.
#include "compiler/onnx/import/registry.hpp"
#include "compiler/onnx/ops/common/layer_parts.hpp"
#include "compiler/onnx/ops/families.hpp"

namespace sofie::onnx {
namespace {

enum class Summary { mean, sum, none };

/// Of log-probabilities [batch, classes, ...]. Input 1 holds the true classes, and input 2 a weight for each class.
Value loss_of(const Node& n, Value log_probabilities) {
  Shape shape = log_probabilities.shape();
  shape.erase(shape.begin() + 1);
  Value target = shaped_input(n, 1, shape);
  if (!is_integer(target.dtype()))
    throw invalid("input '{}' must hold integers, not {}", n.input_name(1), name_of(target.dtype()));
  target = cast(target, DType::i64);

  const auto ignored_class = n.optional_attr<std::int64_t>("ignore_index");
  const Value ignored = ignored_class ? equal(target, from_dim(n.graph(), *ignored_class)) : Value();
  const auto unless_ignored = [&](Value x) { return ignored ? where(ignored, 0, x) : x; };
  target = unless_ignored(target);

  const Value picked = squeeze(gather_elements(log_probabilities, unsqueeze(target, 1), 1), 1);
  const Value weight =
      n.has_input(2) ? gather(shaped_input(n, 2, {log_probabilities.dim(1)}), target, 0) : full_like(picked, 1);
  const Value loss = unless_ignored(-picked * weight);

  const auto summary = static_cast<Summary>(n.choice("reduction", {"mean", "sum", "none"}));
  if (summary == Summary::none) return loss;
  const Value total = sum(flatten(loss), {0});
  return summary == Summary::sum ? total : total / sum(flatten(unless_ignored(weight)), {0});
}

Values import_softmax_cross_entropy(Node& n) {
  const Value log_probabilities = log_softmax(channels_input(n, 0), 1);
  return {loss_of(n, log_probabilities), log_probabilities};
}

}  // namespace

void add_losses(Registry& registry) {
  registry.add("NegativeLogLikelihoodLoss", [](Node& n) { return Values{loss_of(n, channels_input(n, 0))}; });
  registry.add("SoftmaxCrossEntropyLoss", import_softmax_cross_entropy);
}

}  // namespace sofie::onnx
