// Where only maps and row programs read a gather's rows, they take them from the table themselves. So nothing is
// copied, and the wait for each row overlaps their arithmetic.
#include <algorithm>
#include <map>

#include "compiler/plan/plan.hpp"

namespace sofie {

namespace {

/// Without the gather, a map of shorter rows could no longer run through them as one.
constexpr std::int64_t least_gathered_columns = 32;

/// Each row must have an index of its own. A kernel that took a gathered row in parts, such as heads, would wait for
/// each part.
bool gathers_long_rows(const Step& step, const Program& program) {
  if (!step.computes<op::Gather>() || step.outer < 2) return false;
  const View &table = step.inputs[0], &indices = step.inputs[1], &y = step.outputs[0];
  // It may have been overwritten by the time that its rows are read.
  if (program.buffers[table.buffer].kind == Buffer::Kind::state) return false;
  const int last = step.outer - 1;
  return has_vectors(program.dtype(y)) && table.strides[last] == 1 && indices.strides[last] == 0 &&
         indices.strides[last - 1] != 0 && y.shape[last].bounds().low >= least_gathered_columns;
}

bool takes_gathered_rows(const Step& step) {
  const auto* map = step.computes<op::Map>();
  return (map && lane_type(map->expr)) || step.computes<op::RowProgram>();
}

/// By the buffer that they write: those of the block's gathers that no step needs a copy from.
std::map<int, Step> needless_gathers(const Program& program, const Steps& steps, const std::map<int, int>& uses) {
  std::map<int, std::vector<const View*>> operands;
  for (const Step& step : steps)
    if (takes_gathered_rows(step))
      for (const View& x : step.inputs) operands[x.buffer].push_back(&x);

  std::map<int, Step> gathers;
  for (const Step& step : steps) {
    if (!gathers_long_rows(step, program)) continue;
    const View& y = step.outputs[0];
    const std::vector<const View*>& readers = operands[y.buffer];
    if (std::ssize(readers) + 1 == uses.at(y.buffer) &&
        std::ranges::all_of(readers, [&](const View* x) { return x->same_places(y); }))
      gathers.emplace(y.buffer, step);
  }
  return gathers;
}

void absorb_gathers(const Program& program, Steps& steps, const std::map<int, int>& uses) {
  const std::map<int, Step> gathers = needless_gathers(program, steps, uses);
  std::erase_if(steps,
                [&](const Step& step) { return !step.outputs.empty() && gathers.contains(step.outputs[0].buffer); });
  for (Step& step : steps) {
    for (Steps& block : step.blocks) absorb_gathers(program, block, uses);
    for (std::size_t i = 0, count = step.inputs.size(); i < count; ++i)
      if (const auto gather = gathers.find(step.inputs[i].buffer); gather != gathers.end()) {
        step.inputs[i] = gather->second.inputs[0];
        step.inputs.push_back(gather->second.inputs[1]);
      }
  }
}

}  // namespace

void read_through_indices(const Program& program, Steps& steps) { absorb_gathers(program, steps, count_uses(steps)); }

}  // namespace sofie
