#include "compiler/passes/spread.hpp"

#include <algorithm>

#include "compiler/passes/patterns.hpp"
#include "compiler/passes/views.hpp"

namespace sofie {

namespace {

std::optional<Spread> slice_of(Spread whole, const op::Slice& part, const Dim& count) {
  const int axis = part.axis;
  const std::int64_t block = whole.blocks[axis];
  whole.shape[axis] = count;
  if (whole.is_steady_along(axis)) {
    whole.blocks[axis] = count.offset();
  } else if (block == 1 || (part.step == 1 && floor_mod(part.start, block) == 0)) {
    whole.values = slice(whole.values, axis, floor_div(part.start, block), ceil_div(count, block), part.step);
  } else {
    return std::nullopt;
  }
  return whole;
}

/// The block of the one axis that those would merge into.
std::optional<std::int64_t> merged_block(const Spread& x, const std::vector<int>& axes) {
  std::int64_t block = 1;
  bool is_steady = true;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    const bool is_ragged = *axis != axes.front() && x.shape[*axis].offset() % x.blocks[*axis] != 0;
    if (is_ragged || (!is_steady && x.blocks[*axis] != 1)) return std::nullopt;
    block *= x.blocks[*axis];
    is_steady = is_steady && x.is_steady_along(*axis);
  }
  return block;
}

}  // namespace

Spread Spread::of(Value x) {
  const Node& node = x.node();
  const bool has_fixed_source = node.inputs.size() == 1 && source(x).size().constant().value_or(0) > 0;
  if (has_fixed_source && node.is_view())
    if (const std::optional<Spread> viewed = of(source(x)).through(node)) return *viewed;
  if (!has_fixed_source || !is_cast(x)) return {x.shape(), x, Ints(x.rank(), 1)};
  Spread converted = of(source(x));
  converted.values = cast(converted.values, x.dtype());
  return converted;
}

std::optional<Spread> Spread::through(const Node& view) const {
  const Shape& to = view.types[0].shape;
  if (view.is<op::Reshape>()) return reshaped(to);
  if (const auto* part = view.as<op::Slice>()) return slice_of(*this, *part, to[part->axis]);
  const auto* swap = view.as<op::Transpose>();
  Spread result{to, swap ? transpose(values, swap->order) : values, blocks};
  for (int axis = 0; axis < std::ssize(to); ++axis)
    result.blocks[axis] = swap ? blocks[swap->order[axis]] : shape[axis] == 1 ? to[axis].offset() : blocks[axis];
  return result;
}

std::optional<Spread> Spread::reshaped(const Shape& to) const {
  const auto groups = axis_groups(shape, to);
  if (!groups) return std::nullopt;
  Ints sizes(to.size(), 1);
  Shape counts(to.size(), 1);
  for (const AxisGroup& group : *groups) {
    std::optional<std::int64_t> left = merged_block(*this, group.from);
    if (!left) return std::nullopt;
    for (auto axis = group.to.rbegin(); axis != group.to.rend(); ++axis) {
      const std::int64_t extent = to[*axis].offset();
      if (*axis != group.to.front() && *left % extent != 0 && extent % *left != 0) return std::nullopt;
      sizes[*axis] = std::min(*left, extent);
      counts[*axis] = ceil_div(extent, sizes[*axis]);
      *left /= sizes[*axis];
    }
  }
  return Spread{to, reshape(values, counts), sizes};
}

}  // namespace sofie
