// Costs are in cycles of a core that does one multiply-add of 16 floats, and reads 5 bytes of main memory, in each.
// They are fitted to single layers of 16 to 256 channels, timed with each kernel.
#include "compiler/plan/winograd.hpp"

#include <algorithm>
#include <cmath>

namespace sofie {

namespace {

using sofie_runtime::Tiling;
using sofie_runtime::WinogradFilter;

constexpr double cycles_per_tile = 110, cycles_per_transformed_vector = 8, cycles_per_stored_sum = 6;
constexpr double cycles_per_weight_vector = 64.0 / 5;

WinogradFilter filter_of(const Node& conv, const Tiling& tiling) {
  WinogradFilter filter{tiling, {1, 1, 1}, conv.inputs[1].dim(-2).offset()};
  std::ranges::transform(conv.as<op::Conv>()->window, filter.taps, &WindowAxis::taps);
  return filter;
}

/// An axis of unknown length is surely a good deal longer than its window.
double usual_positions(const WindowAxis& axis) {
  const double usual = estimate(axis.positions);
  return axis.positions.is_constant() || axis.dilation == 1 ? usual
                                                            : std::max(usual, 8.0 * static_cast<double>(axis.span()));
}

double output_vectors(const Node& conv) { return std::ceil(estimate(conv.inputs[1].dim(-1)) / 16); }

double direct_cost(const Node& conv) {
  const Window& window = conv.as<op::Conv>()->window;
  double cost = (estimate(tap_count(window) * conv.inputs[1].dim(-2)) + cycles_per_stored_sum) * output_vectors(conv);
  for (const WindowAxis& axis : window) cost *= usual_positions(axis);
  return cost;
}

/// `factors` have the place of one float, and are multiplied at once.
double tiled_cost(const Node& conv, const Tiling& tiling, double factors = 1) {
  const Window& window = conv.as<op::Conv>()->window;
  const WinogradFilter filter = filter_of(conv, tiling);
  const auto channels = static_cast<double>(filter.channels), parts = static_cast<double>(filter.parts());
  double tiles = 1, sources = parts;
  for (int i = 0; i < std::ssize(window); ++i) {
    const double positions = usual_positions(window[i]),
                 apart = tiling.transforms(i) ? static_cast<double>(window[i].dilation) : 1;
    tiles *= std::min(positions, apart * std::ceil(positions / apart / static_cast<double>(tiling.outputs(i))));
    const bool slides =
        !tiling.transforms(i) && filter.parts(i) == filter.parts() && window[i].stride == 1 && window[i].dilation == 1;
    if (slides) sources = 1 + (parts - 1) / std::max(positions, 1.0);
  }
  const auto points = static_cast<double>(tiling.points());
  const double vectors = output_vectors(conv), weights = points * parts * channels * vectors / factors;
  const double tile =
      weights + cycles_per_tile +
      points * (cycles_per_stored_sum * vectors + cycles_per_transformed_vector * (sources * channels / 16 + vectors));
  // A batch of tiles reads the weights once, and small ones are still in a cache from the last call.
  const bool is_cached = 64 * weights < 512 * 1024;
  return std::max(std::max(tiles, 4.0) * tile, is_cached ? 0 : weights * cycles_per_weight_vector);
}

std::vector<Tiling> tilings_of(const Window& window) {
  std::vector<Tiling> tilings;
  const auto suits = [&](int axis) { return window[axis].stride == 1 && window[axis].taps >= 3; };
  for (int outer = 0; outer < std::ssize(window); ++outer)
    for (const auto& [m, r] : {std::pair{4, 3}, {2, 3}, {3, 4}}) {
      if (!suits(outer) || window[outer].taps < r) continue;
      if (m + r > 5) tilings.push_back({m, r, outer, -1});
      for (int inner = outer + 1; inner < std::ssize(window); ++inner)
        if (suits(inner)) tilings.push_back({m, r, outer, inner});
    }
  return tilings;
}

}  // namespace

std::optional<Kernel> winograd_kernel(const Node& conv) {
  const op::Conv& op = *conv.as<op::Conv>();
  const Value weights = conv.inputs[1];
  if (op.groups > 1 || op.finish.is_exact || weights.node().stage == Stage::run || !weights.size().is_constant() ||
      weights.dim(-2).offset() < sofie_runtime::least_winograd_channels)
    return std::nullopt;
  std::optional<Kernel> best;
  double least = 0.85 * direct_cost(conv);
  for (const Tiling& tiling : tilings_of(op.window))
    if (const double cost = tiled_cost(conv, tiling); cost < least) {
      least = cost;
      best = {&cpu::winograd_conv, {tiling.m, tiling.r, std::int64_t{tiling.outer}, std::int64_t{tiling.inner}}};
    }
  return best;
}

bool gains_by_pairs_of_points(const Node& conv, const Tiling& planned) {
  return planned.r == 3 && tiled_cost(conv, {2, 3, planned.outer, planned.inner}, 2) < tiled_cost(conv, planned);
}

WinogradFilter winograd_filter(const Node& conv, const Kernel& kernel) {
  const auto argument = [&](int i) { return std::get<std::int64_t>(kernel.arguments[i]); };
  return filter_of(conv, {argument(0), argument(1), static_cast<int>(argument(2)), static_cast<int>(argument(3))});
}

}  // namespace sofie
