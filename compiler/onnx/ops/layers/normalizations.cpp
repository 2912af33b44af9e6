// The normalisations. Their scales and biases may have other float types than their data.
#include "compiler/onnx/import/registry.hpp"
#include "compiler/onnx/ops/common/layer_parts.hpp"
#include "compiler/onnx/ops/families.hpp"

namespace sofie::onnx {
namespace {

std::vector<int> axes_from(Value x, int first) {
  std::vector<int> axes;
  for (int axis = first; axis < x.rank(); ++axis) axes.push_back(axis);
  return axes;
}

float epsilon_of(const Node& n) { return n.float_attr("epsilon", 1e-5F); }

/// Input i, which must have this shape, in the element type of x.
Value weight(const Node& n, int i, Value x, const Shape& shape) {
  return cast(with_shape(float_input(n, i), shape, input_label(n, i)), x.dtype());
}

/// x times input 1 plus input 2, which have one value for each position along axis 1.
Value with_channel_weights(const Node& n, Value x) {
  const auto per_channel = [&](int i) { return padded_to_rank(weight(n, i, x, {x.dim(1)}), x.rank() - 1); };
  const Value scaled = x * per_channel(1);
  return scaled + per_channel(2);
}

Value broadcast_weight(const Node& n, int i, Value x) {
  return broadcast_to(cast(float_input(n, i), x.dtype()), x.shape());
}

struct Moments {
  Value mean, variance;
};

Moments moments(Value x, const std::vector<int>& axes, Keep keep) {
  const Value centre = mean(x, axes, Keep::axes), deviation = x - centre;
  const Value variance = mean(deviation * deviation, axes, keep);
  return {reshape(centre, variance.shape()), variance};
}

Values import_batch_normalization(Node& n) {
  const Value given = float_input(n, 0), x = padded_to_rank(given, 2);
  if (n.opset() < 7) n.ignore_attr("is_test");
  const bool is_training = n.opset() >= 14 ? n.flag("training_mode") : n.wants_output(1);
  const float momentum = n.float_attr("momentum", 0.9F);

  // Statistics are per channel, or with `spatial` off, per element of a sample.
  const bool is_per_element = n.opset() < 9 && !n.flag("spatial", true) && n.input(1).rank() > 1;
  const int end = is_per_element ? x.rank() : 2;
  const Shape shape(x.shape().begin() + 1, x.shape().begin() + end);
  std::vector<int> axes = axes_from(x, end);
  axes.push_back(0);

  const Value scale = weight(n, 1, x, shape), bias = weight(n, 2, x, shape);
  const Moments stored{weight(n, 3, x, shape), weight(n, 4, x, shape)};
  const Moments used = is_training ? moments(x, axes, Keep::nothing) : stored;
  const auto aligned = [&](Value statistic) { return padded_to_rank(statistic, x.rank() - 1); };
  const Value deviation = sqrt(used.variance + epsilon_of(n)), factor = aligned(scale / deviation);
  const Value scaled = (x - aligned(used.mean)) * factor;
  const Value y = reshape(scaled + aligned(bias), given.shape());
  if (!is_training) return {y};

  const auto running = [&](Value old, Value current) {
    const Value kept = old * momentum;
    return kept + current * (1 - momentum);
  };
  for (const int output : {1, 2}) n.set_output_type(output, n.input_type(3));
  return {y, running(stored.mean, used.mean), running(stored.variance, used.variance), used.mean, 1 / deviation};
}

Values import_layer_normalization(Node& n) {
  const Value x = float_input(n, 0);
  const int axis = x.axis(n.int_attr("axis", -1));
  const auto stash_type = static_cast<ElementType>(n.int_attr("stash_type", 1));
  const Value normalized = normalize(x, axis, epsilon_of(n)), scale = broadcast_weight(n, 1, x);
  const Value y =
      n.has_input(2) ? scaled_and_shifted(normalized, scale, broadcast_weight(n, 2, x)) : normalized * scale;
  if (!n.wants_output(1) && !n.wants_output(2)) return {y};

  const Moments found = moments(x, axes_from(x, axis), Keep::axes);
  for (const int output : {1, 2}) n.set_output_type(output, stash_type);
  return {y, found.mean, 1 / sqrt(found.variance + epsilon_of(n))};
}

Values import_rms_normalization(Node& n) {
  const Value x = float_input(n, 0);
  n.ignore_attr("stash_type");
  n.set_output_type(0, n.input_type(1));
  const Value mean_square = mean(x * x, axes_from(x, x.axis(n.int_attr("axis", -1))), Keep::axes);
  const Value y = x * (1 / sqrt(mean_square + epsilon_of(n)));
  return {y * broadcast_weight(n, 1, x)};
}

Values import_instance_normalization(Node& n) {
  return {with_channel_weights(n, normalize(channels_input(n, 0), 2, epsilon_of(n)))};
}

Values import_group_normalization(Node& n) {
  const Value x = channels_input(n, 0);
  const auto groups = n.attr<std::int64_t>("num_groups");
  n.ignore_attr("stash_type");
  if (groups < 1) throw invalid("the attribute 'num_groups' is {}, but must be positive", groups);
  require(n.graph(), equal(floor_mod(x.dim(1), groups), 0), "{} channels do not form {} equal groups",
          {x.dim(1), groups});
  const Value y = normalize(split_axis(x, 1, {groups, floor_div(x.dim(1), groups)}), 2, epsilon_of(n));
  const bool weighs_groups = n.opset() < 21;
  return {reshape(with_channel_weights(n, weighs_groups ? y : reshape(y, x.shape())), x.shape())};
}

Values import_lp_normalization(Node& n) {
  const Value x = float_input(n, 0);
  const int axis = x.axis(n.int_attr("axis", -1));
  const std::int64_t p = n.int_attr("p", 2);
  if (p != 1 && p != 2) throw invalid("the attribute 'p' is {}, but must be 1 or 2", p);
  const Value norm = p == 1 ? sum(abs(x), {axis}, Keep::axes) : sqrt(sum(x * x, {axis}, Keep::axes));
  const Value is_zero = equal(norm, 0);
  return {where(is_zero, 0, x / where(is_zero, 1, norm))};
}

Values import_mean_variance_normalization(Node& n) {
  const Value x = float_input(n, 0);
  std::vector<int> axes;
  for (const std::int64_t axis : n.ints_attr("axes", {0, 2, 3})) axes.push_back(x.axis(axis));
  const Moments found = moments(x, axes.empty() ? axes_from(x, 0) : axes, Keep::axes);
  const Value deviation = sqrt(found.variance) + (n.opset() < 29 ? 1e-9 : n.float_attr("epsilon", 1e-9F));
  return {(x - found.mean) / deviation};
}

Values import_lrn(Node& n) {
  const Value x = channels_input(n, 0);
  const auto size = n.attr<std::int64_t>("size");
  if (size < 1 || size > max_extent)
    throw invalid("the attribute 'size' is {}, but must be a number of channels", size);
  const double alpha = n.float_attr("alpha", 1e-4F), beta = n.float_attr("beta", 0.75F), bias = n.float_attr("bias", 1);
  // To the pooling, the channels are the pixels of a line.
  const Window window{with_padding({.taps = size}, x.dim(1), (size - 1) / 2, size / 2)};
  const Value squares = reshape(pool(merge_axes(x * x, 2, x.rank()), window, Reduction::sum), x.shape());
  return {x * exp(-beta * log(squares * (alpha / static_cast<double>(size)) + bias))};
}

}  // namespace

void add_normalizations(Registry& registry) {
  const std::string precision = "Computes in float, or in double for doubles, whatever 'stash_type' says.";
  registry.add("BatchNormalization", import_batch_normalization, Halves::widened,
               "Before opset 14 it trains if it has several outputs, and 'saved_var' is the reciprocal of the standard "
               "deviation, as in ONNX Runtime.");
  registry.add("GroupNormalization", import_group_normalization, Halves::widened, precision);
  registry.add("InstanceNormalization", import_instance_normalization);
  registry.add("LayerNormalization", import_layer_normalization, Halves::widened, precision);
  registry.add("LpNormalization", import_lp_normalization);
  registry.add("LRN", import_lrn);
  registry.add("MeanVarianceNormalization", import_mean_variance_normalization);
  registry.add("RMSNormalization", import_rms_normalization, Halves::widened, precision);
}

}  // namespace sofie::onnx
