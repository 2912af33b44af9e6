// Each way of cutting the steps into sections has a cost in cycles, and the cheapest is taken. So a sweep
// tends to start and end at a narrow tensor, and to hold the wide ones between them.
#include "compiler/plan/sweeps.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "compiler/plan/footprints.hpp"
#include "runtime_templates/session/bands.hpp"

namespace sofie {

namespace {

// Fitted to mobilenet_v2 with each height of band written into its header, on a core with 512 KiB of second-level
// cache. Half or twice the best height costs under 1%.
constexpr double cached_bytes = 320 * 1024, evicted_bytes = 1280 * 1024;
constexpr double cycles_per_far_byte = 1.0 / 16, cycles_per_slid_byte = 1.0 / 32, cycles_per_weight_byte = 1.0 / 32;
constexpr double last_level_bytes = 8 * 1024 * 1024, cycles_per_byte_in_memory = 1.0 / 8;
constexpr double cycles_per_call = 500, cycles_per_handover = 4000;
constexpr std::size_t longest_sweep = 24;

/// The share of that many bytes that has left the cache when they are next needed.
double missed_share(double bytes) {
  return std::clamp((bytes - cached_bytes) / (evicted_bytes - cached_bytes), 0., 1.);
}

std::int64_t usual_number(const Dim& dim) { return std::llround(std::clamp(estimate(dim), -0x1p30, 0x1p30)); }

sofie_runtime::Sweep in_numbers(const action::Sweep& sweep, const std::function<std::int64_t(const Dim&)>& number) {
  sofie_runtime::Sweep result{number(sweep.images), sweep.band_rows, number(sweep.image_cost), 0, 0, 0, {}, {}, {}};
  for (const action::Sweep::Stage& stage : sweep.stages)
    result.stages[result.stage_count++] = {number(stage.rows), stage.multiple, stage.is_whole};
  for (const action::Sweep::Link& link : sweep.links) result.link_sizes[result.link_count++] = number(link.size);
  for (const action::Sweep::Use& use : sweep.footprints)
    result.footprints[result.footprint_count++] = {use.stage,        use.link,           use.writes,
                                                   number(use.step), number(use.before), number(use.span)};
  return result;
}

std::map<Dim, std::int64_t> symbols_in(const action::Sweep& sweep, const sofie_runtime::Band& band) {
  std::map<Dim, std::int64_t> values{{sweep.image, band.image}};
  for (int i = 0; i < std::ssize(sweep.stages); ++i) {
    const action::Sweep::Stage& stage = sweep.stages[i];
    values.insert({{stage.first, band.rows[i].first}, {stage.count, band.count(i)}, {stage.most, band.most[i]}});
  }
  for (int i = 0; i < std::ssize(sweep.links); ++i) {
    const action::Sweep::Link& link = sweep.links[i];
    values.insert({{link.first, band.held[i].first}, {link.last, band.held[i].last}, {link.room, band.room[i]}});
  }
  return values;
}

/// A step, and what the search asks about it many times.
struct Member {
  struct Use {
    int buffer;
    bool writes;
    std::optional<Footprint> footprint;  ///< For a row of the group.
  };

  std::size_t group;
  const Step* step;
  std::vector<Use> uses{};
  double row_cycles = 0, shared_bytes = 0;
  std::optional<Dim> images{};  ///< If it takes lines.
  bool has_large_image = false;
};

using Members = std::span<const Member>;

class SweepFinder {
 public:
  SweepFinder(const Program& program, const std::vector<Group>& groups, const std::map<int, int>& uses,
              const Target& target)
      : program_(program), groups_(groups), uses_(uses), target_(target) {
    for (std::size_t group = 0; group < groups.size(); ++group)
      for (const Step& step : groups[group].steps) members_.push_back(member(group, step));
  }

  struct Choice {
    double cost = 0;
    std::size_t steps = 0;
    std::optional<action::Sweep> sweep{};
  };

  /// For each step, the first section of the cheapest way on from there.
  std::vector<Choice> choices() const {
    std::vector<Choice> best(members_.size() + 1);
    for (std::size_t first = members_.size(); first-- > 0;) {
      const auto consider = [&](Choice choice) {
        choice.cost += best[first + choice.steps].cost;
        if (best[first].steps == 0 || choice.cost <= best[first].cost) best[first] = std::move(choice);
      };
      bool crosses_large_image = false;
      for (std::size_t last = first; last < members_.size(); ++last) {
        const Members section(&members_[first], last + 1 - first);
        if (members_[last].group == members_[first].group) {
          consider({cost_of_ends(section), section.size()});
          continue;
        }
        if (section.size() > longest_sweep || !groups_[members_[last].group].rows) break;
        crosses_large_image = crosses_large_image || members_[last].has_large_image;
        if (!crosses_large_image) continue;
        if (std::optional<action::Sweep> sweep = linked(section)) {
          const double cost = cost_of_ends(section) + choose_bands(section, *sweep);
          consider({cost, section.size(), std::move(sweep)});
        }
      }
    }
    return best;
  }

 private:
  Member member(std::size_t index, const Step& step) const {
    const Group& group = groups_[index];
    Member result{index, &step};
    if (!group.rows) return result;
    const Dim share = *exact_div(step.outputs[0].shape[0], *group.rows);
    for_each_view(step, [&](const View& view, bool writes) {
      const std::optional<Footprint> own = footprint_of(program_, step, view, group.first_row);
      result.uses.push_back({view.buffer, writes, own ? std::optional(own->of_several(share)) : std::nullopt});
    });
    result.row_cycles = estimate(row_work(program_, step, *group.rows)) / work_per_cycle;
    result.shared_bytes = shared_bytes(program_, step);
    if (takes_lines(step)) result.images = step.inputs[0].shape[1];
    result.has_large_image = takes_lines_of_large_image(step);
    return result;
  }

  /// The buffers that the section writes, and whether it alone uses them, and always by a footprint.
  std::map<int, bool> written_by(Members section) const {
    std::map<int, int> count;
    std::map<int, bool> is_private;
    for (const Member& member : section)
      for (const Member::Use& use : member.uses) {
        count[use.buffer] += use.footprint ? 1 : 0;
        if (use.writes) is_private[use.buffer];
      }
    for (auto& [buffer, own] : is_private)
      own = program_.buffers[buffer].kind == Buffer::Kind::scratch && count[buffer] == uses_.at(buffer);
    return is_private;
  }

  double element_bytes(int buffer) const { return static_cast<double>(size_of(program_.buffers[buffer].dtype)); }

  /// Of the tensors that the section shares with other steps, for the whole batch.
  double cost_of_ends(Members section) const {
    std::map<int, bool> is_private = written_by(section);
    double cost = target_.threads ? cycles_per_handover : cycles_per_call;
    for (const Member& member : section)
      for (const Member::Use& use : member.uses)
        if (use.footprint && !std::exchange(is_private[use.buffer], true)) {
          const double bytes = estimate(program_.buffers[use.buffer].size) * element_bytes(use.buffer);
          cost += bytes * missed_share(2 * bytes) *
                  (bytes < last_level_bytes ? cycles_per_far_byte : cycles_per_byte_in_memory);
        }
    return cost;
  }

  std::optional<action::Sweep> linked(Members section) const {
    action::Sweep sweep;
    if (!add_stages(section, sweep)) return std::nullopt;
    const int last_stage = static_cast<int>(sweep.stages.size()) - 1;
    for (const auto& [buffer, is_private] : written_by(section)) {
      std::vector<std::pair<int, const Member::Use*>> uses;
      for (const Member& member : section)
        for (const Member::Use& use : member.uses)
          if (use.buffer == buffer) uses.emplace_back(member.group - section[0].group, &use);
      for (const auto& [stage, use] : uses)
        if (use->writes && !is_private && stage < last_stage) sweep.stages[stage].is_whole = true;
      if (uses.front().first != uses.back().first && !add_link(uses, sweep)) return std::nullopt;
    }
    std::ranges::stable_sort(sweep.footprints, {}, &action::Sweep::Use::stage);
    if (sweep.links.size() > sofie_runtime::most_links || sweep.footprints.size() > sofie_runtime::most_footprints)
      return std::nullopt;

    for (int stage = 0; stage < last_stage; ++stage) {
      // Two threads compute the lines between their shares, and must not both store them in one place.
      if (target_.threads && sweep.stages[stage].is_whole) return std::nullopt;
      if (!is_read_later(stage, sweep)) return std::nullopt;
    }
    return sweep;
  }

  bool add_stages(Members section, action::Sweep& sweep) const {
    if (section.back().group - section[0].group >= sofie_runtime::most_stages) return false;
    sweep.images = *std::ranges::find_if(section, [](const Member& member) { return bool(member.images); })->images;
    for (const Member& member : section) {
      const Group& group = groups_[member.group];
      if (section[0].group + sweep.stages.size() == member.group) {
        const std::optional<Dim> rows = group.rows ? exact_div(*group.rows, sweep.images) : std::nullopt;
        if (!rows || *rows == 1 || (group.period != 0 && group.period != *rows)) return false;
        sweep.stages.push_back({*rows});
      }
      if (member.images && *member.images != sweep.images) return false;
      sweep.stages.back().multiple = std::lcm(sweep.stages.back().multiple, tile_lines(*member.step));
    }
    return true;
  }

  /// Takes all the uses of one buffer, each with its stage.
  bool add_link(const std::vector<std::pair<int, const Member::Use*>>& uses, action::Sweep& sweep) const {
    const int buffer = uses[0].second->buffer, link = static_cast<int>(sweep.links.size());
    const std::optional<Dim> size = exact_div(program_.buffers[buffer].size, sweep.images);
    if (!size) return false;
    int last_writer = 0;
    std::map<int, bool> writes;
    for (const auto& [stage, use] : uses) {
      if (!use->footprint) return false;
      writes[stage] = writes[stage] || use->writes;
      if (use->writes) last_writer = stage;
      const action::Sweep::Use own{
          stage, link, use->writes, use->footprint->step, use->footprint->before, use->footprint->span};
      if (std::ranges::count(sweep.footprints, own) == 0) sweep.footprints.push_back(own);
    }
    sweep.links.push_back({buffer, *size});
    // Nothing keeps a stage that only reads ahead of a later one that overwrites.
    return std::ranges::all_of(writes, [&](const auto& entry) { return entry.second || entry.first > last_writer; });
  }

  static bool is_read_later(int stage, const action::Sweep& sweep) {
    for (const action::Sweep::Use& write : sweep.footprints)
      for (const action::Sweep::Use& read : sweep.footprints)
        if (write.stage == stage && write.writes && read.link == write.link && read.stage > stage) return true;
    return false;
  }

  /// Sets the height of a band, and returns what that adds to the cost of the steps.
  double choose_bands(Members section, action::Sweep& sweep) const {
    sofie_runtime::Sweep numbers = in_numbers(sweep, usual_number);
    const sofie_runtime::Stage& last = numbers.stages[numbers.stage_count - 1];
    double least = HUGE_VAL;
    for (std::int64_t bands = 2; bands <= 4096; bands += 2 * ((bands + 7) / 8)) {
      const std::int64_t rows = std::max<std::int64_t>(sofie_runtime::ceil_div(last.rows, bands), 1);
      numbers.band_rows = sofie_runtime::round_up(rows, last.multiple);
      const double cost = cost_of_bands(section, sweep, numbers);
      if (cost < least) sweep.band_rows = numbers.band_rows;
      least = std::min(least, cost);
      if (numbers.band_rows == last.multiple || cost > 2 * least) break;
    }
    return least * estimate(sweep.images);
  }

  /// For one image.
  double cost_of_bands(Members section, const action::Sweep& sweep, const sofie_runtime::Sweep& numbers) const {
    const std::int64_t bands = numbers.bands();
    sofie_runtime::Band going(numbers), starting(numbers);
    starting.move_to(bands / 2, false);
    going.move_to(std::max<std::int64_t>(bands / 2 - 1, 0), false);
    const sofie_runtime::Band before = going;
    going.move_to(bands / 2, true);

    double linked_bytes = 0, working_bytes = 0, weight_bytes = 0, band_cycles = 0, repeated_cycles = 0;
    for (int i = 0; i < numbers.link_count; ++i) {
      const double bytes = element_bytes(sweep.links[i].buffer);
      // An image of unknown width is usually wider than the guess.
      const auto is_guessed = [&](const action::Sweep::Use& use) { return use.link == i && !use.step.is_constant(); };
      const double margin = std::ranges::any_of(sweep.footprints, is_guessed) ? 2 : 1;
      linked_bytes += bytes * static_cast<double>(numbers.link_sizes[i]);
      working_bytes += margin * bytes * static_cast<double>(going.held[i].last - going.held[i].first);
      band_cycles += bytes * cycles_per_slid_byte *
                     static_cast<double>(std::max<std::int64_t>(before.held[i].last - going.held[i].first, 0));
    }
    for (const Member& member : section) {
      const int stage = static_cast<int>(member.group - section[0].group);
      const double passing_bytes = 4 * estimate(product(member.step->outputs[0].shape)) /
                                   std::max(estimate(sweep.images), 1.0) / static_cast<double>(bands);
      // Winograd's method has tiles in the cache too, and does little with each weight.
      const bool has_tiles = member.step->kernel.is(cpu::winograd_conv);
      working_bytes += member.shared_bytes + passing_bytes / 2 + (has_tiles ? cached_bytes : 0);
      weight_bytes += member.shared_bytes * (has_tiles ? 4 : 1);
      band_cycles += cycles_per_call;
      repeated_cycles += member.row_cycles * static_cast<double>(starting.count(stage) - going.count(stage));
      // One thread waits while another takes an odd band.
      if (bands % 2 != 0) repeated_cycles += member.row_cycles * static_cast<double>(going.count(stage)) / 2;
    }
    const double missed = missed_share(working_bytes);
    band_cycles += weight_bytes * (cycles_per_weight_byte + missed * cycles_per_far_byte);
    // What misses the second-level cache is the better off in the third, which other cores share, the smaller it is.
    const double far_bytes = 1.5 * linked_bytes * missed * (1 + 4 * working_bytes / last_level_bytes);
    return static_cast<double>(bands) * band_cycles + far_bytes * cycles_per_far_byte +
           (target_.threads ? 2 * repeated_cycles : 0);
  }

  const Program& program_;
  const std::vector<Group>& groups_;
  const std::map<int, int>& uses_;
  const Target& target_;
  std::vector<Member> members_;
};

}  // namespace

std::vector<Section> find_sweeps(const Program& program, std::vector<Group> groups, const std::map<int, int>& uses,
                                 const Target& target) {
  const auto has_large_image = [](const Group& group) {
    return std::ranges::any_of(group.steps, takes_lines_of_large_image);
  };
  std::vector<SweepFinder::Choice> choices;
  if (std::ranges::any_of(groups, has_large_image)) choices = SweepFinder(program, groups, uses, target).choices();

  std::vector<Section> sections;
  std::size_t position = 0, next_choice = 0;
  for (Group& group : groups) {
    bool is_new_group = true;
    for (Step& step : std::exchange(group.steps, {})) {
      if (position++ == next_choice) {
        const SweepFinder::Choice choice = choices.empty() ? SweepFinder::Choice{0, 1} : choices[next_choice];
        next_choice += choice.steps;
        if (is_new_group || choice.sweep || sections.back().sweep) sections.push_back({{}, choice.sweep});
      }
      if (std::exchange(is_new_group, false) || sections.back().groups.empty()) sections.back().groups.push_back(group);
      sections.back().groups.back().steps.push_back(std::move(step));
    }
  }
  return sections;
}

std::vector<std::map<Dim, std::int64_t>> sample_bands(const action::Sweep& sweep,
                                                      const std::function<std::int64_t(const Dim&)>& number) {
  const sofie_runtime::Sweep numbers = in_numbers(sweep, number);
  sofie_runtime::Band band(numbers);
  band.measure(true);
  std::vector<std::map<Dim, std::int64_t>> samples;
  const std::int64_t last = std::max<std::int64_t>(numbers.images, 1) * numbers.bands() - 1;
  for (const std::int64_t position : {std::int64_t{0}, std::min<std::int64_t>(1, last), last}) {
    band.move_to(position, samples.size() == 1);
    samples.push_back(symbols_in(sweep, band));
  }
  return samples;
}

}  // namespace sofie
