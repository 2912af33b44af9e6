// A tensor that repeats each element of a smaller one over a block, as the scales of quantised weights do.
#pragma once

#include <optional>

#include "compiler/ir/graph.hpp"

namespace sofie {

/// Its extents are constants. These functions add nodes.
struct Spread {
  Shape shape;
  Value values;
  Ints blocks;  ///< Along each axis, element i is element i / block of the values.

  /// With the largest blocks that the views and casts before x show.
  static Spread of(Value x);

  /// What that view makes of it, unless that cuts across its blocks.
  std::optional<Spread> through(const Node& view) const;
  std::optional<Spread> reshaped(const Shape& to) const;
  bool is_steady_along(int axis) const { return values.dim(axis) == 1; }
};

}  // namespace sofie
