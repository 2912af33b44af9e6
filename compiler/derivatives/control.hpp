// The derivatives of If and Loop. `varied` lists the inputs and captured values that they are taken by.
#pragma once

#include "compiler/ir/graph.hpp"

namespace sofie::derivatives {

// From a tangent for each varied value to one for each result.
Values push_through_if(Node& node, const Values& varied, const Values& tangents);
Values push_through_loop(Node& node, const Values& varied, const Values& tangents);

// From a cotangent for each result to one for each varied value.
Values pull_through_if(Node& node, const Values& varied, const Values& cotangents);
Values pull_through_loop(Node& node, const Values& varied, const Values& cotangents);

}  // namespace sofie::derivatives
