#include "compiler/ir/window.hpp"

namespace sofie {

WindowAxis with_padding(WindowAxis axis, const Dim& extent, const Dim& before, const Dim& after, Rounding rounding) {
  const Dim room = extent + before + after - axis.span();
  axis.pad_before = before;
  if (rounding == Rounding::down || axis.stride == 1) {
    axis.positions = floor_div(room, axis.stride) + 1;
    return axis;
  }
  axis.positions = ceil_div(room, axis.stride) + 1;
  const bool starts_inside = proves(less_equal(after + axis.stride, axis.span()));
  if (!starts_inside) axis.positions = min(axis.positions, ceil_div(extent + before, axis.stride));
  return axis;
}

WindowAxis with_same_padding(WindowAxis axis, const Dim& extent, OddPadding odd) {
  axis.positions = ceil_div(extent, axis.stride);
  const Dim total = max(covered_extent(axis) - extent, 0);
  axis.pad_before = floor_div(odd == OddPadding::before ? total + 1 : total, 2);
  return axis;
}

Dim covered_extent(const WindowAxis& axis) { return (axis.positions - 1) * axis.stride + axis.span(); }

std::int64_t tap_count(const Window& window) {
  Dim count = 1;  // A Dim, since its products are checked for overflow.
  for (const WindowAxis& axis : window) count = count * axis.taps;
  return count.offset();
}

Dims positions(const Window& window) {
  Dims result;
  for (const WindowAxis& axis : window) result.push_back(axis.positions);
  return result;
}

}  // namespace sofie
