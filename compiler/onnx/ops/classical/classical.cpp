#include "compiler/onnx/ops/classical/classical.hpp"

#include <numbers>
#include "compiler/onnx/import/strings.hpp"

namespace sofie::onnx {
namespace {

const std::vector<std::string> transform_names{"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"};

/// The normal quantile, by Winitzki's inverse error function. It is good to only 0.2%, but is what ONNX's reference
/// and ONNX Runtime compute, down to their short pi.
Value probit(Value p) {
  constexpr double a = 0.147, short_pi = 3.14159;
  const Value x = 2 * p - 1, log_term = log((1 - x) * (1 + x));
  const Value v = 2 / (short_pi * a) + 0.5 * log_term;
  const Value size = sqrt(sqrt(v * v - (1 / a) * log_term) - v) * std::numbers::sqrt2;
  return where(less(x, 0), -size, size);
}

/// Scores of zero stay zero, and the others share the total of 1.
Value softmax_zero(Value scores) {
  const Value top = reduce(scores, Reduction::maximum, {-1}, Keep::axes);
  const Value weights = where(less_equal(abs(scores), 1e-7), 0, exp(scores - top));
  return weights / sum(weights, {-1}, Keep::axes);
}

}  // namespace

std::vector<double> numbers_attr(const Node& n, const std::string& name) {
  if (const auto tensor = n.optional_attr<TensorData>(name + "_as_tensor")) return tensor->values.doubles();
  const auto floats = n.optional_attr<std::vector<float>>(name).value_or(std::vector<float>{});
  return {floats.begin(), floats.end()};
}

Value trained_vector(const Node& n, const std::string& name, DType type) {
  const std::vector<double> values = numbers_attr(n, name);
  n.mark_trained(name + "_as_tensor");
  return n.trained(name, Tensor::from_doubles(type, {std::ssize(values)}, values));
}

Value constant_vector(sofie::Graph& graph, DType type, const std::vector<double>& values) {
  return constant(graph, Tensor::from_doubles(type, {std::ssize(values)}, values));
}

Value constant_vector(sofie::Graph& graph, const Ints& values) {
  return constant(graph, Tensor::from_ints(DType::i64, {std::ssize(values)}, values));
}

Value feature_rows(Value x, DType type) {
  if (x.rank() != 1 && x.rank() != 2) {
    throw invalid("the input must be [rows, features] or [features], but is {}", to_string(x.type()));
  }
  return cast(merge_axes(x, 0, x.rank() - 1), type);
}

PostTransform post_transform_attr(const Node& n) { return PostTransform{n.choice("post_transform", transform_names)}; }

void warn_of_ignored(const Node& n, PostTransform transform) {
  if (transform == PostTransform::none) return;
  n.warn(fmt::format("post_transform {} is not applied to a single score, as in ONNX Runtime, though ONNX asks for it",
                     transform_names[static_cast<std::size_t>(transform)]));
}

Value post_transform(const Node& n, Value scores, PostTransform transform) {
  if (transform == PostTransform::probit) return probit(scores);
  if (scores.dim(-1) == 1) warn_of_ignored(n, transform);
  if (transform == PostTransform::none || scores.dim(-1) == 1) return scores;
  if (transform == PostTransform::logistic) return sigmoid(scores);
  return transform == PostTransform::softmax ? softmax(scores, -1) : softmax_zero(scores);
}

Value scores_of_two(const Node& n, Value score, Value other, PostTransform transform) {
  if (transform == PostTransform::logistic) return sigmoid(concat({-score, score}, 1));
  const Value both = concat({other, score}, 1);
  if (transform == PostTransform::probit) {
    n.warn("PROBIT is applied to the scores of both classes, as ONNX says; ONNX Runtime leaves column 1 undefined");
    return probit(both);
  }
  warn_of_ignored(n, transform);
  return both;
}

Ints class_labels(const Node& n, const std::string& name) {
  const auto strings = n.optional_attr<std::vector<std::string>>("classlabels_strings");
  if (strings && !strings->empty()) {
    n.ignore_attr(name);
    n.set_output_text(0, constant_text(n.graph(), joined_text(*strings)));
    return handles_of(*strings);
  }
  Ints labels = n.attr<Ints>(name);
  if (labels.empty()) throw invalid("'{}' is empty", name);
  return labels;
}

Value best_label(Value scores, const Ints& labels) {
  return gather(constant_vector(scores.graph(), labels), squeeze(top_k(scores, 1, 1, true).indices, 1), 0);
}

Value binary_label(Value is_positive, const Ints& labels) {
  const Value table = constant_vector(is_positive.graph(), labels);
  return where(squeeze(is_positive, 1), pick(table, 0, 1), pick(table, 0, 0));
}

}  // namespace sofie::onnx
