// A mask of attention as one expression of what it is made of, such as the positions of the queries and the keys.
#pragma once

#include <map>

#include "compiler/passes/rewriter.hpp"

namespace sofie {

/// Beyond these, a function of the scores takes too long to compile and to run.
inline constexpr std::size_t most_mask_terms = 64, most_mask_operands = 12;

/// Whether it has an element of its own for each query and key.
bool is_of_pairs(Value x);

/// The maps that make a mask, as one expression of operands that have the mask's shape.
class Mask {
 public:
  Mask() = default;
  explicit Mask(Value x) { expr = expr.rooted_at(add(x, {})); }

  /// The term for an operand, which may be new.
  int operand(Value x);

  Expr expr;
  Values operands;
  std::set<Value> of_pairs;  ///< What the operands with an element for each pair are views of.

 private:
  int add(Value x, Values views);

  std::map<std::pair<Value, Values>, int> added_;
};

/// Vectors have no integers, so this has the mask compute with `lanes` instead, wherever that gives the same result.
/// Returns a bound on the positions that must be small for that. (mask_integers.cpp)
Dim convert_integers(Mask& mask, DType lanes, const Target& target);

/// Lets the reductions over the keys that lead to a mask, such as for the queries that see no key, work out what they
/// reduce. Returns whether there were any. (attention_masks.cpp)
bool work_out_reduced_masks(Graph& graph, const Target& target);

}  // namespace sofie
