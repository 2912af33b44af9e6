#include "compiler/plan/columns.hpp"

#include <cmath>
#include <span>

#include "compiler/ir/byte_product.hpp"
#include "compiler/plan/coded_products.hpp"
#include "compiler/plan/footprints.hpp"
#include "compiler/plan/winograd.hpp"

namespace sofie {

namespace {

// In every layout of weights, that many columns lie together.
constexpr std::int64_t panel_columns = sofie_runtime::winograd_panel;
static_assert(panel_columns == sofie_runtime::coded_panel);

bool is_large_layer(const Program& program, const Step& step, const Target& target) {
  constexpr double least_bytes = 1024 * 1024;
  const bool is_conv = step.kernel.is(cpu::winograd_conv) || is_coded_conv(step.kernel) ||
                       (step.kernel.is(cpu::conv) && step.computes<op::Conv>()->groups == 1) ||
                       (step.kernel.is(cpu::byte_conv) && step.computes<op::ByteConv>()->groups == 1);
  const bool is_dense =
      (step.kernel.is(cpu::dense) || step.kernel.is(cpu::byte_dense) || is_coded_dense(step.kernel)) &&
      step.outer <= 1 && step.node->inputs[1].rank() == 2;
  if (!target.threads || !(is_conv || is_dense)) return false;
  const View& weights = step.inputs[1];
  // Decoding a weight takes about as long as reading a float.
  const bool is_coded = is_coded_conv(step.kernel) || is_coded_dense(step.kernel);
  const double count = estimate(is_coded ? step.node->inputs[1].size() : weights.shape.back());
  return program.buffers[weights.buffer].kind == Buffer::Kind::weight &&
         step.outputs[0].shape.back().offset() >= 2 * panel_columns &&
         static_cast<double>(size_of(program.dtype(weights))) * count >= least_bytes;
}

/// In a convolution's weights.
Dim panel_size(const Step& conv, std::int64_t panels) {
  const Value weights = conv.node->inputs[1];
  if (is_coded_conv(conv.kernel)) return floor_div(conv.inputs[1].shape.back() - sofie_runtime::packed_header, panels);
  if (conv.kernel.is(cpu::conv)) return panel_columns * floor_div(weights.size(), weights.dim(-1).offset());
  return winograd_filter(*conv.node, conv.kernel).panel_size(panel_columns);
}

Step by_columns(Step step) {
  const std::int64_t columns = step.outputs[0].shape.back().offset();
  const std::int64_t panels = sofie_runtime::ceil_div(columns, panel_columns);
  // Reading the weights takes a cycle for every two, however few the rows.
  const Dim cycles = ceil_div(operations(step), work_per_cycle) + floor_div(step.inputs[1].shape.back(), 2);
  const action::Region region{panels, Dim::symbol("first"),    Dim::symbol("count"), Dim::symbol("most"), panels,
                              1,      ceil_div(cycles, panels)};
  const Dim first = region.first * panel_columns, count = min(region.count * panel_columns, columns - first);
  if (step.computes<op::MatMul>() || is_byte_product(*step.node)) {
    step.first_column = first;
  } else {
    View& weights = step.inputs[1];
    const Dim skipped = region.first * panel_size(step, panels);
    weights = weights.sliced(weights.rank() - 1, skipped, weights.shape.back() - skipped);
  }
  for (View& view : std::span(step.inputs).subspan(2)) view = view.sliced(view.rank() - 1, first, count);
  step.outputs[0] = step.outputs[0].sliced(step.outputs[0].rank() - 1, first, count);
  Step whole{region, step.node};
  whole.blocks.emplace_back().push_back(std::move(step));
  return whole;
}

}  // namespace

std::int64_t least_share(const Program& program, const Step& step, const Dim& rows, const Target& target) {
  if (!is_large_layer(program, step, target)) return 1;
  // A tile of Winograd's is one row of its products, for many positions.
  const double least_positions = step.kernel.is(cpu::winograd_conv) ? 128 : 32;
  const Shape& shape = step.outputs[0].shape;
  const Dim positions = *exact_div(shape[0], rows) * product({shape.begin() + 1, shape.end() - 1});
  return static_cast<std::int64_t>(std::ceil(least_positions / std::max(estimate(positions), 1.0)));
}

void share_columns(const Program& program, Steps& steps, const Target& target) {
  for (Step& step : steps) {
    if (step.does<action::Distinct>()) share_columns(program, step.blocks[0], target);
    if (is_large_layer(program, step, target)) step = by_columns(std::move(step));
  }
}

}  // namespace sofie
