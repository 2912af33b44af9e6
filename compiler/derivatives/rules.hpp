// The derivatives of the operators without blocks. Only a node's first result has one.
//
// Rules are written in operators that have rules themselves, so that a derivative can be differentiated again.
#pragma once

#include <algorithm>
#include <functional>

#include "compiler/ir/build.hpp"
#include "compiler/ir/error.hpp"
#include "compiler/ir/graph.hpp"

namespace sofie::derivatives {

/// A node's Jacobian, and its transpose. Either may give an empty Value for zeros.
struct Rule {
  /// Of the tangents of its inputs, at least one is not empty.
  std::function<Value(const Values& tangents)> push;
  std::function<Value(Value cotangent, int input)> pull;
};

/// Throws `no_rule` if there is none.
Rule rule_for(Node& node);
Error no_rule(const Node& node, std::string_view why);

// maps.cpp
Rule linearise(const op::Map& op, Node& node);
/// Whether the expression has any derivative by that operand, which it may only compare or round.
bool varies_with(const Expr& expr, int operand);

// movement.cpp
Rule linearise(const op::Reshape& op, Node& node);
Rule linearise(const op::Transpose& op, Node& node);
Rule linearise(const op::Slice& op, Node& node);
Rule linearise(const op::Broadcast& op, Node& node);
Rule linearise(const op::Concat& op, Node& node);
Rule linearise(const op::Gather& op, Node& node);
Rule linearise(const op::GatherElements& op, Node& node);
Rule linearise(const op::TopK& op, Node& node);
Rule linearise(const op::Kernel& op, Node& node);

// reductions.cpp
Rule linearise(const op::Reduce& op, Node& node);
Rule linearise(const op::Scatter& op, Node& node);
Rule linearise(const op::ScatterElements& op, Node& node);
Rule linearise(const op::Softmax& op, Node& node);
Rule linearise(const op::Normalize& op, Node& node);

// products.cpp
Rule linearise(const op::MatMul& op, Node& node);
Rule linearise(const op::Conv& op, Node& node);
Rule linearise(const op::Pool& op, Node& node);
Rule linearise(const op::Unfold& op, Node& node);
Rule linearise(const op::Fold& op, Node& node);

// For changes that may be empty.

/// The IR has no arithmetic on 16-bit floats, so their changes are floats.
inline DType change_type(DType type) { return is_half(type) ? DType::f32 : type; }
inline Value or_zeros(Value change, Value of) {
  return change ? change : full(of.graph(), {change_type(of.dtype()), of.shape()}, 0);
}
inline Value plus(Value a, Value b) { return a && b ? a + b : a ? a : b; }
inline bool all_zero(const Values& changes) {
  return std::none_of(changes.begin(), changes.end(), [](Value change) { return bool(change); });
}

template <class F>
Values each(Values values, const F& function) {
  for (Value& value : values) value = function(value);
  return values;
}

/// The node's operator on other inputs of the same shapes. The first gives the element type.
Value applied_to(const Node& node, const Values& inputs);
/// For an operator that is linear in its first input, and has no derivative by any other.
Rule linear(Node& node, const std::function<Value(Value cotangent)>& transposed);

}  // namespace sofie::derivatives
