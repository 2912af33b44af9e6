// Joins groups of steps across their windows, so that large images stay in cache from layer to layer.
#pragma once

#include <map>

#include "compiler/plan/groups.hpp"

namespace sofie {

/// Consecutive steps. Without a sweep they are one group; with one, a group for each stage.
struct Section {
  std::vector<Group> groups;
  std::optional<action::Sweep> sweep{};
};

/// Keeps the order of the steps, but may cut groups. `uses` counts the views of each buffer in the whole routine.
std::vector<Section> find_sweeps(const Program& program, std::vector<Group> groups, const std::map<int, int>& uses,
                                 const Target& target);

/// What the symbols stand for in the first two bands, and in the last if a thread starts with it. `number` gives sizes.
std::vector<std::map<Dim, std::int64_t>> sample_bands(const action::Sweep& sweep,
                                                      const std::function<std::int64_t(const Dim&)>& number);

}  // namespace sofie
