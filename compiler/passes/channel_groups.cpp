// The statistics of an image's channels. Group and instance normalisations see it as [batch, groups, elements], and
// these rules keep it channels-last through them.
#include <algorithm>
#include <numeric>
#include <span>

#include "compiler/passes/patterns.hpp"
#include "compiler/passes/rules.hpp"

namespace sofie::rules {

namespace {

/// The channels-last image that x shows in groups, if it is one.
Value image_in_groups(Value x) {
  if (x.rank() != 3 || x.dtype() != DType::f32) return {};
  const Value planes = made_by<op::Reshape>(x) ? source(x) : x;
  const auto* swap = made_by<op::Transpose>(planes);
  if (!swap || planes.rank() < 3 || planes.dim(0) != x.dim(0)) return {};
  std::vector<int> channels_first(planes.rank());
  std::iota(channels_first.begin(), channels_first.end(), 0);
  std::rotate(channels_first.begin() + 1, channels_first.end() - 1, channels_first.end());
  const bool fills_vectors = planes.dim(1).constant().value_or(0) >= 8;
  return swap->order == channels_first && fills_vectors && exact_div(planes.dim(1), x.dim(1)) ? source(planes)
                                                                                              : Value();
}

/// From [batch or 1, groups] to the shape of the image.
Value for_each_pixel(Value of_groups, Value image) {
  const Dim batch = of_groups.dim(0), groups = of_groups.dim(1), channels = image.dim(-1);
  Shape shape(image.rank(), 1);
  shape.front() = batch;
  shape.back() = channels;
  const Value repeated = broadcast_to(unsqueeze(of_groups, 2), {batch, groups, floor_div(channels, groups)});
  return broadcast_to(reshape(repeated, shape), image.shape());
}

bool is_for_cpu_alone(const Target& target) {
  return !target.is_gpu() && !target.reproducible && !target.has_plain_loops();
}

/// Each channel is summed over the pixels, and then the channels of a group.
Rewrite normalize_channels_last(Node& node, Context& context) {
  const auto* norm = node.as<op::Normalize>();
  const Value image = norm && node.inputs.size() == 1 ? image_in_groups(node.inputs[0]) : Value();
  if (!image || !is_for_cpu_alone(context.target)) return no_match();
  const Shape& shape = node.types[0].shape;
  const auto group_mean = [&](Value x) {
    const Value of_channels = sum(merge_axes(x, 1, x.rank() - 1), {1});
    const Value total = sum(split_axis(of_channels, 1, {shape[1], floor_div(x.dim(-1), shape[1])}), {2});
    return total / from_dim(x.graph(), shape[2], x.dtype());
  };
  const Value deviation = image - for_each_pixel(group_mean(image), image);
  const Value scale = 1 / sqrt(group_mean(deviation * deviation) + norm->epsilon);
  return context.if_rounding_may_change(node,
                                        reshape(to_channels_first(deviation * for_each_pixel(scale, image)), shape));
}

/// Exporters scale and shift each group before they go back to channels.
Rewrite map_channels_last(Node& node, Context& context) {
  const bool is_grouped = node.is<op::Map>() && !node.inputs.empty() && made_by<op::Reshape>(node.inputs[0]);
  const Value image = is_grouped ? image_in_groups(node.inputs[0]) : Value();
  if (!image || !made_by<op::Map>(image) || !is_for_cpu_alone(context.target)) return no_match();
  const Shape& shape = node.types[0].shape;
  if (shape[1] == image.dim(-1)) return no_match();
  Values inputs{image};
  for (const Value x : std::span(node.inputs).subspan(1)) {
    if (!repeats_along(x, -1)) return no_match();
    inputs.push_back(for_each_pixel(squeeze(source(x), 2), image));
  }
  return reshape(to_channels_first(with_inputs(node, inputs, image.shape())), shape);
}

/// The sums of the lines are taken while those are in cache, and by the thread that made them.
Rewrite sum_line_by_line(Node& node, Context& context) {
  constexpr double least_elements = 16 * 1024, least_line = 8;
  const auto* fold = node.as<op::Reduce>();
  if (!fold || fold->reduction != Reduction::sum || fold->axis != 1 || !is_for_cpu_alone(context.target))
    return no_match();
  const Value pixels = node.inputs[0];
  if (pixels.rank() != 3 || pixels.dtype() != DType::f32 || !made_by<op::Reshape>(pixels)) return no_match();
  const Value image = source(pixels);
  if (image.rank() < 4 || image.dim(0) != pixels.dim(0) || image.dim(-1) != pixels.dim(-1)) return no_match();
  const Value lines = merge_axes(image, 2, image.rank() - 1);
  if (estimate(pixels.dim(1) * pixels.dim(2)) < least_elements ||
      std::min(estimate(lines.dim(1)), estimate(lines.dim(2))) < least_line)
    return no_match();
  return context.if_rounding_may_change(node, sum(sum(lines, {2}), {1}));
}

}  // namespace

Rules channel_groups() {
  return {{"normalise groups of channels where they lie", normalize_channels_last},
          {"map groups of channels where they lie", map_channels_last},
          {"sum an image line by line", sum_line_by_line}};
}

}  // namespace sofie::rules
