// Which axes a Resize or Upsample changes, and by how much: its scales or sizes, axes, policy and region of interest.
#pragma once

#include <optional>
#include <vector>

#include "compiler/onnx/import/node.hpp"

namespace sofie::onnx {

/// Its Values are float scalars.
struct ResizedAxis {
  int axis;
  Dim from, to;
  Value scale;
  Value unrounded;                     ///< `to`, before it was rounded down to a whole number.
  std::optional<std::int64_t> factor;  ///< The scale, if it is known to be a whole number.
  Value crop_start{}, crop_end{};      ///< As fractions of the axis. Empty if all of it is used.
};

/// In order, and without those that are known to stay as they are. The Values are of `type`.
std::vector<ResizedAxis> resized_axes(const Node& node, DType type, bool crops);

/// Upsample's first form, for images only. Some exporters of its time already wrote the second.
inline bool is_first_upsample(const Node& node) { return node.opset() < 7 && !node.has_attr("scales"); }

}  // namespace sofie::onnx
