// Guesses at sizes, for choices that affect only speed.
#pragma once

#include "compiler/ir/dim.hpp"

namespace sofie {

/// The value if every symbol were a hundred or so.
double estimate(const Dim& dim);

}  // namespace sofie
