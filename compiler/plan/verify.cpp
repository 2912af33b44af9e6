#include "compiler/plan/verify.hpp"

#include <algorithm>
#include <map>

#include "compiler/ir/error.hpp"

namespace sofie {

namespace {

void expect(bool holds, const Step& step, std::string_view fault) {
  if (!holds) throw internal_error("the step for {} {}", place_of(*step.node), fault);
}

/// For all sizes that are not 0. Much that is right rests on checks at run time, so only a proof counts as a fault.
bool proves_when_filled(const Dim& condition) {
  return proves(condition.substitute([](const Dim& symbol) { return symbol.bounds().low == 0 ? symbol + 1 : symbol; }));
}

bool leaves_buffer(const View& view, const Dim& size) {
  Dim first = view.offset, last = view.offset;
  for (int axis = 0; axis < view.rank(); ++axis) {
    Dim& end = view.strides[axis].bounds().high <= 0 ? first : last;
    end = end + (view.shape[axis] - 1) * view.strides[axis];
  }
  return (proves_when_filled(less(first, 0)) || proves_when_filled(less_equal(size, last))) &&
         std::ranges::all_of(view.shape, [](const Dim& extent) { return proves_when_filled(less(0, extent)); });
}

class PlanVerifier {
 public:
  explicit PlanVerifier(const Program& program) : program_(program), is_written_(program.buffers.size()) {}

  void check(const Steps& steps, bool prepares) {
    for (const Step& step : steps) {
      // What follows a check that cannot pass is never run, and need make no sense.
      if (const auto* requirement = step.computes<op::Require>(); requirement && requirement->condition == 0) return;
      for_each_view(step, [&](const View& view, bool is_written) { check_view(step, view, is_written, prepares); });
      check_overlap(step);
      for (const Steps& block : step.blocks) check(block, prepares);
    }
  }

 private:
  void check_view(const Step& step, const View& view, bool is_written, bool prepares) {
    expect(view.buffer >= 0 && view.buffer < std::ssize(program_.buffers), step, "has a view of no buffer");
    expect(view.shape.size() == view.strides.size() && view.rank() >= step.outer, step, "has a view of a wrong rank");
    const Buffer& buffer = program_.buffers[view.buffer];
    if (step.outer > 0)
      expect(std::equal(view.shape.begin(), view.shape.begin() + step.outer, step.outputs[0].shape.begin()), step,
             "has views that differ in their outer axes");
    expect(!leaves_buffer(view, buffer.size), step, "has a view that leaves its buffer");

    const bool is_given = buffer.kind == Buffer::Kind::input || (buffer.kind == Buffer::Kind::weight && !prepares);
    if (is_written) {
      expect(!is_given, step, "writes to an input or a weight");
      is_written_[view.buffer] = true;
    }
    expect(is_given || is_written_[view.buffer], step, "reads what nothing has written");
  }

  static void check_overlap(const Step& step) {
    if (!step.computes<op::MatMul>() && !step.slides_window() && !step.computes<op::Attention>()) return;
    const View& y = step.outputs[0];
    const auto factors = std::min<std::ptrdiff_t>(std::ssize(step.inputs), step.computes<op::Attention>() ? 3 : 2);
    const auto is_result = [&](const View& x) { return x.buffer == y.buffer && x.offset == y.offset; };
    const bool is_empty = !proves_when_filled(less(0, product(y.shape) * product(step.inputs[0].shape)));
    expect(is_empty || std::none_of(step.inputs.begin(), step.inputs.begin() + factors, is_result), step,
           "overwrites an operand that it reads more than once");
  }

  const Program& program_;
  std::vector<bool> is_written_;
};

void check_kernels(const Steps& steps) {
  for (const Step& step : steps) {
    if (step.needs_kernel()) {
      expect(step.kernel.function != nullptr, step, "has no kernel");
      expect(step.outer >= step.kernel.function->outer, step, "has too few outer axes for its kernel");
    }
    if (!step.does<action::Stages>()) std::ranges::for_each(step.blocks, check_kernels);
  }
}

/// Tensors that one step uses must be alive together, or the arena may give them one address.
void check_slots(const Program& program, const Steps& steps, const Routine& lifetimes) {
  std::map<std::pair<Buffer::Kind, int>, int> owners;
  std::map<Buffer::Kind, int> now;
  for_each_step(steps, [&](const Step& step) {
    std::vector<std::pair<Buffer::Kind, Lifetime>> used;
    for_each_view(step, [&](const View& view, bool) {
      const Buffer& buffer = program.buffers[view.buffer];
      if (buffer.kind != Buffer::Kind::scratch && buffer.kind != Buffer::Kind::block) return;
      const std::vector<Lifetime>& all = buffer.kind == Buffer::Kind::block ? lifetimes.blocks : lifetimes.scratch;
      expect(buffer.slot >= 0 && buffer.slot < std::ssize(all), step, "uses a tensor that has no slot");
      expect(owners.try_emplace({buffer.kind, buffer.slot}, view.buffer).first->second == view.buffer, step,
             "uses the slot of another tensor");
      used.emplace_back(buffer.kind, all[buffer.slot]);
      now[buffer.kind] = std::max(now[buffer.kind], all[buffer.slot].first);
    });
    for (const auto& [kind, lifetime] : used) expect(lifetime.last >= now[kind], step, "uses a tensor after its end");
  });
}

}  // namespace

void verify(const Program& program, std::string_view after_stage) try {
  PlanVerifier verifier(program);
  verifier.check(program.prepare.steps, true);
  verifier.check(program.run.steps, false);
} catch (const Error& error) {
  throw error.within(fmt::format("after {}", after_stage));
}

void verify_finished(const Program& program, const Program& host) {
  verify(program, "planning");
  check_kernels(program.prepare.steps);
  check_kernels(program.run.steps);
  check_slots(program, program.prepare.steps, host.prepare);
  check_slots(program, program.run.steps, host.run);
}

}  // namespace sofie
