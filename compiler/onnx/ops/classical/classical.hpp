// What the classical models of ai.onnx.ml share: tables in attributes, rows of features, score transforms and labels.
#pragma once

#include <string>
#include <vector>

#include "compiler/onnx/import/node.hpp"

namespace sofie::onnx {

/// A list of floats, or the tensor `<name>_as_tensor` that may stand for it. Empty if the node has neither.
std::vector<double> numbers_attr(const Node& n, const std::string& name);

/// Throws unless the attribute of this name has `size` elements.
template <class List>
List sized(List list, std::size_t size, const std::string& name) {
  if (list.size() != size) throw invalid("'{}' has {} elements, but must have {}", name, list.size(), size);
  return list;
}

/// The numbers of `numbers_attr`, as a vector that a weight file may replace.
Value trained_vector(const Node& n, const std::string& name, DType type = DType::f32);

Value constant_vector(sofie::Graph& graph, DType type, const std::vector<double>& values);
Value constant_vector(sofie::Graph& graph, const Ints& values);

/// [rows, features] of this type. A vector is one row.
Value feature_rows(Value x, DType type = DType::f32);

/// In the order of TreeEnsemble's codes.
enum class PostTransform { none, softmax, logistic, softmax_zero, probit };

PostTransform post_transform_attr(const Node& n);
/// Of scores [rows, classes].
Value post_transform(const Node& n, Value scores, PostTransform transform);
/// [rows, 2], where one `score` [rows, 1] speaks for the second class and `other`, made from it, for the first.
Value scores_of_two(const Node& n, Value score, Value other, PostTransform transform);
/// For a transform that ONNX asks for, but ONNX Runtime leaves out.
void warn_of_ignored(const Node& n, PostTransform transform);

/// For the list of operators.
inline constexpr const char* lone_score_note =
    "As in ONNX Runtime, only PROBIT transforms the score of a single target.";
inline constexpr const char* two_classes_note = "For two classes, see classical-models.md.";

/// The integer labels in the attribute of this name, or the handles of string labels: output 0 then holds strings.
Ints class_labels(const Node& n, const std::string& name);
/// The label of each row's first highest score.
Value best_label(Value scores, const Ints& labels);
/// The second label where `is_positive` [rows, 1] is true, otherwise the first.
Value binary_label(Value is_positive, const Ints& labels);

}  // namespace sofie::onnx
