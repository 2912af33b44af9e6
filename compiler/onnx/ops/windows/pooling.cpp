// Poolings over a window and over a whole image. Each works channels-last, as the convolutions around it do.
#include "compiler/onnx/ops/windows/pooling.hpp"

#include <algorithm>
#include <numeric>

#include "compiler/onnx/import/registry.hpp"
#include "compiler/onnx/ops/common/checked_inputs.hpp"
#include "compiler/onnx/ops/families.hpp"
#include "compiler/onnx/ops/windows/window_attributes.hpp"

namespace sofie::onnx {
namespace {

struct Pooling {
  Pooling(const Node& node, Value x)
      : attributes(node, kernel_shape(node, spatial_rank(x))),
        rounding(node.flag("ceil_mode") ? Rounding::up : Rounding::down),
        window(attributes.over(spatial_extents(x), rounding)),
        image(to_channels_last(x)) {}

  WindowAttributes attributes;
  Rounding rounding;
  Window window;
  Value image;
};

/// How many taps along one axis count towards the average: a scalar if it is all of them, else one per position.
Value counted_taps(const Pooling& pooling, int i, bool padding_counts) {
  sofie::Graph& graph = pooling.image.graph();
  const DType type = pooling.image.dtype();
  const WindowAxis& axis = pooling.window[i];
  const WindowAttributes& attributes = pooling.attributes;
  const Dim extent = pooling.image.dim(i + 1);

  // What a last, partial window overhangs is not padding, and does not count.
  const Dim first = padding_counts ? -axis.pad_before : 0;
  const Dim end = padding_counts ? extent + attributes.pad_after(i) : extent;
  const bool ends_inside = attributes.pads_to_same()
                               ? padding_counts
                               : pooling.rounding == Rounding::down && (padding_counts || attributes.pad_after(i) == 0);
  if (first == -axis.pad_before && (ends_inside || proves(less_equal(covered_extent(axis) + first, end)))) {
    return from_dim(graph, axis.taps, type);
  }
  const Value coordinates = tap_coordinates(graph, axis, axis.taps);
  const Value after_first = greater_equal(coordinates, from_dim(graph, first));
  const Value counts = sum(cast(after_first & less(coordinates, from_dim(graph, end)), type), {0});
  return reshape(at_least(counts, 1), framed(axis.positions, Shape(pooling.window.size() - i, 1), {}));
}

/// The row-major position, within its channel, of the first tap of each window that equals `maxima`.
Value pixels_of_maxima(const Pooling& pooling, Value maxima, const Shape& extents) {
  sofie::Graph& graph = maxima.graph();
  // Numbered from 1, since padding unfolds to 0.
  const Value numbers = unfold(reshape(iota(graph, product(extents)) + 1, framed(1, extents, {1})), pooling.window);
  const Value taps = unfold(pooling.image, pooling.window);
  Value is_best = equal(taps, unsqueeze(maxima, -2));
  if (is_float(taps.dtype())) is_best = is_best | apply(Fn::is_nan, {taps});
  is_best = is_best & greater(numbers, 0);
  return reduce(where(is_best, numbers, from_dim(graph, product(extents))), Reduction::minimum, {-2}) - 1;
}

/// For each pixel in row-major order, its position in column-major order.
Value column_major_positions(sofie::Graph& graph, const Shape& extents) {
  std::vector<int> reversed(extents.size());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  return flatten(transpose(reshape(iota(graph, product(extents)), {extents.rbegin(), extents.rend()}), reversed));
}

Values import_max_pool(Node& node) {
  sofie::Graph& graph = node.graph();
  const Value x = node.input(0);
  const Pooling pooling(node, x);
  const bool column_major = node.flag("storage_order");
  const Value maxima = pool(pooling.image, pooling.window, Reduction::maximum);
  if (!node.wants_output(1)) return {to_channels_first(maxima)};

  const Shape extents = spatial_extents(x);
  Value pixels = pixels_of_maxima(pooling, maxima, extents);
  if (column_major) pixels = gather(column_major_positions(graph, extents), pixels, 0);
  const Value planes =
      reshape(iota(graph, x.dim(0) * x.dim(1)), framed(x.dim(0), Shape(extents.size(), 1), {x.dim(1)}));
  return {to_channels_first(maxima), to_channels_first(planes * from_dim(graph, product(extents)) + pixels)};
}

/// `add_up` sums the powers.
Value lp_norm(const Node& node, Value x, const std::function<Value(Value)>& add_up) {
  const double p = node.opset() < 2 ? node.float_attr("p", 2) : static_cast<double>(node.int_attr("p", 2));
  if (!(p > 0)) throw invalid("the attribute 'p' is {}, but must be positive", p);
  if (p == 1) return add_up(abs(x));
  if (p == 2) return sqrt(add_up(x * x));
  return apply(Fn::pow, {add_up(apply(Fn::pow, {abs(x), p})), 1 / p});
}

Values import_lp_pool(Node& node) {
  const Pooling pooling(node, float_input(node, 0));
  const auto add_up = [&](Value powers) { return pool(powers, pooling.window, Reduction::sum); };
  return {to_channels_first(lp_norm(node, pooling.image, add_up))};
}

/// `combine` removes axis 1 of [batch, pixels, channels].
Value pool_globally(Value x, const std::function<Value(Value)>& combine) {
  if (x.rank() < 2) throw invalid("the input has shape {}, but needs a batch and channels", to_string(x.shape()));
  const Value pooled = combine(merge_axes(to_channels_last(x), 1, x.rank() - 1));
  return to_channels_first(reshape(pooled, framed(x.dim(0), Shape(x.rank() - 2, 1), {x.dim(1)})));
}

Values import_global_max_pool(Node& node) {
  return {pool_globally(node.input(0), [](Value pixels) { return reduce(pixels, Reduction::maximum, {1}); })};
}

Values import_global_lp_pool(Node& node) {
  const auto add_up = [](Value powers) { return sum(powers, {1}); };
  return {pool_globally(float_input(node, 0), [&](Value pixels) { return lp_norm(node, pixels, add_up); })};
}

}  // namespace

Value average_pool(Node& node, Value x) {
  const Pooling pooling(node, x);
  const bool padding_counts = node.flag("count_include_pad");
  const Value sums = pool(pooling.image, pooling.window, Reduction::sum);
  // ONNX's suite and ONNX Runtime disagree on the overhang, but the suite has it only for dilated windows.
  const auto is_dilated = [](const WindowAxis& axis) { return axis.span() > axis.taps; };
  if (padding_counts && pooling.rounding == Rounding::up && std::ranges::any_of(pooling.window, is_dilated)) {
    node.warn("as in ONNX's test suite, what a last window overhangs counts as padding; ONNX Runtime leaves it out");
    return to_channels_first(sums / tap_count(pooling.window));
  }
  Value count = counted_taps(pooling, 0, padding_counts);
  for (int i = 1; i < std::ssize(pooling.window); ++i) count = count * counted_taps(pooling, i, padding_counts);
  return to_channels_first(sums / count);
}

Value global_average_pool(Value x) {
  return pool_globally(x, [](Value pixels) { return mean(pixels, {1}); });
}

void add_pooling(Registry& registry) {
  const std::string limits =
      "At most three spatial axes. At every opset, `ceil_mode` drops a window that would start in the end padding.";
  registry.add("MaxPool", import_max_pool, Halves::widened, limits);
  registry.add(
      "AveragePool", [](Node& node) { return Values{average_pool(node, float_input(node, 0))}; }, Halves::widened,
      limits + " With `count_include_pad`, what a last window overhangs counts only if the window is dilated.");
  registry.add("LpPool", import_lp_pool, Halves::widened, limits);
  registry.add("GlobalMaxPool", import_global_max_pool);
  registry.add("GlobalAveragePool", [](Node& node) { return Values{global_average_pool(float_input(node, 0))}; });
  registry.add("GlobalLpPool", import_global_lp_pool);
}

}  // namespace sofie::onnx
