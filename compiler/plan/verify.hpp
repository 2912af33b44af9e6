// Checks a plan, so that a fault in one of its stages is an internal error rather than a wrong number.
#pragma once

#include <string_view>

#include "compiler/plan/program.hpp"

namespace sofie {

/// The views agree on the outer axes and stay within their buffers, nothing is read before it is written, and a step
/// overwrites only those inputs that it reads at the same places.
void verify(const Program& program, std::string_view after_stage);

/// Also: each step has a kernel that takes its rank, and each tensor's slot is its own for as long as it is used.
/// `host` has the lifetimes.
void verify_finished(const Program& program, const Program& host);

}  // namespace sofie
