// Inputs whose rank or type an operator depends on. Each function throws an error that names the input.
#pragma once

#include <string>

#include "compiler/onnx/import/node.hpp"

namespace sofie::onnx {

/// "input 'x'"
inline std::string input_label(const Node& node, int i) { return fmt::format("input '{}'", node.input_name(i)); }

inline Value float_input(const Node& node, int i) {
  const Value x = node.input(i);
  if (!is_float(x.dtype()))
    throw invalid("{} is {}, but must be of a float type", input_label(node, i), name_of(x.dtype()));
  return x;
}

inline Value ranked_input(const Node& node, int i, int rank) {
  const Value x = node.input(i);
  if (x.rank() != rank) throw invalid("{} has rank {}, but must have rank {}", input_label(node, i), x.rank(), rank);
  return x;
}

inline Value float_input(const Node& node, int i, int rank) {
  ranked_input(node, i, rank);
  return float_input(node, i);
}

inline Value shaped_input(const Node& node, int i, const Shape& shape) {
  return with_shape(ranked_input(node, i, static_cast<int>(shape.size())), shape, input_label(node, i));
}

/// Floats [..., n, n].
inline Value square_matrices_input(const Node& node, int i) {
  const Value x = float_input(node, i);
  if (x.rank() < 2)
    throw invalid("{} has shape {}, but must hold matrices", input_label(node, i), to_string(x.shape()));
  return with_dim(x, -1, x.dim(-2), input_label(node, i));
}

/// A tensor of one element, whatever its rank, as a scalar.
inline Value scalar_input(const Node& node, int i) {
  return squeeze(with_dim(flatten(node.input(i)), 0, 1, input_label(node, i)), 0);
}

/// As `require`, for every element of a bool tensor.
inline void require_all(const Node& n, Value conditions, const std::string& message, const Dims& facts = {}) {
  const Value failures = sum(cast(~flatten(conditions), DType::i64), {0});
  require(n.graph(), equal(n.dim(failures), 0), message, facts);
}

}  // namespace sofie::onnx
