// How a reshape regroups axes.
#pragma once

#include <optional>
#include <vector>

#include "compiler/ir/value.hpp"

namespace sofie {

/// Neighbouring axes of two shapes that cover the same elements. Axes of extent 1 are in no group.
struct AxisGroup {
  std::vector<int> from, to;
};

/// The smallest groups, in order, if they can be proved.
std::optional<std::vector<AxisGroup>> axis_groups(const Shape& from, const Shape& to);

/// An order of axes, once `axis` has been replaced by `count` others.
std::vector<int> with_axis_replaced(const std::vector<int>& order, int axis, int count);

bool changes_only_unit_axes(const Shape& from, const Shape& to);

/// The shape that a broadcast's input must get, so that broadcasting it to `shape` gives the reshaped broadcast.
std::optional<Shape> reshaped_source(Value broadcast, const Shape& shape);

}  // namespace sofie
