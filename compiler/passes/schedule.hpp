// Puts a graph in an order that depends only on its structure.
#pragma once

#include "compiler/ir/graph.hpp"

namespace sofie {

/// Each node comes just before its first user, and each run-time check as soon as its symbols are known, which is
/// before anything that relies on it. Unused nodes and repeated checks go.
void schedule(Graph& graph);

}  // namespace sofie
