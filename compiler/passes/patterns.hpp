// What rules ask about the nodes before theirs. Maps are matched while each still has a single function.
#pragma once

#include <algorithm>
#include <optional>
#include <utility>

#include "compiler/ir/narrow_weights.hpp"
#include "compiler/passes/rewriter.hpp"

namespace sofie {

inline Value source(Value view) { return view.node().inputs[0]; }
inline bool is_live(Value value) { return value.node().stage == Stage::run; }
inline bool is_product(Value x) { return made_by<op::MatMul>(x) || made_by<op::Conv>(x); }
/// Of integers, in floats. Another target may have kept the integers, so no rule that changes rounding may look into
/// it.
inline bool is_exact_product(Value x) { return is_product(x) && finish_of(x.node().op)->is_exact; }

/// Whether a product's kernel will read these weights in fewer than 32 bits, unless a rule computes with them.
inline bool stays_narrow(Value weights, const Target& target) {
  return !target.is_gpu() && target.has_tuned_products() && narrow_form(weights);
}
/// Whether a rule that changes rounding may hold back for that. It would not on a GPU.
inline bool puts_narrow_first(Value weights, const Target& target) {
  return !target.reproducible && stays_narrow(weights, target);
}

/// The operands of a map that is just `fn` of floats or doubles, or a cast to floats.
std::optional<std::vector<Operand>> match(Value value, Fn fn);

/// The operands of a map that is just `fn`, such that `wanted` holds for the first. They are swapped if need be, and
/// if `fn` allows it.
std::optional<std::pair<Value, Operand>> match(Value value, Fn fn, const std::function<bool(Value)>& wanted);

/// As a scalar, if it is a constant, or a view of one, whose elements are all the same.
std::optional<Tensor> uniform_value(Value value);

/// Whether a broadcast is known to repeat its input along the axis.
bool repeats_along(Value value, int axis);

/// Whether there are likely to be many more picks than rows, as there are more edges than nodes. Unrelated sizes count.
bool outnumber(const Dim& picks, const Dim& rows);

/// As a vector, if the operand is the same in every row of a tensor of this type.
std::optional<Value> row_vector(Graph& graph, const Operand& operand, const Type& type);

/// The node with other inputs, of these shapes, and the same element types.
Value with_inputs(const Node& node, Values inputs, Shape shape);

/// Adds the item to the list unless it is there already, as an operand is to those of a map.
template <class T>
int place_in(std::vector<T>& list, const T& item) {
  const auto place = std::find(list.begin(), list.end(), item) - list.begin();
  if (place == std::ssize(list)) list.push_back(item);
  return static_cast<int>(place);
}

std::vector<int> inverse(const std::vector<int>& order);

}  // namespace sofie
