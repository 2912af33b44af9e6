#include "compiler/onnx/ops/images/interpolation.hpp"

#include <cmath>

namespace sofie::onnx {
namespace {

/// The same coordinates, reflected until they lie between the two mirrors.
Value mirrored(Value coordinates, const Dim& extent, Outside outside) {
  const bool at_edges = outside == Outside::mirror_at_edges;
  const double first_mirror = at_edges ? -0.5 : 0;
  const Value gap = from_dim(coordinates.graph(), max(at_edges ? extent : extent - 1, 1), coordinates.dtype());
  const Value phase = apply(Fn::remainder, {abs(coordinates - first_mirror), gap * 2});
  return minimum(phase, gap * 2 - phase) + first_mirror;
}

/// Of two tensors [taps, ...], every pair of taps.
Value combine_taps(Fn fn, Value outer, Value inner) {
  return merge_axes(apply(fn, {unsqueeze(outer, 1), inner}), 0, 2);
}

}  // namespace

Value Filter::weight(Value distance) const {
  const Value d = abs(distance);
  if (kind == Kind::linear) return relu(1 - d);
  const double a = cubic_slope;
  const Value near = (d * (a + 2) - (a + 3)) * d * d + 1;
  const Value far = (((d - 5) * d + 8) * d - 4) * a;
  return where(less(d, 1), near, where(less(d, 2), far, 0));
}

Value neighbours(Value coordinates, const Dim& radius) {
  sofie::Graph& graph = coordinates.graph();
  Shape column(coordinates.rank() + 1, 1);
  column[0] = radius * 2;
  const Value offsets = cast(iota(graph, column, 0) - from_dim(graph, radius - 1), coordinates.dtype());
  return floor(coordinates) + offsets;
}

Value is_inside(Value pixels, const Dim& extent) {
  const Value last = from_dim(pixels.graph(), extent - 1, pixels.dtype());
  return greater_equal(pixels, 0) & less_equal(pixels, last);
}

Value clamped_index(Value pixels, const Dim& extent) {
  const Value last = from_dim(pixels.graph(), extent - 1);
  return clamp(cast(pixels, DType::i64), 0, last);
}

Value sample(Value image, const Values& coordinates, const Filter& filter, Outside outside) {
  sofie::Graph& graph = image.graph();
  const bool blends = filter.kind != Filter::Kind::nearest;

  // Each of these is [taps, batch, points], and gains the taps of one axis after another.
  Value rows = iota(graph, {1, image.dim(0), 1}, 1);
  Value weights = full(graph, {coordinates[0].dtype(), {1, 1, 1}}, 1);
  Value inside = full(graph, {DType::boolean, {1, 1, 1}}, 1);
  for (int axis = 0; axis < std::ssize(coordinates); ++axis) {
    const Dim extent = image.dim(axis + 1);
    const Value at = coordinates[axis];
    Value pixels = blends ? neighbours(at, filter.radius()) : unsqueeze(round_even(at), 0);
    if (blends) weights = combine_taps(Fn::multiply, weights, filter.weight(pixels - at));
    if (outside == Outside::zeros) {
      inside = combine_taps(Fn::both, inside, is_inside(pixels, extent));
    } else if (outside != Outside::border) {
      pixels = mirrored(pixels, extent, outside);
    }
    const Value line_starts = rows * from_dim(graph, extent);
    rows = combine_taps(Fn::add, line_starts, clamped_index(pixels, extent));
  }

  Value taps = gather(merge_axes(image, 0, image.rank() - 1), rows, 0);
  if (blends) taps = taps * unsqueeze(weights, -1);
  // A weight of zero would not do, since the pixel at the edge may be infinite.
  if (outside == Outside::zeros) taps = where(unsqueeze(inside, -1), taps, 0);
  return blends ? sum(taps, {0}) : squeeze(taps, 0);
}

DType interpolation_type(DType type) { return type == DType::f32 || size_of(type) <= 2 ? DType::f32 : DType::f64; }

Value rounded_to(Value x, DType type) {
  if (!is_integer(type)) return cast(x, type);
  const int bits = static_cast<int>(8 * size_of(type)) - (is_unsigned(type) ? 0 : 1);
  const double limit = std::ldexp(1.0, bits);
  return cast(clamp(round_even(x), is_unsigned(type) ? 0 : -limit, std::floor(std::nextafter(limit, 0.0))), type);
}

}  // namespace sofie::onnx
