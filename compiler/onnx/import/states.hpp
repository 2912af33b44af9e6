// Takes the states out of a graph's inputs and outputs, and works out the shapes with which they start.
#pragma once

#include "compiler/onnx/import/import.hpp"

namespace sofie::onnx {

/// With each pattern expanded. A state's extent of 0 is only its first, so that axis becomes symbolic.
ImportOptions with_states_named(ImportOptions options, const Graph& graph);

/// Once the inputs are there, so that importers can tell a state.
void declare_states(sofie::Graph& graph, const StatePairs& pairs);

/// Once the graph is whole.
void settle_states(sofie::Graph& graph);

}  // namespace sofie::onnx
