// AffineGrid and GridSample. A grid's coordinates run from -1 to 1, and are listed from the last axis to the first.
#include "compiler/onnx/import/registry.hpp"
#include "compiler/onnx/ops/common/checked_inputs.hpp"
#include "compiler/onnx/ops/families.hpp"
#include "compiler/onnx/ops/images/interpolation.hpp"
#include "compiler/onnx/ops/windows/window_attributes.hpp"

namespace sofie::onnx {
namespace {

/// The grid coordinate of each pixel along an axis.
Value pixel_centres(sofie::Graph& graph, const Dim& extent, DType type, bool align_corners) {
  const Value doubled = cast(iota(graph, extent) * 2 + (align_corners ? 0 : 1), type);
  return doubled / from_dim(graph, max(align_corners ? extent - 1 : extent, 1), type) - 1;
}

Values import_affine_grid(Node& node) {
  sofie::Graph& graph = node.graph();
  const Dims size = node.dims(ranked_input(node, 1, 1));
  if (size.size() != 4 && size.size() != 5) {
    throw invalid("{} has {} elements, but needs 4 or 5", input_label(node, 1), size.size());
  }
  const int rank = static_cast<int>(size.size()) - 2;
  const DType type = float_input(node, 0).dtype();
  const Value theta = shaped_input(node, 0, {size[0], rank, rank + 1});
  const bool align_corners = node.flag("align_corners");

  // The matrix is applied one column at a time, so only the last step has the size of the whole grid.
  const auto column = [&](int i) { return reshape(pick(theta, 2, i), framed(size[0], Shape(rank, 1), {rank})); };
  Value grid = column(rank);
  for (int axis = 0; axis < rank; ++axis) {
    const Dim& extent = size[axis + 2];
    require(graph, less_equal(0, extent), "a grid cannot have an extent of {}", {extent});
    const Value centres =
        reshape(pixel_centres(graph, extent, type, align_corners), framed(extent, Shape(rank - axis, 1), {}));
    grid = grid + column(rank - 1 - axis) * centres;
  }
  return {grid};
}

Outside read_padding_mode(const Node& node, bool align_corners) {
  const auto outside = static_cast<Outside>(node.choice("padding_mode", {"zeros", "border", "reflection"}));
  return outside == Outside::mirror_at_edges && align_corners ? Outside::mirror_at_centres : outside;
}

Filter read_filter(const Node& node) {
  constexpr Filter::Kind kinds[] = {Filter::Kind::linear, Filter::Kind::nearest, Filter::Kind::cubic};
  const std::string prefix = node.opset() < 20 ? "bi" : "";
  return {kinds[node.choice("mode", {prefix + "linear", "nearest", prefix + "cubic"})]};
}

Values import_grid_sample(Node& node) {
  sofie::Graph& graph = node.graph();
  const Value x = node.input(0);
  const int rank = x.rank() - 2;
  if (rank < 1) throw invalid("{} has no spatial axis", input_label(node, 0));
  const bool align_corners = node.flag("align_corners");
  const Filter filter = read_filter(node);
  const Outside outside = read_padding_mode(node, align_corners);
  const bool blends = filter.kind != Filter::Kind::nearest;

  const Value given = float_input(node, 1, x.rank());
  const Shape extents(given.shape().begin() + 1, given.shape().end() - 1);
  const DType type = blends ? interpolation_type(x.dtype()) : given.dtype();
  const Value grid = merge_axes(cast(shaped_input(node, 1, framed(x.dim(0), extents, {rank})), type), 1, rank + 1);

  Values coordinates;
  for (int axis = 0; axis < rank; ++axis) {
    const Dim extent = x.dim(axis + 2);
    const Value shifted = pick(grid, 2, rank - 1 - axis) + 1;
    const Value stretched = shifted * from_dim(graph, align_corners ? extent - 1 : extent, type);
    coordinates.push_back((align_corners ? stretched : stretched - 1) * 0.5);
  }
  const Value image = to_channels_last(blends ? cast(x, type) : x);
  const Value y = split_axis(sample(image, coordinates, filter, outside), 1, extents);
  return {to_channels_first(blends ? rounded_to(y, x.dtype()) : y)};
}

}  // namespace

void add_grid(Registry& registry) {
  registry.add("AffineGrid", import_affine_grid);
  registry.add("GridSample", import_grid_sample, Halves::widened, "Interpolated integers are rounded to nearest.");
}

}  // namespace sofie::onnx
