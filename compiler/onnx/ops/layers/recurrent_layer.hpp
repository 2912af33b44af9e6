// What RNN, GRU and LSTM share: their inputs, directions, layouts and sequence lengths, and the loop over time.
#pragma once

#include <functional>
#include <optional>

#include "compiler/onnx/import/node.hpp"

namespace sofie::onnx {

/// One direction of a layer. All that does not depend on the state is done before the loop.
struct RecurrentCell {
  /// [steps, batch, gates * hidden]: what the inputs and biases add to the gates.
  Value projected;
  /// From one step of `projected` and the states, each [batch, hidden], to the next states. The first is the output.
  std::function<Values(Value projected, const Values& states)> advance;
};

class RecurrentLayer {
 public:
  RecurrentLayer(const Node& node, int gates);

  int directions() const { return direction_ == Direction::bidirectional ? 2 : 1; }
  const Dim& hidden() const { return hidden_; }
  /// [steps, batch, features], whatever the layout.
  Value inputs() const { return inputs_; }

  /// [features, gates * hidden]
  Value input_weights(int direction) const;
  /// [hidden, gates * hidden]
  Value state_weights(int direction) const;
  /// [2, gates * hidden]: the biases of the inputs and of the state.
  std::optional<Value> biases(int direction) const;

  /// `count` gates along the last axis.
  Value gate(Value gates, int first, int count = 1) const { return slice(gates, -1, hidden_ * first, hidden_ * count); }
  /// Limited by the attribute clip, unless that is 0.
  Value clipped(Value x) const { return clip_ > 0 ? clamp(x, -clip_, clip_) : x; }

  /// The node's outputs: that of every step, then the last of each of the `states` states.
  Values run(int states, const std::function<RecurrentCell(int direction)>& make_cell) const;

 private:
  enum class Direction { forward, reverse, bidirectional };

  Value initial_state(int state, int direction) const;
  /// [steps, batch, 1]: whether the step lies within its sequence. Nothing if the node has no sequence lengths.
  std::optional<Value> active_steps() const;
  /// As `run`, for one direction and without its axis.
  Values run_direction(const RecurrentCell& cell, const Values& initial, bool reverse,
                       std::optional<Value> active) const;

  const Node& node_;
  Direction direction_;
  bool batch_first_;
  float clip_;
  Value inputs_;
  Dim hidden_, width_;
};

}  // namespace sofie::onnx
