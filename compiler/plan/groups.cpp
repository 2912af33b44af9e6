#include "compiler/plan/groups.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace sofie {

namespace {

constexpr std::size_t most_steps = 48;  // Keeps generated functions small.
constexpr std::size_t lookback = 64;    // Keeps grouping linear.
constexpr double most_row_bytes = 400 * 1024;

std::optional<Dim> rows_of(const Step& step, const Target& target) {
  if (step.outer == 0 || step.outputs[0].shape[0] == 1 || step.outputs[0].shape[0] == 0) return std::nullopt;
  const bool scatters = step.computes<op::Scatter>() || step.computes<op::ScatterElements>();
  if (scatters && target.threads && step.outputs[0].strides[0] == 0) return std::nullopt;
  if (step.computes<op::CheckIndex>() || (step.computes<op::Kernel>() && !target.threads)) return std::nullopt;
  return step.outputs[0].shape[0];
}

/// Its rows are single elements, so any division of them is as good as another.
bool is_flat(const Step& step) { return step.outer == 1 && (step.computes<op::Map>() || step.does<action::Copy>()); }

bool is_barrier(const Step& step) { return step.outputs.empty() || !step.blocks.empty(); }

std::optional<Dim> common_divisor(const Dim& a, const Dim& b) {
  if (exact_div(a, b)) return b;
  if (exact_div(b, a)) return a;
  const auto content = [](const Dim& dim) {
    std::int64_t divisor = dim.offset();
    for (const Dim::Term& term : dim.terms()) divisor = std::gcd(divisor, term.coefficient);
    return std::abs(divisor);
  };
  const Dim rest = *exact_div(a, content(a));
  if (rest != *exact_div(b, content(b))) return std::nullopt;
  return rest * std::gcd(content(a), content(b));
}

class Grouper {
 public:
  Grouper(const Program& program, const Target& target) : program_(program), target_(target) {}

  void place(Step step) {
    const std::optional<Dim> rows = rows_of(step, target_);
    // The step must come after the groups before `earliest`.
    std::size_t earliest = groups_.size();
    while (earliest > 0 && groups_.size() - earliest < lookback && !is_barrier(step) &&
           relation(groups_[earliest - 1], step) == Relation::none)
      --earliest;

    if (rows && earliest > 0 && try_to_join(groups_[earliest - 1], step, *rows)) return;
    const bool is_free_of_last = earliest < groups_.size();
    if (rows && is_free_of_last && try_to_join(groups_.back(), step, *rows)) return;
    // Going before the last group leaves that one open for its own next step.
    Group group{{}, rows};
    group.steps.push_back(std::move(step));
    groups_.insert(groups_.end() - (is_free_of_last && groups_.back().rows ? 1 : 0), std::move(group));
  }

  std::vector<Group> take() { return std::move(groups_); }

 private:
  enum class Relation { none, row_by_row, whole };

  Relation relation(const Group& group, const Step& step) const {
    Relation result = Relation::none;
    for (const Step& earlier : group.steps) {
      if (is_barrier(earlier)) return Relation::whole;
      for_each_view(earlier, [&](const View& theirs, bool they_write) {
        for_each_view(step, [&](const View& ours, bool we_write) {
          if (ours.buffer != theirs.buffer || (!they_write && !we_write)) return;
          const bool in_step =
              earlier.outer > 0 && step.outer > 0 && follows_rows(program_, ours) && follows_rows(program_, theirs);
          result = std::max(result, in_step ? Relation::row_by_row : Relation::whole);
        });
      });
    }
    return result;
  }

  /// Whether the step still has small enough pieces, and enough of them, if it is cut into `rows`.
  bool suits(const Step& step, const Dim& rows) const {
    const Dim share = *exact_div(step.outputs[0].shape[0], rows);
    if (share == 1 || (is_flat(step) && !rows.is_constant())) return true;
    // Whole sequences may stay together, unless threads need finer pieces or a piece grows faster than its length.
    bool is_linear = !target_.threads && !rows.is_constant();
    for_each_view(step, [&](const View& view, bool) { is_linear = is_linear && view.strides[0].is_constant(); });
    if (!share.is_constant() && !is_linear) return false;
    double bytes = 0;
    for_each_view(step, [&](const View& view, bool) { bytes += 4 * estimate(share * view.strides[0]); });
    return bytes <= most_row_bytes;
  }

  bool try_to_join(Group& group, Step& step, const Dim& step_rows) {
    if (!group.rows || group.steps.size() >= most_steps) return false;
    const Relation link = relation(group, step);
    const std::optional<Dim> rows = common_divisor(*group.rows, step_rows);
    if (link == Relation::whole || !rows || *rows == 1 || !suits(step, *rows)) return false;
    if (*rows != *group.rows) {
      const auto still_suits = [&](const Step& other) { return suits(other, *rows); };
      if (link == Relation::none || !std::all_of(group.steps.begin(), group.steps.end(), still_suits)) return false;
    }
    group.rows = rows;
    group.steps.push_back(std::move(step));
    return true;
  }

  const Program& program_;
  const Target& target_;
  std::vector<Group> groups_;
};

}  // namespace

bool follows_rows(const Program& program, const View& view) {
  if (view.shape[0] * view.strides[0] != program.buffers[view.buffer].size) return false;
  for (int axis = 0; axis < view.rank(); ++axis)
    if (view.shape[axis] != 1 && !proves(less_equal(0, view.strides[axis]))) return false;
  return true;
}

std::vector<Group> group_steps(const Program& program, Steps steps, const Target& target) {
  Grouper grouper(program, target);
  for (Step& step : steps) grouper.place(std::move(step));
  return grouper.take();
}

}  // namespace sofie
