// Checks the rules of the IR that a faulty importer or pass could break.
#pragma once

#include "compiler/ir/graph.hpp"

namespace sofie {

/// Every value and symbol is defined before its use, in a block around it, and operands have the types that their
/// operators need. Otherwise throws an internal error.
void verify(const Graph& graph);

}  // namespace sofie
