#include "compiler/plan/conv_method.hpp"

#include <algorithm>
#include <cmath>

#include "compiler/ir/graph.hpp"
#include "compiler/passes/estimate.hpp"

namespace sofie {

namespace {

/// Each result is stored by itself, which only a long sum or a nearly empty vector makes up for.
bool has_few_outputs(const Node& conv, const Window& window) {
  const Dim depth = tap_count(window) * conv.inputs[1].dim(-2), outputs = conv.inputs[1].dim(-1);
  const auto inner =
      std::find_if(window.rbegin(), window.rend(), [](const WindowAxis& axis) { return axis.positions != 1; });
  if (!outputs.is_constant() || outputs.offset() < 1 || outputs.offset() > 8 || inner == window.rend()) return false;
  const double length = estimate(inner->positions), filled = length / (16 * std::ceil(length / 16));
  const auto count = static_cast<double>(outputs.offset());
  return estimate(depth) * std::max(count, 2.0) / (16 * filled) + 3 * count + estimate(conv.inputs[1].dim(-2)) <
         0.8 * estimate(depth);
}

/// In cycles of a core that does one multiply-add of 16 floats, and reads 5 bytes of main memory, in each.
double winograd_cost(const Node& conv, const Window& window, int tile) {
  const double channels = estimate(conv.inputs[1].dim(-2)),
               output_vectors = std::ceil(estimate(conv.inputs[1].dim(-1)) / 16);
  const double points = (tile + 2) * (tile + 2);
  double tiles = 1;
  for (const WindowAxis& axis : window) {
    const auto dilation = static_cast<double>(axis.dilation);
    tiles *= dilation * std::ceil(estimate(axis.positions) / dilation / tile);
  }
  const double arithmetic =
      std::max(tiles, 4.0) * points * (channels * output_vectors + 8 * (channels / 16 + output_vectors));
  return std::max(arithmetic, points * channels * output_vectors * 64 / 5);
}

bool allows_winograd(const Node& conv, const op::Conv& op) {
  const Value weights = conv.inputs[1];
  const auto is_plain = [](const WindowAxis& axis) { return axis.taps == 3 && axis.stride == 1; };
  return op.window.size() == 2 && std::all_of(op.window.begin(), op.window.end(), is_plain) && !op.finish.is_exact &&
         weights.node().stage != Stage::run && weights.dim(-2).offset() >= 16;
}

}  // namespace

ConvMethod conv_method(const Node& conv, const Target& target) {
  const op::Conv& op = *conv.as<op::Conv>();
  if (is_depthwise(conv)) return ConvMethod::depthwise;
  if (op.groups > 1 || target.is_gpu()) return ConvMethod::direct;
  if (has_few_outputs(conv, op.window)) return ConvMethod::few_outputs;
  if (target.reproducible || !allows_winograd(conv, op)) return ConvMethod::direct;

  const double direct =
      estimate(product(positions(op.window)) * 9 * conv.inputs[1].dim(-2) * ceil_div(conv.inputs[1].dim(-1), 16));
  const double small = winograd_cost(conv, op.window, 2), large = winograd_cost(conv, op.window, 4);
  if (std::min(small, large) > 0.8 * direct) return ConvMethod::direct;
  return large < small ? ConvMethod::winograd_4 : ConvMethod::winograd_2;
}

}  // namespace sofie
