// Operators that add margins to a tensor, or crop it.
#include "compiler/onnx/import/registry.hpp"
#include "compiler/onnx/ops/common/axes.hpp"
#include "compiler/onnx/ops/families.hpp"

namespace sofie::onnx {
namespace {

enum class Mode { constant, reflect, edge, wrap };

/// `count` slices of the endless continuation of x along `axis`, from position `first` on.
Value margin(Value x, int axis, Mode mode, const Dim& first, const Dim& count) {
  sofie::Graph& graph = x.graph();
  const Dim& extent = x.dim(axis);
  if (count == 0) return slice(x, axis, 0, 0);
  require(graph, either(less(0, extent), equal(count, 0)), "the axis {} is empty, so it has nothing to pad with",
          {axis});
  const Value position = iota(graph, count) + from_dim(graph, first);
  if (mode == Mode::edge) return gather(x, clamp(position, 0, from_dim(graph, extent - 1)), axis);
  const Value period = from_dim(graph, max(mode == Mode::wrap ? extent : 2 * (extent - 1), 1));
  const Value phase = apply(Fn::modulo, {position, period});
  return gather(x, mode == Mode::wrap ? phase : minimum(phase, period - phase), axis);
}

/// Negative amounts crop, and do so first.
Value pad_axis(Value x, int axis, Dim before, Dim after, Mode mode, const Operand& filler) {
  if (before == 0 && after == 0) return x;
  const Dim extent = x.dim(axis), padded = extent + before + after;
  for (const Dim& amount : {before, after})
    if (depends_on_data(amount)) require_extents(x.graph(), {max(amount, -amount)}, "the size of a pad");

  Dim kept = extent;
  if (!proves(less_equal(0, before) * less_equal(0, after))) {
    require(x.graph(), less_equal(0, padded), "the pads {} and {} remove more than the {} elements of axis {}",
            {before, after, extent, axis});
    // A shift may be longer than the axis. Then one side crops into the other's margin.
    kept = max(extent + min(before, 0) + min(after, 0), 0);
    x = slice(x, axis, min(max(-before, 0), extent), kept);
    before = min(max(before, 0), max(padded, 0));
    after = min(max(after, 0), max(padded, 0));
  }
  x = mode == Mode::constant
          ? pad(x, axis, before, after, filler)
          : concat({margin(x, axis, mode, -before, before), x, margin(x, axis, mode, kept, after)}, axis);
  return with_dim(x, axis, padded, "the padded tensor");
}

Operand filler_of(Node& n) {
  if (n.opset() < 11) return n.float_attr("value", 0);
  if (!n.has_input(2) || n.input(2).size() == 0) return 0;
  return n.input(2);
}

Values import_pad(Node& n) {
  Value x = n.input(0);
  const auto mode = static_cast<Mode>(n.choice("mode", {"constant", "reflect", "edge", "wrap"}));
  const std::optional<Dims> pads = n.attr_or_input(n.opset() < 2 ? "paddings" : "pads", 1, 11);
  if (!pads) throw invalid("the pads are missing");
  const AxisList axes(n.graph(), n.attr_or_input("axes", 3, 11), x.rank(), x.rank());
  if (pads->size() != 2 * axes.size())
    throw invalid("{} axes need {} pads, not {}", axes.size(), 2 * axes.size(), pads->size());

  const auto middle = pads->begin() + std::ssize(*pads) / 2;
  const Dims befores(pads->begin(), middle), afters(middle, pads->end());
  const Operand filler = filler_of(n);
  for (int axis = 0; axis < x.rank(); ++axis)
    x = pad_axis(x, axis, axes.value_for(axis, befores, 0), axes.value_for(axis, afters, 0), mode, filler);
  return {x};
}

Values import_center_crop_pad(Node& n) {
  Value x = n.input(0);
  const std::optional<Ints> listed = n.optional_attr<Ints>("axes");
  const AxisList axes(n.graph(), listed ? std::optional(Dims(listed->begin(), listed->end())) : std::nullopt, x.rank(),
                      x.rank());
  const Dims targets = n.dims(n.input(1));
  if (targets.size() != axes.size()) throw invalid("{} axes need as many extents, not {}", axes.size(), targets.size());
  require_extents(n.graph(), targets, "an extent");
  for (int axis = 0; axis < x.rank(); ++axis) {
    // An odd element is cropped from, or added to, the end.
    const Dim change = axes.value_for(axis, targets, x.dim(axis)) - x.dim(axis);
    const Dim before = floor_div(change + less(change, 0), 2);
    x = pad_axis(x, axis, before, change - before, Mode::constant, 0);
  }
  return {x};
}

}  // namespace

void add_padding(Registry& registry) {
  registry.add("Pad", import_pad, Halves::kept,
               "Negative pads crop before the other side is reflected or wrapped, as in ONNX Runtime.");
  registry.add("CenterCropPad", import_center_crop_pad, Halves::kept);
}

}  // namespace sofie::onnx
