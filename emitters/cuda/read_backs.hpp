// The steps at which the host has to wait for the device: those that turn data into a size or a decision.
#pragma once

#include <optional>

#include "compiler/plan/program.hpp"

namespace sofie {

/// The condition of a branch, if sizes alone decide it.
inline std::optional<Dim> condition_from_sizes(const Step& step) {
  const auto* values = step.computes<op::If>() ? step.node->inputs[0].node().as<op::DimValues>() : nullptr;
  return values ? std::optional(values->values[0]) : std::nullopt;
}

inline bool reads_back(const Step& step) {
  if (const auto* loop = step.computes<op::Loop>()) return loop->conditional;
  return step.computes<op::ReadDims>() || (step.computes<op::If>() && !condition_from_sizes(step));
}

}  // namespace sofie
