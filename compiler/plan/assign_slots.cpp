// Numbers the buffers, and works out when each is alive. The arena turns that into addresses, once sizes are known.
#include <algorithm>

#include "compiler/plan/plan.hpp"

namespace sofie {

namespace {

class Timeline {
 public:
  Timeline(Program& program, Routine& routine) : program_(program), routine_(routine) {}

  void visit(const Steps& steps) {
    for (const Step& step : steps) {
      const int start = ++now_;
      for_each_view(step, [&](const View& view, bool) { touch(view.buffer, {now_, now_}); });
      // Before the blocks too, since slots are numbered in the order in which their lives begin.
      touch_kept(step);
      for (const Steps& block : step.blocks) visit(block);
      touch_kept(step);
      if (step.does<action::Distinct>()) keep_inputs_for_all_stretches(step, start);
      // What a loop, a region or a kernel's stages share with the steps around is in use from start to end.
      const bool is_region = step.does<action::Sweep>() || step.does<action::Region>() || step.does<action::Stages>();
      if (!is_region && !step.computes<op::Loop>()) continue;
      const auto extend = [&](const View& view, bool) {
        const Buffer& buffer = program_.buffers[view.buffer];
        if (buffer.kind == Buffer::Kind::scratch && (is_region || routine_.scratch[buffer.slot].first <= start))
          touch(view.buffer, {start, now_});
      };
      for_each_view(step, extend);
      for_each_step(step.blocks[0], [&](const Step& inner) { for_each_view(inner, extend); });
    }
  }

 private:
  /// A sweep's links keep lines from band to band, and the results of distinct rows grow stretch by stretch.
  void touch_kept(const Step& step) {
    if (const auto* sweep = step.does<action::Sweep>())
      for (const action::Sweep::Link& link : sweep->links) touch(link.buffer, {now_, now_});
    if (const auto* distinct = step.does<action::Distinct>())
      for (const RowPlaces& places : distinct->repeats.writes) touch(places.buffer, {now_, now_});
  }

  void keep_inputs_for_all_stretches(const Step& step, int start) {
    for_each_step(step.blocks[0], [&](const Step& inner) {
      for (const View& view : inner.inputs)
        if (const auto* lifetimes = lifetimes_of(view.buffer);
            lifetimes && (*lifetimes)[program_.buffers[view.buffer].slot].first <= start)
          touch(view.buffer, {start, now_});
    });
  }

  std::vector<Lifetime>* lifetimes_of(int index) {
    const Buffer::Kind kind = program_.buffers[index].kind;
    return kind == Buffer::Kind::block ? &routine_.blocks : kind == Buffer::Kind::scratch ? &routine_.scratch : nullptr;
  }

  void touch(int index, Lifetime span) {
    Buffer& buffer = program_.buffers[index];
    if (lifetimes_of(index) == nullptr) return;
    std::vector<Lifetime>& lifetimes = *lifetimes_of(index);
    if (buffer.slot < 0) {
      buffer.slot = static_cast<int>(lifetimes.size());
      lifetimes.push_back(span);
    }
    Lifetime& lifetime = lifetimes[buffer.slot];
    lifetime = {std::min(lifetime.first, span.first), std::max(lifetime.last, span.last)};
  }

  Program& program_;
  Routine& routine_;
  int now_ = 0;
};

}  // namespace

void assign_slots(Program& program, Routine& routine) {
  routine.scratch.clear();
  for_each_step(routine.steps, [&](const Step& step) {
    for (const View& view : step.outputs)
      if (Buffer& buffer = program.buffers[view.buffer]; buffer.kind == Buffer::Kind::scratch) buffer.slot = -1;
  });
  Timeline(program, routine).visit(routine.steps);
}

void assign_slots(Program& program) {
  for (Routine* routine : {&program.prepare, &program.run}) assign_slots(program, *routine);
  int weights = 0;
  for (Buffer& buffer : program.buffers)
    if (buffer.kind == Buffer::Kind::weight) buffer.slot = weights++;
}

}  // namespace sofie
