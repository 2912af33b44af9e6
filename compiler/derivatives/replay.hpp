// Copies the nodes of a block to the cursor. A block's values do not outlive it, so its derivative computes them again.
#pragma once

#include <map>

#include "compiler/ir/graph.hpp"

namespace sofie::derivatives {

class Replay {
 public:
  // What the copy uses instead.
  void replace(Value original, Value by) { values_[original] = by; }
  void replace(const Dim& symbol, const Dim& by) { symbols_[symbol] = by; }

  /// Returns the copies. They define symbols of their own.
  std::vector<Node*> run(const Block& block);

  // What has become of something in the original.
  Value operator()(Value value) const;
  Dim operator()(const Dim& dim) const;

 private:
  Node& copy(Node& node);
  Block copy(const Block& block, Graph& graph);
  Op copy(Op op) const;
  std::vector<Type> copy(std::vector<Type> types) const;

  std::map<Value, Value> values_;
  std::map<Dim, Dim> symbols_;
};

}  // namespace sofie::derivatives
