#include "compiler/plan/plan.hpp"

namespace sofie {

Program plan(const Graph& graph, const Target& target) {
  Program program = lower(graph, target);
  remove_copies(program, program.run.steps);
  work_in_place(program, program.run.steps);
  for (Routine* routine : {&program.prepare, &program.run})
    for_each_step(routine->steps, [](Step& step) { merge_axes(step); });
  if (target.is_gpu()) {
    for (Routine* routine : {&program.prepare, &program.run}) fit_launches(program, routine->steps);
    if (target.has_tuned_products()) {
      fuse_recurrences(program, program.run.steps);
      chain_layers(program, program.run.steps);
    }
  } else if (!target.has_plain_loops() || target.threads) {
    form_regions(program, program.run.steps, target);
  }
  assign_slots(program);
  return program;
}

Step one_launch(const Dim& rows, Steps steps) {
  Step step{action::Region{rows, Dim::symbol("first"), Dim::symbol("count"), Dim::symbol("most"), 1, 1, 0},
            steps.back().node};
  step.blocks.push_back(std::move(steps));
  return step;
}

void merge_axes(Step& step) {
  if (step.outer == 0 || step.slides_window() || step.computes<op::Kernel>()) return;
  const auto remove = [&](int axis) {
    for_each_view(step, [&](View& view, bool) {
      view.shape.erase(view.shape.begin() + axis);
      view.strides.erase(view.strides.begin() + axis);
    });
    --step.outer;
  };
  const Shape& shape = step.outputs[0].shape;
  for (int axis = step.outer - 1; axis >= 0; --axis)
    if (shape[axis] == 1) remove(axis);
  for (int axis = step.outer - 1; axis > 0; --axis) {
    bool is_even = true;
    for_each_view(step, [&](View& view, bool) {
      is_even = is_even && view.strides[axis - 1] == view.strides[axis] * view.shape[axis];
    });
    if (!is_even) continue;
    for_each_view(step, [&](View& view, bool) { view.shape[axis] = view.shape[axis] * view.shape[axis - 1]; });
    remove(axis - 1);
  }
}

}  // namespace sofie
