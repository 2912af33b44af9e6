// Spares a call the work on a whole state, where only a part of that is new.
#pragma once

#include <optional>

#include "compiler/ir/graph.hpp"

namespace sofie {

/// A state's successor that is a concatenation, and has the state's first items, and perhaps its last, in their places.
struct Splice {
  Value whole;
  int axis;
  bool appends;     ///< The first part is all of the state.
  bool keeps_last;  ///< The last part is the state's too.
};

std::optional<Splice> splice_of(const Graph& graph, const State& state);

/// What x is a view of, or x.
Value viewed(Value x);

/// Where all readers of a growing state apply one function to it, such as a scale or a conversion, the state holds the
/// results instead. So it does where it is widened, spliced and rounded again. Returns whether it found such a state.
bool keep_mapped_states(Graph& graph);

}  // namespace sofie
