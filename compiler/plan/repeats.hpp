// Finds where rows that repeat their inputs can be skipped: see runtime_templates/session/repeats.hpp.
#pragma once

#include <map>
#include <optional>

#include "compiler/plan/program.hpp"

namespace sofie {

/// For the steps of one group, in which each buffer that is written follows the rows.
class RepeatFinder {
 public:
  /// `steps` are all that run.
  RepeatFinder(const Program& program, const Steps& steps);

  /// If all the steps can skip such rows, of which they have `rows`, and that is worth it.
  std::optional<action::Repeats> of_all(const Steps& steps, const Dim& rows) const;
  /// Wraps in an action::Distinct the steps that have finer rows than `covered`, which are skipped already or are 0.
  void wrap_stretches(Steps& steps, const Dim& covered) const;

 private:
  /// For a product whose rows do not go on evenly from one item of a batch to the next.
  void wrap_rows_within_items(Step& step) const;
  std::optional<action::Repeats> describe(const Steps& earlier, const Steps& steps, const Dim& rows) const;

  const Program& program_;
  std::map<int, int> uses_, writes_;
};

}  // namespace sofie
