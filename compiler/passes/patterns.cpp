#include "compiler/passes/patterns.hpp"

#include <algorithm>

namespace sofie {

std::optional<std::vector<Operand>> match(Value value, Fn fn) {
  const auto* map = made_by<op::Map>(value);
  const bool has_type = fn == Fn::cast ? value.dtype() == DType::f32 : has_vectors(value.dtype());
  if (!map || map->expr.root().fn != fn || !has_type) return std::nullopt;
  std::vector<Operand> operands;
  for (const int arg : map->expr.root().args) {
    const Expr::Term& term = map->expr.terms[arg];
    if (!term.args.empty()) return std::nullopt;
    operands.push_back(term.fn == Fn::operand ? Operand(value.node().inputs[term.payload]) : term.value().double_at(0));
  }
  return operands;
}

std::optional<std::pair<Value, Operand>> match(Value value, Fn fn, const std::function<bool(Value)>& wanted) {
  const auto operands = match(value, fn);
  const int choices = fn == Fn::add || fn == Fn::multiply ? 2 : 1;
  for (int i = 0; operands && i < choices; ++i)
    if (const Value first = (*operands)[i].value; first && wanted(first)) return std::pair(first, (*operands)[1 - i]);
  return std::nullopt;
}

std::optional<Tensor> uniform_value(Value value) {
  while (value.node().is_view()) value = source(value);
  const auto* constant = made_by<op::Constant>(value);
  if (!constant || !constant->value.is_uniform()) return std::nullopt;
  Tensor scalar(value.dtype(), {});
  std::copy_n(constant->value.bytes().begin(), scalar.bytes().size(), scalar.bytes().begin());
  return scalar;
}

bool repeats_along(Value value, int axis) {
  return made_by<op::Broadcast>(value) && source(value).dim(axis) == 1 && value.dim(axis) != 1;
}

bool outnumber(const Dim& picks, const Dim& rows) {
  // A loop from each node to itself may have been added to the edges.
  const bool is_unrelated = rows.is_symbol() && picks != rows && (picks.is_symbol() || (picks - rows).is_symbol());
  return is_unrelated || estimate(picks) > 1.5 * estimate(rows);
}

std::optional<Value> row_vector(Graph& graph, const Operand& operand, const Type& type) {
  const Shape row{type.shape.back()};
  if (!operand.value) return full(graph, {type.dtype, row}, operand.number);
  const Value small = made_by<op::Broadcast>(operand.value) ? source(operand.value) : operand.value;
  if (!std::all_of(small.shape().begin(), small.shape().end() - 1, [](const Dim& extent) { return extent == 1; }))
    return std::nullopt;
  return broadcast_to(reshape(small, {small.dim(-1)}), row);
}

Value with_inputs(const Node& node, Values inputs, Shape shape) {
  return node.graph->add(node.op, std::move(inputs), Type{node.types[0].dtype, std::move(shape)});
}

std::vector<int> inverse(const std::vector<int>& order) {
  std::vector<int> result(order.size());
  for (int i = 0; i < std::ssize(order); ++i) result[order[i]] = i;
  return result;
}

}  // namespace sofie
