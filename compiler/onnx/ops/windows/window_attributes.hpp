// The attributes that ONNX's convolutions and poolings share: auto_pad, pads, strides and dilations.
#pragma once

#include <cstdint>
#include <string>

#include "compiler/onnx/import/node.hpp"

namespace sofie::onnx {

/// The number of axes of an image after its batch and channels. Throws unless a Window can have that many.
int spatial_rank(Value image);
/// Of an image in ONNX's layout, [batch, channels, extents...].
inline Shape spatial_extents(Value image) { return {image.shape().begin() + 2, image.shape().end()}; }
/// [first, middle..., last...]
Shape framed(const Dim& first, const Shape& middle, const Shape& last);

/// A list of `count` numbers from `least` to `max_extent`. If it is left out, they are all `least`.
Ints sizes_attr(const Node& node, const std::string& name, int count, std::int64_t least);
/// The attribute kernel_shape, which is required.
Ints kernel_shape(const Node& node, int rank);
/// The spatial extents of a convolution's weights, checked against the attribute kernel_shape if there is one.
Ints kernel_shape(const Node& node, Value weights);

/// [taps, positions]: the int64 coordinate that each tap reads. `taps` stands in for the axis's own.
Value tap_coordinates(sofie::Graph& graph, const WindowAxis& axis, const Dim& taps);

class WindowAttributes {
 public:
  enum class AutoPad { none, same_upper, same_lower, valid };

  WindowAttributes(const Node& node, const Ints& taps);

  /// The window as it slides over an image of these extents, which must not be too small for it.
  Window over(const Shape& extents, Rounding rounding = Rounding::down) const;

  AutoPad auto_pad() const { return auto_pad_; }
  /// Whether the padding follows from the extents.
  bool pads_to_same() const { return auto_pad_ == AutoPad::same_upper || auto_pad_ == AutoPad::same_lower; }
  /// Without its padding and positions.
  const WindowAxis& axis(int i) const { return axes_[i]; }
  /// As the attribute pads says; zero with auto_pad.
  std::int64_t pad_before(int i) const { return pads_[i]; }
  std::int64_t pad_after(int i) const { return pads_[axes_.size() + i]; }

 private:
  sofie::Graph& graph_;
  AutoPad auto_pad_ = AutoPad::none;
  Window axes_;
  Ints pads_;
};

}  // namespace sofie::onnx
