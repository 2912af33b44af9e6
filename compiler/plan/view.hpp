// A tensor as a pattern of places in a buffer. The IR's views only change these numbers.
#pragma once

#include <optional>
#include <vector>

#include "compiler/ir/value.hpp"

namespace sofie {

/// Axes, from the outermost in memory to the innermost.
using AxisOrder = std::vector<int>;

struct View {
  /// What its kernel needs of the strides, besides that a stride of 1 stays 1.
  enum class Needs { nothing, even_rows, no_gaps };

  int buffer = -1;
  Dim offset;
  Shape shape;
  Dims strides;
  Needs needs = Needs::nothing;

  int rank() const { return static_cast<int>(shape.size()); }
  bool is_contiguous(int axis) const { return strides[axis] == 1 || shape[axis] == 1; }
  bool repeats(int axis) const { return strides[axis] == 0 && shape[axis] != 1; }
  bool repeats() const;
  /// Row-major, with no gaps.
  bool is_dense() const;
  bool same_places(const View& other) const;

  AxisOrder order() const;
  /// Axis i of the result is axis `axes[i]`. Axes that are left out stay at their first element.
  View permuted(const std::vector<int>& axes) const;
  View with_axis(int position, const Dim& extent, const Dim& stride) const;
  View sliced(int axis, const Dim& start, const Dim& count, const Dim& step = 1) const;
  View broadcast_to(const Shape& target) const;
  /// Fails if the elements, in row-major order, cannot be shown to form that pattern.
  std::optional<View> reshaped(const Shape& target) const;
};

AxisOrder row_major(int rank);
/// `order` with that axis innermost.
AxisOrder with_innermost(AxisOrder order, int axis);
View dense_view(int buffer, const Shape& shape, const AxisOrder& order);

}  // namespace sofie
