#include "compiler/plan/repeats.hpp"

#include <algorithm>
#include <set>

#include "compiler/plan/footprints.hpp"
#include "compiler/plan/plan.hpp"

namespace sofie {

namespace {

/// Fewer rows within a row are seldom a padded list.
constexpr std::int64_t shortest_list = 8;

/// Worth skipping by itself.
bool is_heavy(const Step& step) {
  return step.multiplies_matrices() || step.computes<op::Attention>() || step.computes<op::RowProgram>() ||
         step.computes<op::Softmax>() || step.computes<op::TopK>();
}

/// How many of the step's rows make one of `rows`, if its results there depend on its operands there alone.
std::optional<Dim> share_of(const Step& step, const Dim& rows) {
  const bool is_plain = is_heavy(step) || step.computes<op::Map>() || step.computes<op::Reduce>() ||
                        step.computes<op::Gather>() || step.computes<op::GatherElements>() ||
                        step.does<action::Copy>() || step.does<action::Pack>();
  return is_plain && step.outer > 0 ? exact_div(step.outputs[0].shape[0], rows) : std::nullopt;
}

bool conflicts_with(const Step& step, const Steps& others) {
  bool found = false;
  for_each_step(others, [&](const Step& other) {
    for_each_view(other, [&](const View& theirs, bool they_write) {
      for_each_view(step, [&](const View& ours, bool we_write) {
        found = found || (ours.buffer == theirs.buffer && (they_write || we_write));
      });
    });
  });
  return found;
}

/// Where a gather takes each row from a table, equal rows count, whatever their indices.
std::optional<action::Repeats::Read> gathered_rows(const Step& step, const Dim& share) {
  if (!step.computes<op::Gather>() || share != 1) return std::nullopt;
  View table = step.inputs[0];
  const std::optional<RowPlaces> picks = row_places(step.inputs[1], 1);
  if (table.strides[0] != 0 || !picks || picks->length * picks->pieces != 1) return std::nullopt;
  table.strides[0] = std::exchange(table.strides.back(), 0);
  const std::optional<RowPlaces> rows = row_places(table, 1);
  return rows ? std::optional(action::Repeats::Read{*rows, picks}) : std::nullopt;
}

void start_at(action::Repeats& repeats, const Dim& row) {
  const auto move_on = [&](RowPlaces& places) { places.offset = places.offset + row * places.stride; };
  for (action::Repeats::Read& read : repeats.reads) move_on(read.picks ? *read.picks : read.places);
  std::ranges::for_each(repeats.writes, move_on);
}

Step wrapped(Steps steps, action::Distinct distinct) {
  start_at(distinct.repeats, distinct.first);
  for (Step& step : steps) {
    const Dim share = *share_of(step, distinct.rows);
    for_each_view(step,
                  [&](View& view, bool) { view = view.sliced(0, distinct.first * share, distinct.count * share); });
  }
  Step whole{std::move(distinct), steps[0].node};
  whole.blocks.push_back(std::move(steps));
  return whole;
}

template <class T>
void add_once(std::vector<T>& list, const T& item) {
  if (std::ranges::find(list, item) == list.end()) list.push_back(item);
}

/// Each piece takes a call, and each cycle compares or copies 16 bytes.
double cycles_for(const RowPlaces& places, const Program& program) {
  const auto size = static_cast<double>(size_of(program.buffers[places.buffer].dtype));
  return estimate(places.pieces) * (8 + estimate(places.length) * size / 16);
}

}  // namespace

RepeatFinder::RepeatFinder(const Program& program, const Steps& steps) : program_(program), uses_(count_uses(steps)) {
  for_each_step(steps, [&](const Step& step) {
    for (const View& view : step.outputs) ++writes_[view.buffer];
  });
}

std::optional<action::Repeats> RepeatFinder::of_all(const Steps& steps, const Dim& rows) const {
  const bool is_row_wise =
      std::ranges::all_of(steps, [&](const Step& step) { return share_of(step, rows).has_value(); });
  return is_row_wise && std::ranges::any_of(steps, is_heavy) ? describe({}, steps, rows) : std::nullopt;
}

std::optional<action::Repeats> RepeatFinder::describe(const Steps& earlier, const Steps& steps, const Dim& rows) const {
  std::map<int, int> uses = count_uses(steps), writes;
  for (const auto& [buffer, count] : count_uses(earlier)) uses[buffer] += count;
  for (const Step& step : steps)
    for (const View& y : step.outputs) ++writes[y.buffer];
  const auto kind = [&](int buffer) { return program_.buffers[buffer].kind; };
  const auto is_temporary = [&](int buffer) {
    return kind(buffer) == Buffer::Kind::scratch || kind(buffer) == Buffer::Kind::block;
  };
  const auto is_made_here = [&](int buffer) {
    return kind(buffer) != Buffer::Kind::state && writes.contains(buffer) && writes.at(buffer) == writes_.at(buffer);
  };

  constexpr double least_restart = 2500, call_cycles = 100;
  action::Repeats repeats{};
  std::vector<RowPlaces> written;
  std::set<int> overwritten;  // Buffers whose rows have been written whole.
  double restart = 0;
  for (const Step& step : steps) {
    const Dim share = *share_of(step, rows);
    const auto gathered = gathered_rows(step, share);
    if (gathered && !writes.contains(step.inputs[1].buffer)) {
      add_once(repeats.reads, *gathered);
    } else {
      for (const View& x : step.inputs) {
        if (x.strides[0] == 0 || is_made_here(x.buffer) || overwritten.contains(x.buffer)) continue;
        // A packed matrix has gaps that nothing writes.
        if (step.multiplies_matrices() && &x == &step.inputs[1] && !step.kernel.is(cpu::tiny_products))
          return std::nullopt;
        std::optional<RowPlaces> read = row_places(x, share);
        for (const RowPlaces& places : written) read = read ? without(*read, places) : read;
        if (!read) return std::nullopt;
        for (const auto& [places, picks] : repeats.reads) read = picks ? read : without(*read, places).value_or(*read);
        if (read->length != 0) repeats.reads.push_back({*read, std::nullopt});
      }
    }
    for (const View& y : step.outputs) {
      const bool is_needed = !is_temporary(y.buffer) || uses.at(y.buffer) < uses_.at(y.buffer);
      if (!is_needed && is_made_here(y.buffer)) continue;
      const std::optional<RowPlaces> places = row_places(y, share);
      if (!places) return std::nullopt;
      written.push_back(*places);
      if (places->length == places->stride) overwritten.insert(y.buffer);
      if (is_needed) add_once(repeats.writes, *places);
    }
    repeats.row_cost = repeats.row_cost + row_work(program_, step, rows);
    restart += call_cycles + (step.multiplies_matrices() ? shared_bytes(program_, step) / 32 : 0);
  }
  repeats.row_cost = ceil_div(repeats.row_cost, work_per_cycle);
  repeats.restart_cost = static_cast<std::int64_t>(std::max(restart, least_restart));

  double skipping = 0;
  for (const action::Repeats::Read& read : repeats.reads) skipping += cycles_for(read.places, program_);
  for (const RowPlaces& places : repeats.writes) skipping += cycles_for(places, program_);
  const bool pays = estimate(repeats.row_cost) >= 2.5 * skipping && rows.bounds().high > 1 &&
                    (rows * repeats.row_cost).bounds().high > repeats.restart_cost;
  return pays && !repeats.reads.empty() && !repeats.writes.empty() ? std::optional(repeats) : std::nullopt;
}

void RepeatFinder::wrap_rows_within_items(Step& step) const {
  if (!step.multiplies_matrices() || step.outer != 2 || step.outputs[0].shape[1].bounds().high < shortest_list) return;
  action::Distinct distinct{step.outputs[0].shape[1], {}, step.outputs[0].shape[0]};
  const Step one = at_row(step, distinct.item);
  if (std::optional<action::Repeats> repeats = describe({}, {one}, distinct.rows)) {
    distinct.repeats = *std::move(repeats);
    step = wrapped({one}, std::move(distinct));
  }
}

void RepeatFinder::wrap_stretches(Steps& steps, const Dim& covered) const {
  std::ptrdiff_t done = 0;
  for (auto anchor = steps.begin(); anchor != steps.end(); ++anchor) {
    if (!is_heavy(*anchor) || anchor->outer != 1) continue;
    const Dim rows = anchor->outputs[0].shape[0];
    const std::optional<Dim> share = covered == 0 ? std::nullopt : exact_div(rows, covered);
    if (share && share->bounds().high < shortest_list) continue;

    // The steps with other rows move out of the way, to where they can.
    Steps before(steps.begin(), steps.begin() + done), members, after;
    for (auto step = steps.begin() + done; step != steps.end(); ++step) {
      const bool is_late = conflicts_with(*step, after);
      if (!is_late && share_of(*step, rows)) {
        members.push_back(*step);
      } else if (!is_late && !conflicts_with(*step, members)) {
        before.push_back(*step);
      } else if (step < anchor) {
        std::ranges::move(std::exchange(members, {}), std::back_inserter(before));
        before.push_back(*step);
      } else {
        after.push_back(*step);
      }
    }
    std::optional<action::Repeats> repeats = describe(before, members, rows);
    if (!repeats) continue;

    before.push_back(wrapped(std::move(members), {rows, *std::move(repeats)}));
    done = std::ssize(before);
    std::ranges::move(after, std::back_inserter(before));
    steps = std::move(before);
    anchor = steps.begin() + done - 1;
  }
  for (Step& step : steps) wrap_rows_within_items(step);
}

}  // namespace sofie
