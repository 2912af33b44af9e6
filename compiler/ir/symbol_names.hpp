// Names for the symbols that nodes define.
//
// They reach the header's text and order the terms of sizes. So they hold no node ids, which depend on the order in
// which the compiler that built sofie-gen evaluates arguments.
#pragma once

#include "compiler/ir/graph.hpp"

namespace sofie {

/// From the number of the ONNX node that is being imported, and of the symbols that it has defined so far. `pending`
/// counts those of a node that is not in the block yet.
inline std::string next_symbol_name(const Graph& graph, std::string_view kind, std::size_t pending = 0) {
  const std::vector<Node*>& nodes = graph.cursor->nodes;
  for (auto node = nodes.rbegin(); node != nodes.rend() && (*node)->origins == graph.origins; ++node)
    pending += (*node)->defines.size();
  return fmt::format("{}{}_{}", kind, graph.origins.empty() ? 0 : graph.origins.front(), pending);
}

}  // namespace sofie
