// MaxUnpool and Col2Im, which put the contents of windows back into an image.
#include "compiler/onnx/import/registry.hpp"
#include "compiler/onnx/ops/common/axes.hpp"
#include "compiler/onnx/ops/common/checked_inputs.hpp"
#include "compiler/onnx/ops/families.hpp"
#include "compiler/onnx/ops/windows/window_attributes.hpp"

namespace sofie::onnx {
namespace {

/// The input output_shape, or else the least shape that the windows cover.
Shape unpooled_shape(const Node& node, Value x) {
  if (x.rank() < 3) throw invalid("{} has rank {}, but must have rank 3 or more", input_label(node, 0), x.rank());
  const WindowAttributes attributes(node, kernel_shape(node, x.rank() - 2));
  if (node.has_input(2)) return node.dims(shaped_input(node, 2, {x.rank()}));
  Shape shape = x.shape();
  for (int i = 0; i < x.rank() - 2; ++i) {
    WindowAxis axis = attributes.axis(i);
    axis.positions = x.dim(i + 2);
    shape[i + 2] = covered_extent(axis) - attributes.pad_before(i) - attributes.pad_after(i);
  }
  return shape;
}

Values import_max_unpool(Node& node) {
  const Value x = node.input(0), places = flatten(shaped_input(node, 1, x.shape()));
  const Shape shape = unpooled_shape(node, x);
  require_extents(node.graph(), shape, "an extent of the output");
  const Value zeros = full(node.graph(), {x.dtype(), {product(shape)}}, 0);
  return {reshape(scatter(zeros, places, flatten(x), Reduction::replace), shape)};
}

/// As `fold`, for any number of axes and for blocks whose shape, `taps`, is known only at run time.
Value fold_by_scatter(Value patches, const Window& window, const Dims& taps, const Shape& extents) {
  sofie::Graph& graph = patches.graph();
  const Dim batch = patches.dim(0), channels = patches.dim(-1), pixels = product(extents);

  // Both are [taps, positions], over the axes so far.
  Value targets = full(graph, {DType::i64, {1, 1}}, 0), inside = full(graph, {DType::boolean, {1, 1}}, 1);
  for (std::size_t i = 0; i < window.size(); ++i) {
    const Value extent = from_dim(graph, extents[i]);
    const Value coordinates = unsqueeze(tap_coordinates(graph, window[i], taps[i]), 1);
    const Shape outer{targets.dim(0), 1, targets.dim(1), 1};
    const Shape merged{targets.dim(0) * taps[i], targets.dim(1) * window[i].positions};
    targets = reshape(reshape(targets, outer) * extent + coordinates, merged);
    const Value on_axis = greater_equal(coordinates, 0) & less(coordinates, extent);
    inside = reshape(reshape(inside, outer) & on_axis, merged);
  }

  // One more row takes the taps that lie on padding.
  const Value rows = flatten(swap_axes(where(inside, targets, from_dim(graph, pixels)), 0, 1));
  const Value updates = reshape(move_axis(patches, 0, -2), {rows.dim(0), batch, channels});
  const Value zeros = full(graph, {patches.dtype(), {pixels + 1, batch, channels}}, 0);
  const Value sums = slice(scatter(zeros, rows, updates, Reduction::sum), 0, 0, pixels);
  return split_axis(swap_axes(sums, 0, 1), 1, extents);
}

Values import_col2im(Node& node) {
  sofie::Graph& graph = node.graph();
  const Value columns = ranked_input(node, 0, 3);
  const Shape extents = node.dims(ranked_input(node, 1, 1));
  const int rank = static_cast<int>(extents.size());
  if (rank == 0) throw invalid("{} is empty", input_label(node, 1));
  const Dims taps = node.dims(shaped_input(node, 2, {rank}));

  // A block slides like its first tap over an image that is shorter by the rest.
  const WindowAttributes attributes(node, Ints(rank, 1));
  Shape shortened;
  for (int i = 0; i < rank; ++i) {
    require(graph, less_equal(0, extents[i]) * less(0, taps[i]),
            "an image extent of {} with blocks of {} is impossible", {extents[i], taps[i]});
    shortened.push_back(extents[i] - (taps[i] - 1) * attributes.axis(i).dilation);
  }
  Window window = attributes.over(shortened);

  const Dim block = product(taps), channels = floor_div(columns.dim(1), block);
  const Value checked = shaped_input(node, 0, {columns.dim(0), channels * block, product(positions(window))});
  const Value by_position = swap_axes(split_axis(checked, 1, {channels, block}), 1, 3);
  const Value patches = split_axis(by_position, 1, positions(window));
  if (rank > 3 || !block.is_constant()) return {to_channels_first(fold_by_scatter(patches, window, taps, extents))};
  for (int i = 0; i < rank; ++i) window[i].taps = taps[i].offset();
  return {to_channels_first(fold(patches, window, extents))};
}

}  // namespace

void add_unpooling(Registry& registry) {
  registry.add("MaxUnpool", import_max_unpool);
  registry.add("Col2Im", import_col2im);
}

}  // namespace sofie::onnx
