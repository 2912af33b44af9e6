#include "compiler/plan/columns.hpp"

#include <cmath>
#include <span>

#include "compiler/ir/byte_product.hpp"
#include "compiler/plan/footprints.hpp"
#include "compiler/plan/winograd.hpp"

namespace sofie {

namespace {

// In every layout of weights, that many columns lie together.
constexpr std::int64_t panel_columns = sofie_runtime::winograd_panel;

bool is_large_layer(const Program& program, const Step& step, const Target& target) {
  constexpr double least_bytes = 1024 * 1024;
  const bool is_conv = step.kernel.is(cpu::winograd_conv) ||
                       (step.kernel.is(cpu::conv) && step.computes<op::Conv>()->groups == 1) ||
                       (step.kernel.is(cpu::byte_conv) && step.computes<op::ByteConv>()->groups == 1);
  const bool is_dense = (step.kernel.is(cpu::dense) || step.kernel.is(cpu::byte_dense)) && step.outer <= 1 &&
                        step.node->inputs[1].rank() == 2;
  if (!target.threads || !(is_conv || is_dense)) return false;
  const View& weights = step.inputs[1];
  return program.buffers[weights.buffer].kind == Buffer::Kind::weight &&
         step.outputs[0].shape.back().offset() >= 2 * panel_columns &&
         static_cast<double>(size_of(program.dtype(weights))) * estimate(weights.shape.back()) >= least_bytes;
}

Step by_columns(Step step) {
  const std::int64_t columns = step.outputs[0].shape.back().offset();
  const std::int64_t panels = sofie_runtime::ceil_div(columns, panel_columns);
  // Reading the weights takes a cycle for every two, however few the rows.
  const Dim cycles = ceil_div(operations(step), work_per_cycle) + floor_div(step.inputs[1].shape.back(), 2);
  const action::Region region{panels, Dim::symbol("first"),    Dim::symbol("count"), Dim::symbol("most"), panels,
                              1,      ceil_div(cycles, panels)};
  const Dim first = region.first * panel_columns, count = min(region.count * panel_columns, columns - first);
  if (step.kernel.is(cpu::dense) || is_byte_product(*step.node)) {
    step.first_column = first;
  } else {
    const Dim panel_size = step.kernel.is(cpu::conv)
                               ? panel_columns * floor_div(step.node->inputs[1].size(), columns)
                               : winograd_filter(*step.node, step.kernel).panel_size(panel_columns);
    View& weights = step.inputs[1];
    const Dim skipped = region.first * panel_size;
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
  for (Step& step : steps)
    if (is_large_layer(program, step, target)) step = by_columns(std::move(step));
}

}  // namespace sofie
