// The attributes activations, activation_alpha and activation_beta of RNN, GRU and LSTM.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "compiler/onnx/import/node.hpp"

namespace sofie::onnx {

using GateActivation = std::function<Value(Value)>;

/// One of the functions that those attributes can name. It ignores a coefficient that it does not have.
GateActivation named_activation(const std::string& name, float alpha, float beta);

/// For each direction, as many functions as `defaults` names.
std::vector<std::vector<GateActivation>> gate_activations(const Node& node, int directions,
                                                          const std::vector<std::string>& defaults);

}  // namespace sofie::onnx
