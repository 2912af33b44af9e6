// All the passes over the graph.
#pragma once

#include <string>
#include <vector>

#include "compiler/ir/graph.hpp"
#include "compiler/passes/target.hpp"

namespace sofie {

/// Returns why rules that nearly applied did not.
std::vector<std::string> optimise(Graph& graph, const Target& target);

}  // namespace sofie
