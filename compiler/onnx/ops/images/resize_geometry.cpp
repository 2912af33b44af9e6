#include "compiler/onnx/ops/images/resize_geometry.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compiler/onnx/ops/common/checked_inputs.hpp"

namespace sofie::onnx {
namespace {

enum class Policy { stretch, not_larger, not_smaller };

/// An empty tensor stands for an input that is left out, since opset 11 has no other way to say so.
bool is_given(const Node& node, int i) { return node.has_input(i) && node.input(i).size() != 0; }

std::vector<int> listed_axes(const Node& node, Value x) {
  std::vector<int> axes;
  for (const std::int64_t axis : node.ints_attr("axes", {})) {
    if (std::count(axes.begin(), axes.end(), x.axis(axis)) != 0)
      throw invalid("the attribute 'axes' names axis {} twice", x.axis(axis));
    axes.push_back(x.axis(axis));
  }
  if (axes.empty()) {
    axes.resize(x.rank());
    std::iota(axes.begin(), axes.end(), 0);
  }
  return axes;
}

/// A whole float scalar as an extent. Fails unless `valid`.
Dim extent_from(const Node& node, Value extent, Value valid) {
  const Dim read = node.dim(cast(where(valid & less(extent, max_extent), extent, -1), DType::i64));
  require(node.graph(), less_equal(0, read), "a scale must be positive, and give an extent below {}", {max_extent});
  return max(read, 0);
}

/// floor(from * scale), as an expression where that is exact, so that a later layer can be proved to fit.
Dim scaled_extent(const Node& node, const Dim& from, Value scale, std::optional<double> known) {
  constexpr std::int64_t denominator = 256;
  if (known && *known > 0 && *known < denominator && std::floor(*known * denominator) == *known * denominator) {
    const auto numerator = static_cast<std::int64_t>(*known * denominator), common = std::gcd(numerator, denominator);
    return floor_div(from * (numerator / common), denominator / common);
  }
  return extent_from(node, floor(from_dim(node.graph(), from, scale.dtype()) * scale), greater(scale, 0));
}

std::vector<ResizedAxis> from_scales(const Node& node, const std::vector<int>& axes, Value scales, DType type) {
  scales = with_shape(scales, {std::ssize(axes)}, "the list of scales");
  const std::optional<Tensor> known = node.known(scales);
  std::vector<ResizedAxis> resized;
  for (int i = 0; i < std::ssize(axes); ++i) {
    const Dim from = node.input(0).dim(axes[i]);
    const std::optional<double> number = known ? std::optional(known->double_at(i)) : std::nullopt;
    const Value given = number ? scalar(node.graph(), DType::f32, *number) : cast(pick(scales, 0, i), DType::f32);
    const Dim to = scaled_extent(node, from, given, number);
    const Value scale = cast(given, type);
    const bool whole = number && *number <= max_extent && *number >= 1 && std::floor(*number) == *number;
    resized.push_back({axes[i], from, to, scale, from_dim(node.graph(), from, type) * scale,
                       whole ? std::optional(static_cast<std::int64_t>(*number)) : std::nullopt});
  }
  return resized;
}

std::optional<std::int64_t> whole_ratio(const Dim& to, const Dim& from) {
  if (to == from) return 1;
  const std::optional<Dim> ratio = from == 0 ? std::nullopt : exact_div(to, from);
  return ratio && ratio->bounds().low >= 1 ? ratio->constant() : std::nullopt;
}

std::vector<ResizedAxis> from_sizes(const Node& node, const std::vector<int>& axes, Policy policy, DType type) {
  sofie::Graph& graph = node.graph();
  const Dims sizes = node.dims(shaped_input(node, 3, {std::ssize(axes)}));
  std::vector<ResizedAxis> resized;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Dim from = node.input(0).dim(axes[i]), to = sizes[i];
    const std::optional<std::int64_t> factor = whole_ratio(to, from);
    if (!factor)
      require(graph, either(equal(to, 0), less(0, to) * less(0, from)), "cannot resize {} to {}", {from, to});
    const Value unrounded = from_dim(graph, to, type);
    const Value scale = factor ? from_dim(graph, *factor, type) : unrounded / from_dim(graph, from, type);
    resized.push_back({axes[i], from, to, scale, unrounded, factor});
  }
  if (policy == Policy::stretch || resized.empty()) return resized;

  Value scale = resized[0].scale;
  for (const ResizedAxis& r : resized)
    scale = policy == Policy::not_larger ? minimum(scale, r.scale) : maximum(scale, r.scale);
  for (ResizedAxis& r : resized) {
    const Value extent = floor(from_dim(graph, r.from, type) * scale + 0.5);
    r = {r.axis, r.from, extent_from(node, extent, greater_equal(scale, 0)), scale, extent, std::nullopt};
  }
  return resized;
}

std::vector<ResizedAxis> from_scales_or_sizes(const Node& node, DType type) {
  const std::vector<int> axes = listed_axes(node, node.input(0));
  const auto policy =
      static_cast<Policy>(node.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"}));
  if (node.opset() < 9) {
    const auto listed = is_first_upsample(node) ? std::vector<float>{1, 1, node.attr<float>("height_scale"),
                                                                     node.attr<float>("width_scale")}
                                                : node.attr<std::vector<float>>("scales");
    const std::vector<double> scales(listed.begin(), listed.end());
    return from_scales(node, axes,
                       constant(node.graph(), Tensor::from_doubles(DType::f32, {std::ssize(scales)}, scales)), type);
  }
  if (node.opset() < 11) return from_scales(node, axes, float_input(node, 1, 1), type);
  if (is_given(node, 2) == is_given(node, 3)) throw invalid("exactly one of the inputs scales and sizes must be given");
  return is_given(node, 2) ? from_scales(node, axes, float_input(node, 2, 1), type)
                           : from_sizes(node, axes, policy, type);
}

void add_crops(const Node& node, std::vector<ResizedAxis>& resized, DType type) {
  const std::int64_t count = std::ssize(resized);
  const Value roi = cast(shaped_input(node, 1, {2 * count}), type);
  const std::optional<Tensor> known = node.known(roi);
  for (std::int64_t i = 0; i < count; ++i) {
    if (known && known->double_at(i) == 0 && known->double_at(count + i) == 1) continue;
    resized[i].crop_start = pick(roi, 0, i);
    resized[i].crop_end = pick(roi, 0, count + i);
  }
}

}  // namespace

std::vector<ResizedAxis> resized_axes(const Node& node, DType type, bool crops) {
  std::vector<ResizedAxis> resized = from_scales_or_sizes(node, type);
  if (crops && is_given(node, 1)) add_crops(node, resized, type);
  std::erase_if(resized, [](const ResizedAxis& r) { return r.factor == 1 && !r.crop_start; });
  std::sort(resized.begin(), resized.end(), [](const ResizedAxis& a, const ResizedAxis& b) { return a.axis < b.axis; });
  return resized;
}

}  // namespace sofie::onnx
