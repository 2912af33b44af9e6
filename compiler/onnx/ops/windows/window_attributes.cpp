#include "compiler/onnx/ops/windows/window_attributes.hpp"

namespace sofie::onnx {

int spatial_rank(Value image) {
  if (image.rank() < 3) {
    throw invalid("the input has shape {}, but needs a batch, channels and at least one spatial axis",
                  to_string(image.shape()));
  }
  if (image.rank() > 5) throw unsupported("the input has {} spatial axes; at most 3 are supported", image.rank() - 2);
  return image.rank() - 2;
}

Shape framed(const Dim& first, const Shape& middle, const Shape& last) {
  Shape shape{first};
  shape.insert(shape.end(), middle.begin(), middle.end());
  shape.insert(shape.end(), last.begin(), last.end());
  return shape;
}

Ints sizes_attr(const Node& node, const std::string& name, int count, std::int64_t least) {
  Ints sizes = node.ints_attr(name, {});
  if (sizes.empty()) sizes.assign(count, least);
  if (std::ssize(sizes) != count)
    throw invalid("the attribute '{}' has {} values, but needs {}", name, sizes.size(), count);
  for (const std::int64_t size : sizes) {
    if (size < least || size > max_extent) {
      throw invalid("the attribute '{}' holds {}, but its values must be from {} to {}", name, size, least, max_extent);
    }
  }
  return sizes;
}

Ints kernel_shape(const Node& node, int rank) {
  if (node.attr<Ints>("kernel_shape").empty()) throw invalid("the attribute 'kernel_shape' is empty");
  return sizes_attr(node, "kernel_shape", rank, 1);
}

Ints kernel_shape(const Node& node, Value weights) {
  const Shape extents = spatial_extents(weights);
  if (!node.ints_attr("kernel_shape", {}).empty()) {
    Ints taps = kernel_shape(node, weights.rank() - 2);
    for (std::size_t i = 0; i < taps.size(); ++i) {
      require(node.graph(), equal(extents[i], taps[i]), "the weights have {} taps where 'kernel_shape' says {}",
              {extents[i], taps[i]});
    }
    return taps;
  }
  Ints taps;
  for (const Dim& extent : extents) {
    if (!extent.is_constant()) {
      throw unsupported("the kernel's shape {} is not constant", to_string(extents))
          .hint("fix it with --dim or --shape, or give the node the attribute 'kernel_shape'");
    }
    if (extent.offset() < 1) throw invalid("the kernel's shape {} is empty", to_string(extents));
    taps.push_back(extent.offset());
  }
  return taps;
}

Value tap_coordinates(sofie::Graph& graph, const WindowAxis& axis, const Dim& taps) {
  const Value offsets = unsqueeze(iota(graph, taps) * axis.dilation, 1);
  const Value starts = iota(graph, axis.positions) * axis.stride;
  return offsets + starts - from_dim(graph, axis.pad_before);
}

WindowAttributes::WindowAttributes(const Node& node, const Ints& taps) : graph_(node.graph()) {
  const int rank = static_cast<int>(taps.size());
  // Some exporters write an empty auto_pad, and some write pads beside one that overrides them.
  if (!node.string_attr("auto_pad", "").empty()) {
    auto_pad_ = static_cast<AutoPad>(node.choice("auto_pad", {"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"}));
  }
  pads_ = sizes_attr(node, "pads", 2 * rank, 0);
  if (auto_pad_ != AutoPad::none) pads_.assign(pads_.size(), 0);

  const Ints strides = sizes_attr(node, "strides", rank, 1), dilations = sizes_attr(node, "dilations", rank, 1);
  for (int i = 0; i < rank; ++i) axes_.push_back({.taps = taps[i], .stride = strides[i], .dilation = dilations[i]});
}

Window WindowAttributes::over(const Shape& extents, Rounding rounding) const {
  const OddPadding odd = auto_pad_ == AutoPad::same_lower ? OddPadding::before : OddPadding::after;
  Window window;
  for (int i = 0; i < std::ssize(axes_); ++i) {
    window.push_back(pads_to_same() ? with_same_padding(axes_[i], extents[i], odd)
                                    : with_padding(axes_[i], extents[i], pad_before(i), pad_after(i), rounding));
    require(graph_, less_equal(0, window[i].positions), "a window of {} does not fit into a padded extent of {}",
            {axes_[i].span(), extents[i] + pad_before(i) + pad_after(i)});
  }
  return window;
}

}  // namespace sofie::onnx
