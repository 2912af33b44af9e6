// Tells whether a weight file belongs to a model.
#pragma once

#include <set>
#include <string>

#include "compiler/onnx/model.hpp"

namespace sofie::onnx {

/// Covers the operators, their wiring and attributes, and every tensor but for the values of `parameters`. It leaves
/// out the names of nodes and of intermediate values, which exporters number differently from one export to the next.
std::string fingerprint(const Model& model, const std::set<std::string>& parameters);

}  // namespace sofie::onnx
