// Turns groups of steps into regions. Each view is rewritten for one block of rows, so kernels need not know.
#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "compiler/plan/choices.hpp"
#include "compiler/plan/groups.hpp"
#include "compiler/plan/plan.hpp"
#include "runtime_templates/product/layouts.hpp"

namespace sofie {

namespace {

// Small weights leave room in the first-level cache. Large ones must be read again for each block, so the block grows
// until it fills most of a second-level cache.
constexpr double least_block_bytes = 32 * 1024, most_block_bytes = 640 * 1024;
// Neighbouring blocks of a convolution both copy the lines between them.
constexpr double least_window_block_bytes = 256 * 1024;

class RegionFormer {
 public:
  RegionFormer(Program& program, const Steps& steps, const Target& target) : program_(program), target_(target) {
    for_each_step(
        steps, [&](const Step& step) { for_each_view(step, [&](const View& view, bool) { ++uses_[view.buffer]; }); });
  }

  void visit(Steps& steps) {
    for (Step& step : steps)
      for (Steps& block : step.blocks) visit(block);
    for (Group& group : group_steps(program_, std::exchange(steps, {}), target_)) {
      const std::optional<action::Region> region = group.rows ? std::optional(describe(group)) : std::nullopt;
      if (region && pays(*region, group)) {
        steps.push_back({*region, group.steps[0].node});
        steps.back().blocks.push_back(for_one_block(std::move(group.steps), *region));
      } else {
        std::move(group.steps.begin(), group.steps.end(), std::back_inserter(steps));
      }
    }
  }

 private:
  action::Region describe(const Group& group) const {
    action::Region region{*group.rows, group.first_row, Dim::symbol("count"), Dim::symbol("most"), 0, 1,
                          0,           group.period};
    double block_bytes = least_block_bytes, largest_row_bytes = 1;
    for (const Step& step : group.steps) {
      const Dim share = *exact_div(step.outputs[0].shape[0], region.rows);
      Dim row_bytes = 0;
      double whole_bytes = 0;
      for_each_view(step, [&](const View& view, bool) {
        const auto element = static_cast<std::int64_t>(size_of(program_.buffers[view.buffer].dtype));
        const Dim row = product({view.shape.begin() + 1, view.shape.end()}) * element;
        if (view.strides[0] == 0) whole_bytes += estimate(row);
        if (view.strides[0] != 0) row_bytes = row_bytes + share * row;
      });
      largest_row_bytes = std::max(largest_row_bytes, estimate(row_bytes));
      // A cycle does some 32 operations, or moves 16 bytes. Nothing is known of a portable kernel.
      region.row_cost = region.row_cost +
                        (step.computes<op::Kernel>() ? 1000 : floor_div(operations(step), region.rows) + 2 * row_bytes);
      if (step.computes<op::MatMul>() || step.slides_window()) block_bytes = std::max(block_bytes, 2 * whole_bytes);
      if (step.slides_window()) block_bytes = std::max(block_bytes, least_window_block_bytes);
      if (const std::int64_t tile = winograd_tile(step.kernel); tile > 0 && step.inputs[0].strides[0] == 0) {
        region.multiple = std::lcm(region.multiple, tile * step.computes<op::Conv>()->window[0].dilation);
        block_bytes = most_block_bytes;
      }
      if (share.is_constant() && !step.slides_window()) {
        const std::int64_t unit = step.computes<op::MatMul>()                   ? sofie_runtime::tile_rows
                                  : step.outer == 1 && step.computes<op::Map>() ? 16
                                                                                : 1;
        region.multiple = std::lcm(region.multiple, unit / std::gcd(unit, share.offset()));
      }
    }
    if (!group.steps[0].computes<op::Kernel>()) region.row_cost = ceil_div(region.row_cost, 32);
    const auto rows =
        static_cast<std::int64_t>(std::max(1.0, std::min(block_bytes, most_block_bytes) / largest_row_bytes));
    region.block_rows = rows < region.multiple ? std::min(region.multiple, 2 * rows) : rows - rows % region.multiple;
    return region;
  }

  bool pays(const action::Region& region, const Group& group) const {
    const auto may_exceed = [&](const Dim& per_row, std::int64_t limit) {
      return (region.rows * per_row).bounds().high > limit;
    };
    if (region.period != 0) return true;
    if (target_.threads && may_exceed(region.row_cost, 50000)) return true;
    return group.steps.size() > 1 && may_exceed(1, 2 * region.block_rows);
  }

  Steps for_one_block(Steps steps, const action::Region& region) {
    std::map<int, int> uses_here;
    for (const Step& step : steps)
      for_each_view(step, [&](const View& view, bool) {
        uses_here[view.buffer] += follows_rows(program_, view, region.first) ? 1 : 0;
      });
    for (const auto& [index, count] : uses_here) {
      Buffer& buffer = program_.buffers[index];
      if (buffer.kind != Buffer::Kind::scratch || count != uses_[index]) continue;
      if (const std::optional<Dim> row = exact_div(buffer.size, region.rows))
        buffer = {Buffer::Kind::block, buffer.dtype, *row * region.most};
    }
    for (Step& step : steps) {
      const Dim share = *exact_div(step.outputs[0].shape[0], region.rows);
      step.first_row = region.first * share;
      for_each_view(step, [&](View& view, bool) {
        view = view.sliced(0, program_.buffers[view.buffer].kind == Buffer::Kind::block ? 0 : step.first_row,
                           region.count * share);
      });
    }
    return steps;
  }

  Program& program_;
  const Target& target_;
  std::map<int, int> uses_;
};

}  // namespace

void form_regions(Program& program, Steps& steps, const Target& target) {
  RegionFormer(program, steps, target).visit(steps);
}

}  // namespace sofie
