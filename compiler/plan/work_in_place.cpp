// A step that reads each element just where it writes it may share one buffer with an input that dies there, or with
// the state of a loop that it updates.
#include <algorithm>
#include <map>

#include "compiler/plan/footprints.hpp"
#include "compiler/plan/plan.hpp"

namespace sofie {

namespace {

/// A partial vector that is loaded just after its neighbour was stored waits for that store to reach the cache.
bool has_whole_vectors(Step map) {
  merge_axes(map);
  return map.outer <= 1 || exact_div(map.outputs[0].shape.back(), 16);
}

bool may_overwrite(const Step& step, std::size_t input) {
  const auto is_addend = [&](const auto* product) {
    return product && product->finish.has_addend && input + 1 == step.inputs.size();
  };
  return step.does<action::Copy>() || (step.computes<op::Map>() && has_whole_vectors(step)) ||
         is_addend(step.computes<op::MatMul>()) || is_addend(step.computes<op::ByteMatMul>()) ||
         (is_addend(step.computes<op::Conv>()) && !step.kernel.is(cpu::overlapping_depthwise_conv)) ||
         step.computes<op::Softmax>() || step.computes<op::RowProgram>();
}

bool touches(const Step& step, int buffer) {
  bool found = false;
  for_each_view(step, [&](const View& view, bool) { found = found || view.buffer == buffer; });
  for (const Steps& block : step.blocks)
    found = found || std::ranges::any_of(block, [&](const Step& inner) { return touches(inner, buffer); });
  return found;
}

/// Whether the step would do the same if its output lay at those places of `buffer`.
bool may_write_over(const Step& step, int buffer) {
  for (std::size_t i = 0; i < step.inputs.size(); ++i)
    if (step.inputs[i].buffer == buffer && !(may_overwrite(step, i) && step.inputs[i].same_places(step.outputs[0])))
      return false;
  return true;
}

class Sharing {
 public:
  Sharing(const Program& program, const Steps& steps) : program_(program) { record(steps); }

  void visit(Steps& steps) {
    for (Step& step : steps) {
      if (step.computes<op::Loop>())
        for (const View& state : step.inputs) update_in_place(step.blocks[0], state.buffer);
      for (Steps& block : step.blocks) visit(block);
      for (const View& input : step.inputs)
        if (can_share(step, steps, input.buffer)) {
          successor_[input.buffer] = step.outputs[0].buffer;
          break;
        }
    }
  }

  int final_name(int buffer) {
    int last = buffer;
    while (successor_.contains(last)) last = successor_[last];
    while (buffer != last) buffer = std::exchange(successor_[buffer], last);
    return last;
  }

 private:
  struct Uses {
    const Steps* home;
    const Step *first, *last;
    int first_window, last_window;  ///< How many windows over large images come up to those steps.
  };

  void record(const Steps& steps) {
    for (const Step& step : steps) {
      windows_ += takes_lines_of_large_image(step) ? 1 : 0;
      for_each_view(step, [&](const View& view, bool) {
        Uses& uses = uses_.try_emplace(view.buffer, Uses{&steps, &step, &step, windows_, 0}).first->second;
        uses.last = &step;
        uses.last_window = windows_;
      });
      for (const Steps& block : step.blocks) record(block);
    }
  }

  bool can_share(const Step& step, const Steps& block, int buffer) const {
    if (step.outputs.size() != 1) return false;
    const View& output = step.outputs[0];
    const Buffer &from = program_.buffers[buffer], &to = program_.buffers[output.buffer];
    if (from.kind != Buffer::Kind::scratch || from.dtype != to.dtype || from.size != to.size ||
        product(output.shape) != to.size)
      return false;
    if (uses_.at(buffer).home != &block || uses_.at(buffer).last != &step || uses_.at(output.buffer).first != &step)
      return false;
    // In a sweep, the steps before a window may still need the lines that those after it write.
    if (uses_.at(buffer).first_window != uses_.at(buffer).last_window) return false;
    return may_write_over(step, buffer);
  }

  /// A turn ends with a copy into the state. Its source can be the state itself, if the old one is not read again.
  void update_in_place(const Steps& body, int state) {
    const auto copy = std::ranges::find_if(
        body, [&](const Step& step) { return step.does<action::Copy>() && step.outputs[0].buffer == state; });
    if (copy == body.end() || std::ranges::any_of(body, &Step::slides_window)) return;
    const int next = copy->inputs[0].buffer;
    const Buffer &from = program_.buffers[next], &to = program_.buffers[state];
    Uses& uses = uses_.at(next);
    if (from.kind != Buffer::Kind::scratch || from.size != to.size || uses.home != &body || successor_.contains(next) ||
        !copy->inputs[0].same_places(copy->outputs[0]))
      return;
    const auto maker = body.begin() + (uses.first - body.data());
    const auto needs_state = [&](const Step& step) { return touches(step, state); };
    if (!maker->blocks.empty() || !may_write_over(*maker, state) || std::any_of(maker + 1, copy, needs_state)) return;
    successor_[next] = state;
    // Its maker must not overwrite an input as well, which would put that into the state too early.
    uses.first = nullptr;
  }

  const Program& program_;
  int windows_ = 0;
  std::map<int, Uses> uses_;
  std::map<int, int> successor_;
};

void rename(Steps& steps, Sharing& sharing) {
  for (Step& step : steps) {
    for_each_view(step, [&](View& view, bool) { view.buffer = sharing.final_name(view.buffer); });
    for (Steps& block : step.blocks) rename(block, sharing);
  }
  std::erase_if(steps, [](const Step& step) {
    return step.does<action::Copy>() && step.inputs[0].buffer == step.outputs[0].buffer &&
           step.inputs[0].same_places(step.outputs[0]);
  });
}

}  // namespace

void work_in_place(Program& program, Steps& steps) {
  Sharing sharing(program, steps);
  sharing.visit(steps);
  rename(steps, sharing);
}

}  // namespace sofie
