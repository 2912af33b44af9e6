// Conv, ConvTranspose and DeformConv. Each works channels-last, so that the transposes between layers cancel.
#include "compiler/onnx/ops/windows/convolution.hpp"

#include "compiler/onnx/import/registry.hpp"
#include "compiler/onnx/ops/common/checked_inputs.hpp"
#include "compiler/onnx/ops/families.hpp"
#include "compiler/onnx/ops/images/interpolation.hpp"
#include "compiler/onnx/ops/windows/window_attributes.hpp"

namespace sofie::onnx {
namespace {

using AutoPad = WindowAttributes::AutoPad;

/// An attribute that says into how many equal groups `channels` fall.
std::int64_t group_count(const Node& node, const std::string& name, const Dim& channels) {
  const std::int64_t groups = node.int_attr(name, 1);
  if (groups < 1) throw invalid("the attribute '{}' is {}, but must be positive", name, groups);
  require(node.graph(), equal(floor_mod(channels, groups), 0), "{} channels do not fall into {} equal groups",
          {channels, groups});
  return groups;
}

/// The weights, with the spatial extents that the node says they have.
Value checked_weights(const Node& node, Value x, Value w) {
  spatial_rank(x);
  if (w.rank() != x.rank()) throw invalid("the input has rank {}, but the weights have rank {}", x.rank(), w.rank());
  if (w.dtype() != x.dtype()) {
    throw invalid("the input is {}, but the weights are {}", name_of(x.dtype()), name_of(w.dtype()));
  }
  Shape shape{w.dim(0), w.dim(1)};
  for (const std::int64_t taps : kernel_shape(node, w)) shape.emplace_back(taps);
  return with_shape(w, shape, "the weights");
}

Value with_channels(Value x, const Dim& channels) {
  if (proves(1 - equal(x.dim(1), channels))) {
    throw invalid("the input has {} channels, but the weights expect {}", x.dim(1), channels)
        .hint("ONNX convolutions are channels-first; check any --shape option");
  }
  return with_dim(x, 1, channels, "the input");
}

/// From a channels-last result to ONNX's.
Value finish(Value y, std::optional<Value> bias) {
  if (bias) y = y + with_shape(*bias, {y.dim(-1)}, "the bias");
  return to_channels_first(y);
}

/// (rows [n, groups, k], matrices [groups, k, m]) -> [n, groups, m]
Value grouped_matmul(Value rows, Value matrices) {
  if (matrices.dim(0) == 1) return unsqueeze(matmul(squeeze(rows, 1), squeeze(matrices, 0)), 1);
  return swap_axes(matmul(swap_axes(rows, 0, 1), matrices), 0, 1);
}

/// The window of the convolution that this one is the transpose of, and the extents that it would slide over.
std::pair<Window, Shape> transposed_window(const Node& node, const Shape& inputs, const Ints& taps) {
  const int rank = static_cast<int>(taps.size());
  const WindowAttributes attributes(node, taps);
  const Ints extra = sizes_attr(node, "output_padding", rank, 0);
  Ints wanted = node.ints_attr("output_shape", {});
  if (std::ssize(wanted) == rank + 2) {
    wanted.erase(wanted.begin(), wanted.begin() + 2);
  } else if (!wanted.empty()) {
    wanted = sizes_attr(node, "output_shape", rank, 0);
  }

  Window window;
  Shape extents;
  for (int i = 0; i < rank; ++i) {
    WindowAxis axis = attributes.axis(i);
    axis.positions = inputs[i];
    axis.pad_before = attributes.pad_before(i);
    const Dim uncropped = covered_extent(axis) + extra[i];
    Dim extent = uncropped - attributes.pad_before(i) - attributes.pad_after(i);
    if (!wanted.empty() || attributes.pads_to_same()) {
      const Dim cropped = max(uncropped - (wanted.empty() ? inputs[i] * axis.stride : wanted[i]), 0);
      axis.pad_before = floor_div(attributes.auto_pad() == AutoPad::same_upper ? cropped : cropped + 1, 2);
      extent = wanted.empty() ? uncropped - cropped : wanted[i];
    }
    require(node.graph(), less_equal(0, extent), "the output would have an extent of {}", {extent});
    window.push_back(axis);
    extents.push_back(extent);
  }
  return {window, extents};
}

Values import_conv_transpose(Node& node) {
  const Value w = checked_weights(node, float_input(node, 0), node.input(1));
  const Value x = with_channels(node.input(0), w.dim(0));
  const std::int64_t groups = group_count(node, "group", w.dim(0));
  const auto [window, extents] = transposed_window(node, spatial_extents(x), kernel_shape(node, w));
  const Dim per_group = floor_div(w.dim(0), groups), outputs = w.dim(1), taps = tap_count(window);

  const Value pixels = reshape(to_channels_last(x), {x.dim(0) * product(positions(window)), groups, per_group});
  const Value matrices = reshape(to_channels_last(w), {groups, per_group, taps * outputs});
  const Value products = swap_axes(split_axis(grouped_matmul(pixels, matrices), 2, {taps, outputs}), 1, 2);
  const Value patches = reshape(products, framed(x.dim(0), positions(window), {taps, outputs * groups}));
  return {finish(fold(patches, window, extents), node.optional_input(2))};
}

/// For each spatial axis, where the taps would read without their offsets: [taps, positions], each flattened.
Values undeformed_coordinates(sofie::Graph& graph, const Window& window, DType type) {
  const int rank = static_cast<int>(window.size());
  Shape whole;
  for (const WindowAxis& axis : window) whole.emplace_back(axis.taps);
  for (const WindowAxis& axis : window) whole.push_back(axis.positions);

  Values coordinates;
  for (int i = 0; i < rank; ++i) {
    Shape sparse(whole.size(), 1);
    sparse[i] = whole[i];
    sparse[rank + i] = whole[rank + i];
    const Value along_axis = reshape(cast(tap_coordinates(graph, window[i], window[i].taps), type), sparse);
    coordinates.push_back(reshape(broadcast_to(along_axis, whole), {tap_count(window), product(positions(window))}));
  }
  return coordinates;
}

/// [batch, positions, channels, taps]: what each tap reads at its offset, times its mask.
Value deformed_patches(const Node& node, Value x, const Window& window) {
  const std::int64_t groups = group_count(node, "offset_group", x.dim(1));
  const int rank = x.rank() - 2;
  const Dim batch = x.dim(0), planes = batch * groups, channels = floor_div(x.dim(1), groups);
  const Dim taps = tap_count(window), places = product(positions(window));
  const auto per_tap_input = [&](int i, const Dim& values) {
    const Value input = shaped_input(node, i, framed(batch, {taps * groups * values}, positions(window)));
    return reshape(input, {planes, taps, values, places});
  };

  const Value offsets = per_tap_input(2, rank);
  Values coordinates = undeformed_coordinates(node.graph(), window, x.dtype());
  for (int i = 0; i < rank; ++i) coordinates[i] = merge_axes(pick(offsets, 2, i) + coordinates[i], 1, 3);

  const Value image = to_channels_last(reshape(x, framed(planes, {channels}, spatial_extents(x))));
  Value patches = sample(image, coordinates, {Filter::Kind::linear}, Outside::zeros);
  if (node.has_input(4)) patches = patches * reshape(per_tap_input(4, 1), {planes, taps * places, 1});
  return merge_axes(transpose(reshape(patches, {batch, groups, taps, places, channels}), {0, 3, 1, 4, 2}), 2, 4);
}

Values import_deform_conv(Node& node) {
  const Value w = checked_weights(node, float_input(node, 0), node.input(1));
  const std::int64_t groups = group_count(node, "group", w.dim(0));
  const Value x = with_channels(node.input(0), w.dim(1) * groups);
  const Window window = WindowAttributes(node, kernel_shape(node, w)).over(spatial_extents(x));
  const Dim depth = w.dim(1) * tap_count(window);

  const Value patches = deformed_patches(node, x, window);
  const Value rows = reshape(patches, {patches.dim(0) * patches.dim(1), groups, depth});
  const Value matrices = swap_axes(reshape(w, {groups, floor_div(w.dim(0), groups), depth}), 1, 2);
  const Value y = reshape(grouped_matmul(rows, matrices), framed(x.dim(0), positions(window), {w.dim(0)}));
  return {finish(y, node.optional_input(3))};
}

Values import_conv(Node& node) { return {convolve(node, float_input(node, 0), node.input(1), node.optional_input(2))}; }

}  // namespace

Value convolve(Node& node, Value x, Value w, std::optional<Value> bias) {
  w = checked_weights(node, x, w);
  const std::int64_t groups = group_count(node, "group", w.dim(0));
  x = with_channels(x, w.dim(1) * groups);
  const Window window = WindowAttributes(node, kernel_shape(node, w)).over(spatial_extents(x));
  const Value taps_first = move_axis(to_channels_last(w), 0, -1);
  return finish(conv(to_channels_last(x), taps_first, window, groups), bias);
}

void add_convolution(Registry& registry) {
  const std::string limits = "At most three spatial axes, and a kernel of constant shape.";
  registry.add("Conv", import_conv, Halves::widened, limits);
  registry.add("ConvTranspose", import_conv_transpose, Halves::widened,
               limits + " Automatic padding is never negative, and is split as from opset 11, as in ONNX Runtime.");
  registry.add("DeformConv", import_deform_conv, Halves::widened, limits);
}

}  // namespace sofie::onnx
