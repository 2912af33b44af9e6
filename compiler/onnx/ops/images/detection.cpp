// RoiAlign, MaxRoiPool and NonMaxSuppression. Their loops depend on the data, so each is a portable kernel.
#include "compiler/ir/portable_kernel.hpp"
#include "compiler/onnx/import/registry.hpp"
#include "compiler/onnx/ops/common/checked_inputs.hpp"
#include "compiler/onnx/ops/families.hpp"
#include "compiler/onnx/ops/windows/window_attributes.hpp"
#include "runtime_templates/kernels/non_max_suppression.hpp"
#include "runtime_templates/kernels/roi_pooling.hpp"

namespace sofie::onnx {
namespace {

constexpr const char* roi_header = "runtime_templates/kernels/roi_pooling.hpp";
constexpr const char* suppression_header = "runtime_templates/kernels/non_max_suppression.hpp";

/// Calls a kernel of roi_pooling.hpp, which takes `options` after the sizes.
Value pool_regions(const PortableKernel& kernel, Value x, Value boxes, Value batch_indices, const Ints& bins,
                   const Dims& options) {
  const Dim count = boxes.dim(0), channels = x.dim(1);
  Dims arguments{x.dim(2), x.dim(3), channels, bins[0], bins[1]};
  arguments.insert(arguments.end(), options.begin(), options.end());
  const Values inputs{to_channels_last(x), boxes, check_index(batch_indices, x.dim(0))};
  const Type result{x.dtype(), {count, bins[0], bins[1], channels}};
  return to_channels_first(call(x.graph(), kernel, count, inputs, {result}, arguments)[0]);
}

Values import_roi_align(Node& node) {
  const Value x = float_input(node, 0, 4);
  const Dim count = float_input(node, 1, 2).dim(0);
  const Ints bins{node.int_attr("output_height", 1), node.int_attr("output_width", 1)};
  const std::int64_t samples = node.int_attr("sampling_ratio", 0);
  if (bins[0] < 1 || bins[1] < 1) throw invalid("the output's height and width must be positive");
  if (samples < 0) throw invalid("the attribute 'sampling_ratio' is {}, but must not be negative", samples);
  const bool takes_maximum = node.choice("mode", {"avg", "max"}) == 1;
  const bool half_pixel =
      node.opset() >= 16 && node.choice("coordinate_transformation_mode", {"half_pixel", "output_half_pixel"}) == 0;

  const Value corners = cast(shaped_input(node, 1, {count, 4}), x.dtype()) * node.float_attr("spatial_scale", 1);
  const Value origins = slice(corners, 1, 0, 2), sizes = slice(corners, 1, 2, 2) - origins;
  const Value boxes = half_pixel ? concat({origins - 0.5, sizes}, 1) : concat({origins, at_least(sizes, 1)}, 1);
  const PortableKernel kernel = x.dtype() == DType::f32
                                    ? portable_kernel("roi_align", roi_header, sofie_runtime::roi_align<float>)
                                    : portable_kernel("roi_align", roi_header, sofie_runtime::roi_align<double>);
  return {pool_regions(kernel, x, boxes, shaped_input(node, 2, {count}), bins, {samples, takes_maximum ? 1 : 0})};
}

Values import_max_roi_pool(Node& node) {
  const Value x = float_input(node, 0, 4);
  const Value rois = shaped_input(node, 1, {float_input(node, 1, 2).dim(0), 5});
  if (!node.has_attr("pooled_shape")) throw invalid("the attribute 'pooled_shape' is missing");
  const Ints bins = sizes_attr(node, "pooled_shape", 2, 1);

  // Halves round away from zero.
  const Value scaled = slice(rois, 1, 1, 4) * node.float_attr("spatial_scale", 1);
  const Value magnitudes = floor(abs(scaled) + 0.5);
  const Value corners = cast(apply(Fn::sign, {scaled}) * magnitudes, DType::i32);
  const PortableKernel kernel = x.dtype() == DType::f32
                                    ? portable_kernel("roi_maximum", roi_header, sofie_runtime::roi_maximum<float>)
                                    : portable_kernel("roi_maximum", roi_header, sofie_runtime::roi_maximum<double>);
  return {pool_regions(kernel, x, corners, cast(pick(rois, 1, 0), DType::i64), bins, {})};
}

/// [batch, boxes, 4]: the low corner, then the high one.
Value ordered_corners(Value boxes, bool centred) {
  const Value first = slice(boxes, 2, 0, 2), second = slice(boxes, 2, 2, 2);
  if (!centred) return concat({minimum(first, second), maximum(first, second)}, 2);
  const Value half = second * 0.5;
  return concat({first - half, first + half}, 2);
}

Values import_non_max_suppression(Node& node) {
  sofie::Graph& graph = node.graph();
  const Value scores = cast(float_input(node, 1, 3), DType::f32);
  const Dim batch = scores.dim(0), classes = scores.dim(1), count = scores.dim(2), lists = batch * classes;
  const Value boxes =
      ordered_corners(cast(shaped_input(node, 0, {batch, count, 4}), DType::f32), node.flag("center_point_box"));
  const Dim limit = node.has_input(2) ? min(max(node.dim(scalar_input(node, 2)), 0), count) : 0;
  const Value overlap = node.has_input(3) ? cast(scalar_input(node, 3), DType::f32) : scalar(graph, DType::f32, 0);
  const Value eligible =
      node.has_input(4) ? greater(scores, cast(scalar_input(node, 4), DType::f32)) : ~apply(Fn::is_nan, {scores});

  const Values selection = call(graph, portable_kernel("select_boxes", suppression_header, sofie_runtime::select_boxes),
                                lists, {boxes, scores, eligible, overlap},
                                {{DType::i64, {lists, limit}}, {DType::i64, {lists}}, {DType::i64, {lists, count}}},
                                {classes, count, limit});
  const Value kept = selection[0], kept_counts = selection[1];
  const Dim total = read_dims(sum(kept_counts, {0}, Keep::axes), {0, max_extent})[0];
  return call(graph, portable_kernel("list_boxes", suppression_header, sofie_runtime::list_boxes), 1,
              {kept, kept_counts}, {{DType::i64, {total, 3}}}, {lists, classes, limit});
}

}  // namespace

void add_detection(Registry& registry) {
  registry.add("RoiAlign", import_roi_align, Halves::widened,
               "As in ONNX's test suite, `max` takes the largest weighted corner, not the largest interpolated value. "
               "An adaptive bin has at most 4,096 samples along each axis.");
  registry.add("MaxRoiPool", import_max_roi_pool);
  registry.add("NonMaxSuppression", import_non_max_suppression);
}

}  // namespace sofie::onnx
