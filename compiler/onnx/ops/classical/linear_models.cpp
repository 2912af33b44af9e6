// Linear models and support vector machines (ai.onnx.ml). Two-class conventions are ONNX Runtime's.
#include <algorithm>

#include "compiler/ir/portable_kernel.hpp"
#include "compiler/onnx/import/registry.hpp"
#include "compiler/onnx/ops/classical/classical.hpp"
#include "compiler/onnx/ops/families.hpp"
#include "runtime_templates/kernels/support_vectors.hpp"

namespace sofie::onnx {
namespace {

constexpr const char* support_vectors_header = "runtime_templates/kernels/support_vectors.hpp";

Value vector_attr(const Node& n, const std::string& name, std::int64_t size) {
  sized(numbers_attr(n, name), static_cast<std::size_t>(size), name);
  return trained_vector(n, name);
}

/// The input rows, and an attribute that lists `count` vectors of as many features, as a matrix [features, count].
std::pair<Value, Value> rows_and_columns(const Node& n, const std::string& name, std::int64_t count) {
  const std::vector<double> values = numbers_attr(n, name);
  if (count < 1 || values.empty() || std::ssize(values) % count != 0) {
    throw invalid("the {} elements of '{}' do not make {} vectors", values.size(), name, count);
  }
  const std::int64_t features = std::ssize(values) / count;
  const Value vectors = reshape(trained_vector(n, name), {count, features});
  return {with_dim(feature_rows(n.input(0)), 1, features, "the input"), swap_axes(vectors, 0, 1)};
}

Value dot_coefficients(const Node& n, std::int64_t count) {
  const auto [x, weights] = rows_and_columns(n, "coefficients", count);
  return matmul(x, weights);
}

Value linear_scores(const Node& n, std::int64_t count) {
  const Value y = dot_coefficients(n, count);
  return numbers_attr(n, "intercepts").empty() ? y : y + vector_attr(n, "intercepts", count);
}

Values import_linear_regressor(Node& n) {
  return {post_transform(n, linear_scores(n, n.int_attr("targets", 1)), post_transform_attr(n))};
}

Values import_linear_classifier(Node& n) {
  n.ignore_attr("multi_class");
  const Ints labels = class_labels(n, "classlabels_ints");
  const PostTransform transform = post_transform_attr(n);
  if (labels.size() == 2 && numbers_attr(n, "intercepts").size() == 1) {
    const Value score = linear_scores(n, 1);
    return {binary_label(greater(score, 0), labels), scores_of_two(n, score, 1 - score, transform)};
  }
  const Value scores = linear_scores(n, std::ssize(labels));
  return {best_label(scores, labels), post_transform(n, scores, transform)};
}

/// [rows, count]: the kernel function of each row and each support vector.
Value kernel_values(const Node& n, std::int64_t count) {
  enum { linear, polynomial, radial, sigmoidal };
  const int type = n.choice("kernel_type", {"LINEAR", "POLY", "RBF", "SIGMOID"});
  std::vector<double> parameters = numbers_attr(n, "kernel_params");
  if (parameters.empty()) parameters.resize(3);
  sized(parameters, 3, "kernel_params");
  n.mark_trained("kernel_params");
  const auto parameter = [&](const char* name, std::size_t i) {
    return n.trained(name, Tensor::scalar(DType::f32, parameters[i]));
  };

  const auto [x, points] = rows_and_columns(n, "support_vectors", count);
  if (type == radial) {
    const auto kernel = portable_kernel("squared_distances", support_vectors_header, sofie_runtime::squared_distances);
    return exp(-parameter("gamma", 0) *
               call(n.graph(), kernel, x.dim(0), {x, points}, {{DType::f32, {x.dim(0), count}}}, {x.dim(1), count})[0]);
  }
  const Value dot = matmul(x, points);
  if (type == linear) return dot;
  const Value scaled = parameter("gamma", 0) * dot, base = scaled + parameter("coef0", 1);
  if (type == sigmoidal) return tanh(base);
  const double degree = n.known(parameter("degree", 2)).value().double_at(0);
  return degree == 2 ? base * base : degree == 3 ? base * base * base : apply(Fn::pow, {base, degree});
}

/// A machine without support vectors is linear, whatever it says of its kernel.
Value scores_without_supports(const Node& n, std::int64_t count) {
  for (const char* name : {"kernel_type", "kernel_params", "support_vectors", "prob_a", "prob_b"}) n.ignore_attr(name);
  if (numbers_attr(n, "rho").empty()) throw invalid("the attribute 'rho' is missing");
  const Value dot = dot_coefficients(n, count);
  return dot + pick(trained_vector(n, "rho"), 0, 0);
}

Values import_svm_regressor(Node& n) {
  warn_of_ignored(n, post_transform_attr(n));
  const std::int64_t count = n.int_attr("n_supports", 0);
  Value y;
  if (count == 0) {
    y = scores_without_supports(n, 1);
  } else {
    const Value kernels = kernel_values(n, count);
    y = matmul(kernels, unsqueeze(vector_attr(n, "coefficients", count), 1)) + vector_attr(n, "rho", 1);
  }
  return {n.flag("one_class") ? where(greater(y, 0), full_like(y, 1), -1) : y};
}

struct Contests {
  Value margins;  ///< [rows, pairs]: for each pair of classes i < j, positive if i wins.
  Value wins;     ///< [rows, classes]: how many of its contests each class wins.
};

Contests one_against_one(const Node& n, const Ints& supports) {
  const std::int64_t classes = std::ssize(supports), pairs = classes * (classes - 1) / 2;
  Ints starts{0};
  for (const std::int64_t count : supports) {
    if (count < 0 || count > max_extent) throw invalid("'vectors_per_class' has the count {}", count);
    starts.push_back(starts.back() + count);
  }
  const Value kernels = kernel_values(n, starts.back()), rho = vector_attr(n, "rho", pairs);
  const auto coefficients = sized(numbers_attr(n, "coefficients"), (classes - 1) * starts.back(), "coefficients");
  // Which vectors belong to which class is in the matrix too, so a weight file may divide them differently.
  n.mark_trained("vectors_per_class");

  // A support vector has one coefficient for each class but its own.
  const Tensor weights(DType::f32, {starts.back(), pairs}), outcomes(DType::f32, {pairs, classes});
  std::vector<double> wins_by_default(classes);
  for (std::int64_t i = 0, pair = 0; i < classes; ++i) {
    for (std::int64_t j = i + 1; j < classes; ++j, ++pair) {
      for (const auto& [own, row] : {std::pair{i, j - 1}, {j, i}}) {
        for (std::int64_t v = starts[own]; v < starts[own + 1]; ++v) {
          weights.as<float>()[v * pairs + pair] = static_cast<float>(coefficients[row * starts.back() + v]);
        }
      }
      outcomes.as<float>()[pair * classes + i] = 1;
      outcomes.as<float>()[pair * classes + j] = -1;
      ++wins_by_default[j];
    }
  }
  const Value margins = matmul(kernels, n.trained("coefficients", weights)) + rho;
  const Value first_wins = cast(greater(margins, 0), DType::f32);
  return {margins,
          matmul(first_wins, constant(n.graph(), outcomes)) + constant_vector(n.graph(), DType::f32, wins_by_default)};
}

/// Platt's scaling gives the chances within each pair, and those are then reconciled.
Value class_probabilities(const Node& n, Value margins, std::int64_t classes) {
  constexpr double least = 1e-7;
  const std::int64_t pairs = *margins.dim(1).constant();
  const Value slope = vector_attr(n, "prob_a", pairs), offset = vector_attr(n, "prob_b", pairs);
  const Value chances = clamp(sigmoid(-(margins * slope + offset)), least, 1 - least);
  const Dim rows = margins.dim(0);
  return call(n.graph(), portable_kernel("couple_pairs", support_vectors_header, sofie_runtime::couple_pairs), rows,
              {chances}, {{DType::f32, {rows, classes}}, {DType::f32, {rows, classes + 1, classes}}}, {classes})[0];
}

Values import_svm_classifier(Node& n) {
  const Ints labels = class_labels(n, "classlabels_ints"), supports = n.ints_attr("vectors_per_class", {});
  const std::int64_t classes = std::ssize(labels);
  if (classes < 2) throw invalid("there must be at least two classes");
  const PostTransform transform = post_transform_attr(n);
  if (std::count(supports.begin(), supports.end(), 0) == std::ssize(supports)) {
    const Value scores = scores_without_supports(n, classes);
    if (classes == 2)
      n.warn("the higher score gives the label, as ONNX says; ONNX Runtime may take the second class for either");
    return {best_label(scores, labels), post_transform(n, scores, transform)};
  }

  const auto [margins, wins] = one_against_one(n, sized(supports, labels.size(), "vectors_per_class"));
  const Value label = best_label(wins, labels);
  if (numbers_attr(n, "prob_a").size() + numbers_attr(n, "prob_b").size() > 0) {
    return {label, post_transform(n, class_probabilities(n, margins, classes), transform)};
  }
  if (classes > 2) return {label, post_transform(n, margins, transform)};
  return {label, scores_of_two(n, margins, transform == PostTransform::none ? -margins : 1 - margins, transform)};
}

}  // namespace

void add_linear_models(Registry& registry) {
  registry.add("ai.onnx.ml.LinearRegressor", import_linear_regressor, Halves::widened, lone_score_note);
  registry.add("ai.onnx.ml.LinearClassifier", import_linear_classifier, Halves::widened, two_classes_note);
  registry.add("ai.onnx.ml.SVMRegressor", import_svm_regressor, Halves::widened,
               "As in ONNX Runtime, post_transform has no effect.");
  registry.add("ai.onnx.ml.SVMClassifier", import_svm_classifier, Halves::widened, two_classes_note);
}

}  // namespace sofie::onnx
