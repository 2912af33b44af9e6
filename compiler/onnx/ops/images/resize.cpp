// Resize and Upsample, one axis at a time: a small table says which pixels each output reads, and with what weights.
//
// Coordinates are computed in float and in ONNX Runtime's order, since that decides on which side a tie falls.
#include "compiler/onnx/import/registry.hpp"
#include "compiler/onnx/ops/families.hpp"
#include "compiler/onnx/ops/images/interpolation.hpp"
#include "compiler/onnx/ops/images/resize_geometry.hpp"

namespace sofie::onnx {
namespace {

enum class Mapping {
  half_pixel,
  half_pixel_symmetric,
  pytorch_half_pixel,
  align_corners,
  asymmetric,
  tf_half_pixel_for_nn,
  tf_crop_and_resize
};

/// `by_scale` is what the opsets before 11 do: down when enlarging, up when shrinking.
enum class Snap { round_prefer_floor, round_prefer_ceil, floor, ceil, by_scale };

struct Method {
  Filter filter{};
  Mapping mapping = Mapping::asymmetric;
  Snap snap = Snap::by_scale;
  bool antialias = false, exclude_outside = false;
  float extrapolation = 0;
};

Method read_method(const Node& node) {
  Method method;
  method.filter.kind = static_cast<Filter::Kind>(
      node.choice("mode", {"nearest", is_first_upsample(node) ? "bilinear" : "linear", "cubic"}));
  if (node.opset() < 11) return method;
  method.filter.cubic_slope = node.float_attr("cubic_coeff_a", -0.75F);
  method.mapping = static_cast<Mapping>(node.choice(
      "coordinate_transformation_mode", {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                                         "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"}));
  method.snap =
      static_cast<Snap>(node.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}));
  method.antialias = node.flag("antialias");
  method.exclude_outside = node.flag("exclude_outside");
  method.extrapolation = node.float_attr("extrapolation_value", 0);
  return method;
}

Value cropped_coordinates(const ResizedAxis& r, Value outputs) {
  const auto number = [&](const Dim& dim) { return from_dim(outputs.graph(), dim, outputs.dtype()); };
  const Value start = r.crop_start ? r.crop_start : number(0), end = r.crop_end ? r.crop_end : number(1);
  const Value last_input = number(r.from - 1), last_output = number(r.to - 1);
  const Value travelled = outputs * (end - start) * last_input / at_least(last_output, 1);
  const Value spread = start * last_input + travelled, middle = (start + end) * 0.5 * last_input;
  return where(greater(last_output, 0), spread, middle);
}

Value mapped_coordinates(const ResizedAxis& r, Mapping mapping, Value outputs) {
  const Value from = from_dim(outputs.graph(), r.from, outputs.dtype());
  const Value to = from_dim(outputs.graph(), r.to, outputs.dtype());
  if (mapping == Mapping::asymmetric) return outputs / r.scale;
  if (mapping == Mapping::align_corners) return outputs * (from - 1) / at_least(to - 1, 1);
  const Value centres = (outputs + 0.5) / r.scale;
  if (mapping == Mapping::tf_half_pixel_for_nn) return centres;
  if (mapping == Mapping::pytorch_half_pixel) return where(greater(to, 1), centres - 0.5, 0);
  if (mapping == Mapping::half_pixel_symmetric) return (1 - to / r.unrounded) * from * 0.5 + centres - 0.5;
  return centres - 0.5;
}

/// Where in the input each output lies.
Value source_coordinates(const ResizedAxis& r, Mapping mapping) {
  const Value outputs = cast(iota(r.scale.graph(), r.to), r.scale.dtype());
  if (mapping == Mapping::tf_crop_and_resize) return cropped_coordinates(r, outputs);
  // An axis that turns out to keep its scale, such as the batch, must not be shifted.
  const Value mapped = mapped_coordinates(r, mapping, outputs);
  return where(equal(r.scale, 1), outputs, mapped);
}

Value snapped(Value coordinates, Snap snap, Value scale) {
  constexpr double tie_width = 1e-6;  // ONNX Runtime's allowance for the rounding of the scale.
  const Value down = floor(coordinates), up = apply(Fn::ceil, {coordinates});
  if (snap == Snap::round_prefer_floor) return where(greater(coordinates - down, 0.5 + tie_width), up, down);
  if (snap == Snap::round_prefer_ceil) return where(less(coordinates - down, 0.5 - tie_width), down, up);
  if (snap == Snap::by_scale) return where(less(scale, 1), up, down);
  return snap == Snap::floor ? down : up;
}

/// Whether enlarging by a whole factor just repeats each pixel.
bool repeats_pixels(const Method& method, std::int64_t factor) {
  if (method.filter.kind != Filter::Kind::nearest) return false;
  switch (method.mapping) {
    case Mapping::half_pixel:
    case Mapping::half_pixel_symmetric:
    case Mapping::pytorch_half_pixel:
      return method.snap == Snap::round_prefer_floor || method.snap == Snap::round_prefer_ceil;
    case Mapping::asymmetric:
      return method.snap == Snap::floor || method.snap == Snap::by_scale ||
             (method.snap == Snap::round_prefer_floor && factor == 2);
    case Mapping::tf_half_pixel_for_nn:
      return method.snap == Snap::floor;
    default:
      return false;
  }
}

Value repeat_pixels(Value x, int axis, std::int64_t factor) {
  Shape shape = x.shape();
  shape.insert(shape.begin() + axis + 1, factor);
  return merge_axes(broadcast_to(unsqueeze(x, axis + 1), shape), axis, axis + 2);
}

/// With axes of extent 1 appended, so that its last axis lines up with `axis` of x.
Value aligned_with(Value table, Value x, int axis) {
  Shape shape = table.shape();
  shape.resize(shape.size() + x.rank() - axis - 1, 1);
  return reshape(table, shape);
}

Value blend_pixels(const Node& node, Value x, const ResizedAxis& r, const Method& method, Value coordinates) {
  // To antialias, the filter widens as the image shrinks.
  Dim radius = method.filter.radius();
  Value narrowing = scalar(node.graph(), x.dtype(), 1);
  if (method.antialias) {
    narrowing = where(greater_equal(r.unrounded, 1), at_most(r.scale, 1), 1);
    radius = max(node.dim(cast(apply(Fn::ceil, {method.filter.radius() / narrowing}), DType::i64)), 1);
  }
  const Value pixels = neighbours(coordinates, radius);
  Value weights = method.filter.weight((pixels - coordinates) * narrowing);
  if (method.exclude_outside) weights = where(is_inside(pixels, r.from), weights, 0);
  if (method.exclude_outside || method.antialias) weights = weights / sum(weights, {0});

  // A tap without weight reads the pixel at the coordinate, so that a NaN never spreads to another row of the batch.
  const Value centre = floor(coordinates);
  const Value places = clamped_index(where(equal(weights, 0), centre, pixels), r.from);
  weights = aligned_with(weights, x, r.axis);
  if (radius != method.filter.radius()) return sum(gather(x, places, r.axis) * weights, {r.axis});

  // So few taps are gathered one by one, a block at a time, and then blended in one step.
  Value total;
  for (int tap = 0; tap < 2 * method.filter.radius(); ++tap) {
    const Value weight = pick(weights, 0, tap), term = gather(x, pick(places, 0, tap), r.axis) * weight;
    total = total ? total + term : term;
  }
  return total;
}

Value resize_axis(const Node& node, Value x, const ResizedAxis& r, const Method& method) {
  if (r.factor && repeats_pixels(method, *r.factor)) return repeat_pixels(x, r.axis, *r.factor);
  const Value coordinates = source_coordinates(r, method.mapping);
  if (method.filter.kind != Filter::Kind::nearest) return blend_pixels(node, x, r, method, coordinates);
  return gather(x, clamped_index(snapped(coordinates, method.snap, r.scale), r.from), r.axis);
}

Values import_resize(Node& node) {
  const Method method = read_method(node);
  const DType type = node.input(0).dtype();
  const bool blends = method.filter.kind != Filter::Kind::nearest;
  const DType working_type = blends ? interpolation_type(type) : DType::f32;
  std::vector<ResizedAxis> axes = resized_axes(node, working_type, method.mapping == Mapping::tf_crop_and_resize);
  if (axes.empty()) return {node.input(0)};

  Value x = blends ? cast(node.input(0), working_type) : node.input(0);
  // Between convolutions, the transposes cancel, and each index then fetches a whole row of channels.
  const bool keeps_channels = axes.front().axis >= 2;
  if (keeps_channels) {
    x = to_channels_last(x);
    for (ResizedAxis& r : axes) --r.axis;
  }
  for (auto r = axes.rbegin(); r != axes.rend(); ++r) x = resize_axis(node, x, *r, method);
  for (const ResizedAxis& r : axes) {
    if (!r.crop_start) continue;
    const Value inside = is_inside(source_coordinates(r, method.mapping), r.from);
    x = where(aligned_with(inside, x, r.axis), x, method.extrapolation);
  }
  if (blends) x = rounded_to(x, type);
  return {keeps_channels ? to_channels_first(x) : x};
}

Values import_upsample(Node& node) {
  if (node.opset() > 10) throw invalid("it was removed in opset 10").hint("use Resize");
  return import_resize(node);
}

}  // namespace

void add_resize(Registry& registry) {
  const std::string limits =
      "Interpolated integers are rounded to nearest, where ONNX Runtime truncates. An axis that keeps its extent is "
      "still scaled or cropped, where ONNX Runtime may copy it.";
  registry.add("Resize", import_resize, Halves::widened, limits);
  registry.add("Upsample", import_upsample, Halves::widened, limits);
}

}  // namespace sofie::onnx
