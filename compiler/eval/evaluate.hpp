// Runs the IR on the host, in plain loops: for folding constants, and as the oracle that passes are tested against.
#pragma once

#include <vector>

#include "compiler/ir/graph.hpp"

namespace sofie {

/// Throws `invalid` where a Session would throw.
std::vector<Tensor> evaluate(const Graph& graph, const std::vector<Tensor>& inputs);

/// One node without blocks, whose types and fields hold no symbol.
std::vector<Tensor> evaluate(const Node& node, const std::vector<Tensor>& inputs);

}  // namespace sofie
