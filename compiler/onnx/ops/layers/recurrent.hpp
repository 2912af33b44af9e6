// ONNX's LSTM, for the operators that differ from it only in how they multiply by their weights.
#pragma once

#include <functional>

#include "compiler/onnx/import/node.hpp"

namespace sofie::onnx {

/// The products with one direction's weights, without biases. Both give all four gates along the last axis.
struct LstmProducts {
  std::function<Value(Value)> of_inputs;  ///< Of [steps, batch, features], once.
  std::function<Value(Value)> of_state;   ///< Of [batch, hidden], inside the loop.
};

/// The outputs of an LSTM with the node's attributes and its inputs 0 and 3 to 7. `products` is called outside the
/// loop, and is the place to prepare weights.
Values lstm(Node& node, const std::function<LstmProducts(int direction)>& products);

}  // namespace sofie::onnx
