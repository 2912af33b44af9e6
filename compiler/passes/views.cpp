// Merges views, and moves broadcasts after the work, so that it is done once for each distinct element.
#include <algorithm>

#include "compiler/passes/patterns.hpp"
#include "compiler/passes/rules.hpp"
#include "compiler/passes/views.hpp"

namespace sofie {

namespace {

Shape without_ones(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

}  // namespace

std::optional<std::vector<AxisGroup>> axis_groups(const Shape& from, const Shape& to) {
  std::vector<AxisGroup> groups;
  int i = 0, j = 0;
  const auto next = [](const Shape& shape, int& axis) {
    while (axis < std::ssize(shape) && shape[axis] == 1) ++axis;
    return axis < std::ssize(shape);
  };
  while (next(from, i) && next(to, j)) {
    AxisGroup group{{i}, {j}};
    for (Dim left = from[i++], right = to[j++]; left != right;) {
      const bool left_is_short =
          left.is_constant() && right.is_constant() ? left.offset() < right.offset() : !exact_div(left, right);
      if (left_is_short ? !next(from, i) : !next(to, j)) return std::nullopt;
      (left_is_short ? group.from : group.to).push_back(left_is_short ? i : j);
      (left_is_short ? left : right) = left_is_short ? left * from[i++] : right * to[j++];
    }
    groups.push_back(std::move(group));
  }
  if (next(from, i) || next(to, j)) return std::nullopt;
  return groups;
}

std::vector<int> with_axis_replaced(const std::vector<int>& order, int axis, int count) {
  std::vector<int> result;
  for (const int old : order) {
    if (old != axis) result.push_back(old < axis ? old : old + count - 1);
    for (int i = 0; old == axis && i < count; ++i) result.push_back(axis + i);
  }
  return result;
}

bool changes_only_unit_axes(const Shape& from, const Shape& to) { return without_ones(from) == without_ones(to); }

std::optional<Shape> reshaped_source(Value broadcast, const Shape& shape) {
  const Value small = source(broadcast);
  Shape result(shape.size(), 1);
  if (small.size() == 1) return result;
  const auto groups = axis_groups(broadcast.shape(), shape);
  if (!groups) return std::nullopt;
  for (const AxisGroup& group : *groups) {
    const auto all = [&](const auto& holds) { return std::all_of(group.from.begin(), group.from.end(), holds); };
    if (all([&](int axis) { return small.dim(axis) == broadcast.dim(axis); })) {
      for (const int axis : group.to) result[axis] = shape[axis];
    } else if (group.from.size() == 1 && group.to.size() == 1) {
      result[group.to[0]] = small.dim(group.from[0]);
    } else if (!all([&](int axis) { return small.dim(axis) == 1; })) {
      return std::nullopt;
    }
  }
  return product(result) == small.size() ? std::optional(result) : std::nullopt;
}

namespace rules {

namespace {

Value as_broadcast(Value small, const Shape& shape) {
  return small.shape() == shape ? small : small.graph().add(op::Broadcast{}, {small}, Type{small.dtype(), shape});
}

Rewrite merge_views(Node& node, Context& /*context*/) {
  if (!node.is_view()) return no_match();
  const Value x = node.inputs[0];
  const Shape& shape = node.types[0].shape;
  if ((node.is<op::Reshape>() || node.is<op::Broadcast>()) && shape == x.shape()) return x;
  if (node.is<op::Reshape>() && made_by<op::Reshape>(x))
    return shape == source(x).shape() ? source(x) : with_inputs(node, {source(x)}, shape);
  if (node.is<op::Broadcast>() && made_by<op::Broadcast>(x)) return as_broadcast(source(x), shape);
  const auto *outer = node.as<op::Transpose>(), *inner = made_by<op::Transpose>(x);
  if (!outer) return no_match();
  std::vector<int> order = outer->order;
  if (inner) {
    for (int& axis : order) axis = inner->order[axis];
    return transpose(source(x), order);
  }
  std::erase_if(order, [&](int axis) { return x.dim(axis) == 1; });
  return std::is_sorted(order.begin(), order.end()) ? reshape(x, shape) : no_match();
}

Rewrite broadcast_after_view(Node& node, Context& /*context*/) {
  if (!node.is_view() || !made_by<op::Broadcast>(node.inputs[0])) return no_match();
  const Value big = node.inputs[0], small = source(big);
  const Shape& shape = node.types[0].shape;
  if (const auto* swap = node.as<op::Transpose>()) return as_broadcast(transpose(small, swap->order), shape);
  if (const auto* part = node.as<op::Slice>()) {
    if (small.dim(part->axis) == 1) return as_broadcast(small, shape);
    if (small.dim(part->axis) != big.dim(part->axis)) return no_match();
    return as_broadcast(slice(small, part->axis, part->start, shape[part->axis], part->step), shape);
  }
  const std::optional<Shape> reshaped = reshaped_source(big, shape);
  return reshaped ? as_broadcast(reshape(small, *reshaped), shape) : no_match();
}

Rewrite broadcast_after_work(Node& node, Context& /*context*/) {
  if (!node.is<op::Map>() && !node.is<op::CheckIndex>()) return no_match();
  const Shape& shape = node.types[0].shape;
  Shape distinct = shape;
  for (int axis = 0; axis < std::ssize(shape); ++axis)
    if (std::all_of(node.inputs.begin(), node.inputs.end(), [&](Value x) { return repeats_along(x, axis); }))
      distinct[axis] = 1;
  if (distinct == shape) return no_match();
  Values inputs;
  for (const Value x : node.inputs) inputs.push_back(as_broadcast(source(x), distinct));
  return as_broadcast(with_inputs(node, inputs, distinct), shape);
}

/// How Tile and nearest-neighbour upsampling can come out.
Rewrite broadcast_equal_parts(Node& node, Context& /*context*/) {
  const auto* join = node.as<op::Concat>();
  if (!join || node.inputs[0].dim(join->axis) != 1 ||
      std::count(node.inputs.begin(), node.inputs.end(), node.inputs[0]) < std::ssize(node.inputs))
    return no_match();
  return as_broadcast(node.inputs[0], node.types[0].shape);
}

Rewrite slice_from_part(Node& node, Context& /*context*/) {
  const auto* part = node.as<op::Slice>();
  const auto* join = part ? made_by<op::Concat>(node.inputs[0]) : nullptr;
  if (!join || join->axis != part->axis || part->step != 1) return no_match();
  const Dim& count = node.types[0].shape[part->axis];
  Dim start = part->start;
  for (const Value x : node.inputs[0].node().inputs) {
    if (proves(less_equal(0, start) * less_equal(start + count, x.dim(part->axis))))
      return slice(x, part->axis, start, count);
    start = start - x.dim(part->axis);
  }
  return no_match();
}

}  // namespace

Rules views() {
  return {{"merge views", merge_views},
          {"broadcast after a view", broadcast_after_view},
          {"broadcast after the work", broadcast_after_work},
          {"broadcast equal parts", broadcast_equal_parts},
          {"slice from a part", slice_from_part}};
}

}  // namespace rules

}  // namespace sofie
