// Keeps the peak of memory, while a weight file is loaded, close to what the prepared weights take.
#include <algorithm>
#include <map>

#include "emitters/steps/plan.hpp"

namespace sofie {

namespace {

/// Whether the view is a whole tensor of `size` elements as a matrix, by rows or by columns.
bool is_whole_matrix(const View& view, std::int64_t size) {
  return view.rank() == 2 && view.offset == 0 && product(view.shape) == size &&
         (view.is_dense() || view.permuted({1, 0}).is_dense());
}

/// A large matrix that is only packed is read piece by piece.
void pack_while_reading(Program& program) {
  constexpr std::int64_t piece_elements = 1 << 16, least_pieces = 4, most_pieces = 32;
  Steps& steps = program.prepare.steps;
  std::map<int, std::vector<Step*>> users;
  for (Step& step : steps) for_each_view(step, [&](const View& view, bool) { users[view.buffer].push_back(&step); });

  for (const auto& [buffer, uses] : users) {
    const auto* parameter = uses[0]->computes<op::Parameter>();
    const auto* pack = uses.size() == 2 ? uses[1]->does<action::Pack>() : nullptr;
    if (!parameter || !pack || pack->winograd_tile != 0 || program.buffers[buffer].kind != Buffer::Kind::scratch)
      continue;
    const View matrix = uses[1]->inputs[0];
    const std::int64_t size = parameter->value.size();
    if (size < least_pieces * piece_elements || !is_whole_matrix(matrix, size)) continue;

    const bool transposed = !matrix.is_dense();
    const std::int64_t lines = matrix.shape[transposed ? 1 : 0].offset(), length = size / lines;
    const std::int64_t lines_at_once = std::max({std::int64_t{1}, piece_elements / length, lines / most_pieces});
    program.buffers[buffer].size = lines_at_once * length;
    *uses[1] = {action::ReadPacked{matrix.shape[0].offset(), matrix.shape[1].offset(), transposed, lines_at_once},
                uses[0]->node,
                {},
                {uses[1]->outputs[0], dense_view(buffer, {lines_at_once * length}, {0})}};
    uses[0]->outputs.clear();
  }
  std::erase_if(steps, [](const Step& step) { return step.outputs.empty(); });
}

/// What needs the most scratch memory goes first, while few weights take up room yet.
void order_by_scratch(Program& program) {
  Steps& steps = program.prepare.steps;
  // A step is as urgent as any later one that must wait for it, so a stable sort keeps those behind it.
  std::vector<std::int64_t> of_users(program.buffers.size()), of_writers(program.buffers.size());
  std::multimap<std::int64_t, Step> by_urgency;
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    std::int64_t urgency = 0;
    for_each_view(*step, [&](const View& view, bool is_written) {
      if (program.buffers[view.buffer].kind == Buffer::Kind::scratch)
        urgency = std::max(urgency, program.bytes(view.buffer).offset());
      urgency = std::max(urgency, (is_written ? of_users : of_writers)[view.buffer]);
    });
    for_each_view(*step, [&](const View& view, bool is_written) {
      of_users[view.buffer] = std::max(of_users[view.buffer], urgency);
      if (is_written) of_writers[view.buffer] = urgency;
    });
    by_urgency.emplace(urgency, std::move(*step));
  }
  steps.clear();
  for (auto entry = by_urgency.rbegin(); entry != by_urgency.rend(); ++entry) steps.push_back(std::move(entry->second));
}

}  // namespace

void plan_loading(Program& program) {
  pack_while_reading(program);
  order_by_scratch(program);
  assign_slots(program, program.prepare);
}

}  // namespace sofie
