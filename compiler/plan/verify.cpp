#include "compiler/plan/verify.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "compiler/ir/error.hpp"
#include "compiler/plan/sweeps.hpp"

namespace sofie {

namespace {

void expect(bool holds, const Step& step, std::string_view fault) {
  if (!holds) throw internal_error("the step for {} {}", place_of(*step.node), fault);
}

/// One run, with inputs of the usual sizes. Much that is right rests on checks at run time and cannot be proved for all
/// sizes, so bounds are checked for this run, as far as it can be followed without data.
class UsualRun {
 public:
  explicit UsualRun(const Program& program) {
    for (const Buffer& buffer : program.buffers) {
      if (buffer.kind != Buffer::Kind::input && buffer.kind != Buffer::Kind::state) continue;
      for (const Dim& symbol : buffer.size.symbols()) values_[symbol] = static_cast<std::int64_t>(estimate(symbol));
    }
    for (const StoredState& state : program.states)
      if (state.capacity) values_[*state.capacity] = value_of(max(state.length, state.capacity->bounds().low));
  }

  /// Whether the run surely gets to the step at hand, and the condition then holds.
  bool shows(const Dim& condition) const { return is_followed_ && value_of(condition) == 1; }

  void pass(const Step& step) {
    if (const auto* splice = step.does<action::Splice>())
      values_[splice->capacity] = value_of(max(splice->capacity, splice->length));
    if (const auto* requirement = step.computes<op::Require>()) is_followed_ = shows(requirement->condition);
    // No index into an empty axis is valid.
    if (const auto* check = step.computes<op::CheckIndex>(); check && shows(equal(check->extent, 0)))
      is_followed_ = false;
  }

  /// What comes after a branch or a loop may rest on the checks inside it.
  void pass_blocks(const Step& step) {
    for (const Steps& block : step.blocks)
      for_each_step(block, [&](const Step& inner) {
        if (const auto* requirement = inner.computes<op::Require>(); requirement && shows(1 - requirement->condition))
          is_followed_ = false;
      });
  }

  /// At the first turn of a loop, or with as many rows in one block as it may have. It does not get into a branch.
  UsualRun inside(const Step& step) const {
    UsualRun inner = *this;
    if (const auto* region = step.does<action::Region>()) {
      inner.values_[region->first] = 0;
      const Dim rows = value_of(region->period == 0 ? region->rows : min(region->rows, region->period));
      inner.values_[region->count] = inner.values_[region->most] = rows;
    } else if (const auto* distinct = step.does<action::Distinct>()) {
      inner.values_[distinct->item] = inner.values_[distinct->first] = 0;
      inner.values_[distinct->count] = value_of(distinct->rows);
    } else if (const auto* loop = step.computes<op::Loop>()) {
      inner.values_[loop->iteration] = 0;
      inner.is_followed_ = !loop->conditional && shows(less(0, loop->trips));
    } else if (step.computes<op::If>()) {
      inner.is_followed_ = false;
    }
    return inner;
  }

  std::vector<UsualRun> in_bands(const action::Sweep& sweep) const {
    bool is_known = shows(less(0, sweep.images));
    const auto samples = sample_bands(sweep, [&](const Dim& dim) {
      const std::optional<std::int64_t> number = value_of(dim).constant();
      is_known = is_known && number && std::abs(*number) < std::int64_t{1} << 24;
      return is_known ? *number : 0;
    });
    std::vector<UsualRun> runs(samples.size(), *this);
    for (std::size_t i = 0; i < runs.size(); ++i) {
      runs[i].is_followed_ = is_known;
      runs[i].values_.insert(samples[i].begin(), samples[i].end());
    }
    return runs;
  }

  bool fills(const Shape& shape) const {
    return is_followed_ && std::ranges::all_of(shape, [&](const Dim& extent) { return shows(less(0, extent)); });
  }

  bool leaves_buffer(const View& view, const Dim& size) const {
    if (!fills(view.shape)) return false;
    // In doubles, since a size that overflows is for the Session to refuse.
    const auto number = [&](const Dim& dim) {
      const std::optional<std::int64_t> known = value_of(dim).constant();
      return known && std::abs(*known) < std::int64_t{1} << 46 ? static_cast<double>(*known) : std::nan("");
    };
    double first = number(view.offset), last = first;
    for (int axis = 0; axis < view.rank(); ++axis) {
      const double reach = (number(view.shape[axis]) - 1) * number(view.strides[axis]);
      (reach < 0 ? first : last) += reach;
    }
    return first < 0 || last >= number(size);
  }

 private:
  Dim value_of(const Dim& dim) const try {
    return dim.substitute([&](const Dim& symbol) { return values_.contains(symbol) ? values_.at(symbol) : symbol; });
  } catch (const Error&) {
    return dim;
  }

  std::map<Dim, Dim> values_;
  bool is_followed_ = true;
};

class PlanVerifier {
 public:
  explicit PlanVerifier(const Program& program) : program_(program), is_written_(program.buffers.size()) {}

  void check(const Steps& steps, bool prepares, UsualRun run) {
    for (const Step& step : steps) {
      run.pass(step);
      for_each_view(step, [&](const View& view, bool is_written) {
        check_view(step, view, is_written, prepares);
        expect(!run.leaves_buffer(view, program_.buffers[view.buffer].size), step, "has a view that leaves its buffer");
      });
      check_overlap(step, run);
      if (const auto* sweep = step.does<action::Sweep>()) {
        for (const UsualRun& band : run.in_bands(*sweep)) check(step.blocks[0], prepares, band);
      } else {
        for (const Steps& block : step.blocks) check(block, prepares, run.inside(step));
      }
      run.pass_blocks(step);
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

    const bool is_given = buffer.kind == Buffer::Kind::input || (buffer.kind == Buffer::Kind::weight && !prepares);
    if (is_written) {
      expect(!is_given, step, "writes to an input or a weight");
      is_written_[view.buffer] = true;
    }
    expect(is_given || buffer.kind == Buffer::Kind::state || is_written_[view.buffer], step,
           "reads what nothing has written");
  }

  static void check_overlap(const Step& step, const UsualRun& run) {
    if (!step.multiplies_matrices() && !step.slides_window() && !step.computes<op::Attention>()) return;
    const View& y = step.outputs[0];
    const auto factors = std::min<std::ptrdiff_t>(std::ssize(step.inputs), step.computes<op::Attention>() ? 3 : 2);
    const auto is_result = [&](const View& x) { return x.buffer == y.buffer && x.offset == y.offset; };
    const bool is_empty = !run.fills(y.shape) || !run.fills(step.inputs[0].shape);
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
      expect(buffer.slot == 0 || all[buffer.slot - 1].first <= all[buffer.slot].first, step,
             "uses a tensor whose slot is out of order");
      used.emplace_back(buffer.kind, all[buffer.slot]);
      now[buffer.kind] = std::max(now[buffer.kind], all[buffer.slot].first);
    });
    for (const auto& [kind, lifetime] : used) expect(lifetime.last >= now[kind], step, "uses a tensor after its end");
  });
}

}  // namespace

void verify(const Program& program, std::string_view after_stage) try {
  PlanVerifier verifier(program);
  verifier.check(program.prepare.steps, true, UsualRun(program));
  verifier.check(program.run.steps, false, UsualRun(program));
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
