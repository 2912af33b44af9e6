// Moves transposes and reshapes after the work that does not care about them. There they meet the next ones and cancel,
// which leaves a convolutional network channels-last throughout, and producers next to their consumers.
#include <algorithm>
#include <numeric>

#include "compiler/passes/patterns.hpp"
#include "compiler/passes/rules.hpp"
#include "compiler/passes/views.hpp"

namespace sofie::rules {

namespace {

/// The input that decides the layout.
Value main_input(const Node& node) {
  const auto found = std::find_if(node.inputs.begin(), node.inputs.end(),
                                  [](Value x) { return is_live(x) && !made_by<op::Broadcast>(x); });
  return found == node.inputs.end() ? Value() : *found;
}

Rewrite transpose_after_work(Node& node, Context& /*context*/) {
  const bool has_equal_inputs = node.is<op::Map>() || node.is<op::Concat>();
  const Value x = has_equal_inputs ? main_input(node) : node.inputs.empty() ? Value() : node.inputs[0];
  if (!x || !made_by<op::Transpose>(x)) return no_match();
  const std::vector<int>& order = made_by<op::Transpose>(x)->order;
  const Value plain = source(x);

  if (has_equal_inputs) {
    Values inputs;
    for (const Value input : node.inputs) inputs.push_back(transpose(input, inverse(order)));
    const auto* join = node.as<op::Concat>();
    return transpose(join ? concat(inputs, order[join->axis]) : with_inputs(node, inputs, plain.shape()), order);
  }
  if (const auto* part = node.as<op::Slice>())
    return transpose(slice(plain, order[part->axis], part->start, node.types[0].shape[part->axis], part->step), order);
  if (const auto* fold = node.as<op::Reduce>())
    return transpose(reduce(plain, fold->reduction, {order[fold->axis]}),
                     with_axis_replaced(order, order[fold->axis], 0));
  if (const auto* pick = node.as<op::Gather>())
    return transpose(gather(plain, node.inputs[1], order[pick->axis]),
                     with_axis_replaced(order, order[pick->axis], node.inputs[1].rank()));
  return no_match();
}

/// The groups of axes keep the order that they have in memory. Only a group that is mixed up itself needs a copy.
Rewrite transpose_after_reshape(Node& node, Context& /*context*/) {
  const auto* swap = node.is<op::Reshape>() ? made_by<op::Transpose>(node.inputs[0]) : nullptr;
  const Shape& shape = node.types[0].shape;
  auto groups = swap ? axis_groups(node.inputs[0].shape(), shape) : std::nullopt;
  if (!groups) return no_match();
  for (AxisGroup& group : *groups)
    for (int& axis : group.from) axis = swap->order[axis];
  const auto is_further_out = [](const AxisGroup& a, const AxisGroup& b) {
    return *std::max_element(a.from.begin(), a.from.end()) < *std::max_element(b.from.begin(), b.from.end());
  };
  if (std::is_sorted(groups->begin(), groups->end(), is_further_out)) return no_match();
  std::sort(groups->begin(), groups->end(), is_further_out);

  const Value plain = source(node.inputs[0]);
  std::vector<int> before, after;
  for (int axis = 0; axis < plain.rank(); ++axis)
    if (plain.dim(axis) == 1) before.push_back(axis);
  for (const AxisGroup& group : *groups) {
    before.insert(before.end(), group.from.begin(), group.from.end());
    after.insert(after.end(), group.to.begin(), group.to.end());
  }
  // An axis of extent 1 stays behind the one that it follows.
  for (int axis = 0; axis < std::ssize(shape); ++axis)
    if (shape[axis] == 1)
      after.insert(
          axis == 0 ? after.begin() : std::min(after.end() - 1, std::find(after.begin(), after.end(), axis - 1) + 1),
          axis);
  Shape in_memory;
  for (const int axis : after) in_memory.push_back(shape[axis]);
  return transpose(reshape(transpose(plain, before), in_memory), inverse(after));
}

bool can_absorb_map(Value x) {
  return made_by<op::Map>(x) || made_by<op::MatMul>(x) || made_by<op::Conv>(x) || made_by<op::Normalize>(x);
}

Rewrite reshape_after_map(Node& node, Context& /*context*/) {
  const Value x = node.is<op::Map>() ? main_input(node) : Value();
  if (!x || !made_by<op::Reshape>(x) || !can_absorb_map(source(x))) return no_match();
  const Shape& shape = source(x).shape();
  Values inputs;
  for (const Value input : node.inputs) {
    const bool is_free = made_by<op::Broadcast>(input) ? reshaped_source(input, shape).has_value()
                                                       : !input.node().is_view() || made_by<op::Reshape>(input) ||
                                                             changes_only_unit_axes(input.shape(), shape);
    if (!is_free) return no_match();
    inputs.push_back(reshape(input, shape));
  }
  return reshape(with_inputs(node, inputs, shape), x.shape());
}

}  // namespace

Rules layouts() {
  return {{"transpose after the work", transpose_after_work},
          {"transpose after a reshape", transpose_after_reshape},
          {"reshape after a map", reshape_after_map}};
}

}  // namespace sofie::rules
