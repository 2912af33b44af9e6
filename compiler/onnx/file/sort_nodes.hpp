// Puts the nodes of a graph in an order in which they can run.
#pragma once

#include <string>

#include "compiler/onnx/file/model.hpp"

namespace sofie::onnx {

/// Moves each node after those that it, or a subgraph of it, reads from, and otherwise keeps the order.
/// Subgraphs must be sorted already. Throws for a cycle, and for a value that this graph defines twice.
/// A name that it does not define is left to the importer, since it may belong to an enclosing graph.
void sort_nodes(Graph& graph);

/// Its inputs, and what its sorted subgraphs read from outside.
std::vector<std::string_view> reads_of(const NodeData& node);

/// "node 'conv_3' (Conv)", or "node that makes 'y' (Conv)" if it has no name.
std::string describe_node(const NodeData& node);

}  // namespace sofie::onnx
