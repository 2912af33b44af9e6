// Lets an analysis follow elementwise work in the same way before and after maps are fused.
#pragma once

#include <vector>

#include "compiler/ir/graph.hpp"

namespace sofie {

/// A term of a map, or a result of any other node. A map's operands stand for its inputs, and its root for its result.
class Quantity {
 public:
  Quantity(Value value);
  Quantity(Node& map, int term);

  Node& node() const { return *node_; }
  /// Of the term, or of the result.
  int index() const { return index_; }
  /// Null unless it belongs to a map.
  const Expr::Term* term() const;
  /// `Fn::operand` unless it belongs to a map.
  Fn fn() const { return term() ? term()->fn : Fn::operand; }
  DType dtype() const { return term() ? term()->type : node_->types[index_].dtype; }
  std::vector<Quantity> args() const;

  /// What it is a view of, or else itself.
  Quantity underlying() const;
  /// Whether its elements depend on the model's inputs.
  bool is_live() const;

  auto operator<=>(const Quantity&) const = default;

 private:
  Node* node_;
  int index_;
};

}  // namespace sofie
