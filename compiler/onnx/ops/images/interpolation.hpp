// Reading an image between its pixels. Coordinates are floats that count pixels, with pixel 0 centred on 0.
#pragma once

#include <optional>

#include "compiler/ir/build.hpp"

namespace sofie::onnx {

struct Filter {
  enum class Kind { nearest, linear, cubic };

  Kind kind;
  double cubic_slope = -0.75;  ///< At a distance of one pixel; the "a" of Keys' kernel.

  /// The distance from which pixels have no weight.
  int radius() const { return kind == Kind::cubic ? 2 : 1; }
  /// Of a pixel at this signed distance. Not for `nearest`.
  Value weight(Value distance) const;
};

/// The coordinates of the `2 * radius` pixels around each coordinate, along a new first axis.
Value neighbours(Value coordinates, const Dim& radius);
/// Whether each whole coordinate is that of a pixel.
Value is_inside(Value pixels, const Dim& extent);
/// Whole coordinates as int64, those outside moved to the nearest edge.
Value clamped_index(Value pixels, const Dim& extent);

/// What lies outside an image.
enum class Outside {
  zeros,
  border,
  mirror_at_edges,   ///< ... 1 0 | 0 1 2 ...
  mirror_at_centres  ///< ... 2 1 | 0 1 2 ...
};

/// (image [batch, extents..., channels], one [batch, points] per extent) -> [batch, points, channels]
///
/// Unless the filter is `nearest`, the image must have the type of the coordinates.
Value sample(Value image, const Values& coordinates, const Filter& filter, Outside outside);

/// The float type in which to interpolate numbers of `type`.
DType interpolation_type(DType type);
/// Interpolated numbers as `type`. Integers round to nearest, and saturate.
Value rounded_to(Value x, DType type);

}  // namespace sofie::onnx
