// The IR as text, for people.
#pragma once

#include <string>

#include "compiler/ir/graph.hpp"

namespace sofie {

/// "slice<axis 1, from 0, step 2>"
std::string to_string(const Op& op);

/// One line per node. Values are numbered in order, so equal graphs give equal text.
std::string to_string(const Graph& graph);

}  // namespace sofie
