// Forward and reverse differentiation of a list of nodes. Both add their nodes at the cursor, where the list's own
// values must be visible.
//
// A "change" is a tangent or a cotangent. It has the shape of its value, and an empty Value stands for zeros.
#pragma once

#include <vector>

#include "compiler/ir/graph.hpp"

namespace sofie::derivatives {

/// The results as a function of the sources. A source that one of the nodes makes is cut off from that node's inputs.
struct Flow {
  std::vector<Node*> nodes;
  Values sources, results;
};

/// From a tangent for each source to one for each result.
Values push_forward(const Flow& flow, const Values& tangents);
/// From a cotangent for each result to one for each source.
Values pull_back(const Flow& flow, const Values& cotangents);

/// The values of the blocks around the node that its own blocks use, once each.
Values captured_by(const Node& node);

}  // namespace sofie::derivatives
