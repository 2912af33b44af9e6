#include "compiler/passes/phases.hpp"

#include "compiler/passes/patterns.hpp"

namespace sofie {

namespace {

/// Whether it is a view whose elements keep their order.
bool keeps_order(Value x) {
  const auto* swap = made_by<op::Transpose>(x);
  if (!swap) return made_by<op::Reshape>(x) != nullptr;
  std::vector<int> order = swap->order;
  std::erase_if(order, [&](int axis) { return source(x).dim(axis) == 1; });
  return std::ranges::is_sorted(order);
}

/// The first pixel is in this position of its phase.
Dim first_position(const WindowAxis& axis) { return floor_div(axis.pad_before, axis.stride); }

/// The weights are [taps..., channels, outputs]. Every phase has as many positions as the longest.
Value convolve_phase(Value image, Value weights, Window window, const Shape& extents, std::int64_t number) {
  for (int i = static_cast<int>(window.size()) - 1; i >= 0; --i) {
    const WindowAxis whole = window[i];
    const std::int64_t phase = number % whole.stride, taps = (whole.taps - phase - 1) / whole.stride + 1;
    number /= whole.stride;
    weights = slice(weights, i, phase + (taps - 1) * whole.stride, taps, -whole.stride);
    window[i] = {taps, 1, whole.dilation, (taps - 1) * whole.dilation - first_position(whole),
                 ceil_div(whole.pad_before + extents[i], whole.stride) - first_position(whole)};
  }
  return conv(image, weights, window, 1);
}

/// From [batch, positions..., phase, outputs].
Value interleave(Value phases, const Window& window, const Shape& extents) {
  const int rank = static_cast<int>(window.size());
  Shape strides;
  for (const WindowAxis& axis : window) strides.emplace_back(axis.stride);
  std::vector<int> order{0};
  for (int i = 1; i <= rank; ++i) order.insert(order.end(), {i, i + rank});
  order.push_back(2 * rank + 1);
  Value pixels = transpose(split_axis(phases, rank + 1, strides), order);
  for (int i = 0; i < rank; ++i) {
    const Dim start = window[i].pad_before - first_position(window[i]) * window[i].stride;
    pixels = slice(merge_axes(pixels, i + 1, i + 3), i + 1, start, extents[i]);
  }
  return pixels;
}

}  // namespace

std::optional<Value> by_phases(Value folded, const Context& context,
                               const std::function<std::optional<Value>(Value)>& finish) {
  constexpr std::int64_t most_phases = 16;
  const auto* fold = made_by<op::Fold>(folded);
  if (!fold || folded.node().inputs.size() > 1) return std::nullopt;
  const Window& window = fold->window;
  Value patches = source(folded);
  while (context.is_private(patches) && keeps_order(patches)) patches = source(patches);
  const auto* product = made_by<op::MatMul>(patches);
  if (!product || product->finish != op::Finish{} || !context.is_private(patches)) return std::nullopt;

  const Value matrix = patches.node().inputs[1];
  Value weights = matrix;
  while (made_by<op::Reshape>(weights)) weights = source(weights);
  Shape weights_shape{matrix.dim(0)}, image_shape{folded.dim(0)};
  std::int64_t count = 1;
  for (const WindowAxis& axis : window) {
    if (axis.taps < axis.stride || (axis.stride > 1 && axis.dilation > 1)) return std::nullopt;
    count *= axis.stride;
    weights_shape.emplace_back(axis.taps);
    image_shape.push_back(axis.positions);
  }
  weights_shape.push_back(folded.dim(-1));
  image_shape.push_back(matrix.dim(0));
  if (count > most_phases || matrix.rank() != 2 || weights.shape() != weights_shape) return std::nullopt;

  const Value image = reshape(patches.node().inputs[0], image_shape);
  const Shape extents(folded.shape().begin() + 1, folded.shape().end() - 1);
  Values phases;
  for (std::int64_t number = 0; number < count; ++number) {
    const std::optional<Value> phase =
        finish(convolve_phase(image, move_axis(weights, 0, -2), window, extents, number));
    if (!phase) return std::nullopt;
    phases.push_back(unsqueeze(*phase, -2));
  }
  return interleave(concat(phases, -2), window, extents);
}

}  // namespace sofie
