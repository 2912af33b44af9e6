// Threads that share the few rows of a large layer each read all of its weights, and that takes longer than the
// arithmetic. They share its columns instead.
#pragma once

#include "compiler/driver/target.hpp"
#include "compiler/plan/program.hpp"

namespace sofie {

/// If the step is cut into `rows`, how many of them make it worth a thread's while to read all the weights.
std::int64_t least_share(const Program& program, const Step& step, const Dim& rows, const Target& target);

/// Puts each large layer into a region whose rows are panels of its columns.
void share_columns(const Program& program, Steps& steps, const Target& target);

}  // namespace sofie
