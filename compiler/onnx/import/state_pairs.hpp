// Which outputs of a model are fed back to which inputs, by their names.
#pragma once

#include <map>
#include <string>

#include "compiler/onnx/file/model.hpp"

namespace sofie::onnx {

/// From the name of an input to that of an output. As a user gives them, both may have one `*`.
using StatePairs = std::map<std::string, std::string>;

/// With a pair for each match of a pattern. Throws for a name that the graph lacks, or that would be used twice.
StatePairs expanded(const StatePairs& patterns, const Graph& graph);

/// The pairs that the graph's nodes, names and types point to.
StatePairs likely_states(const Graph& graph);

/// With patterns wherever one stands for several of the pairs, and for no others.
StatePairs abbreviated(const StatePairs& pairs, const Graph& graph);

}  // namespace sofie::onnx
