#include "compiler/onnx/ops/layers/recurrent_layer.hpp"

#include "compiler/onnx/ops/common/checked_inputs.hpp"

namespace sofie::onnx {
namespace {

enum Input { x_input, w_input, r_input, bias_input, lengths_input, first_state_input };

}  // namespace

RecurrentLayer::RecurrentLayer(const Node& node, int gates)
    : node_(node),
      direction_(static_cast<Direction>(node.choice("direction", {"forward", "reverse", "bidirectional"}))),
      batch_first_(node.flag("layout")),
      clip_(node.float_attr("clip", 0)),
      inputs_(float_input(node, x_input, 3)) {
  node.ignore_attr("output_sequence");
  if (!(clip_ >= 0)) throw invalid("the attribute 'clip' is {}, but must be positive, or 0 for no clipping", clip_);
  if (batch_first_) inputs_ = swap_axes(inputs_, 0, 1);
  const auto stated = node.optional_attr<std::int64_t>("hidden_size");
  if (stated && *stated < 1) throw invalid("the attribute 'hidden_size' is {}, but must be positive", *stated);
  hidden_ = stated ? Dim(*stated) : ranked_input(node, r_input, 3).dim(2);
  width_ = hidden_ * gates;
}

Value RecurrentLayer::input_weights(int direction) const {
  // Where the inputs' extent is symbolic, the weights' is the one worth keeping; the product checks that they agree.
  const Dim features = ranked_input(node_, w_input, 3).dim(2);
  return swap_axes(pick(shaped_input(node_, w_input, {directions(), width_, features}), 0, direction), 0, 1);
}

Value RecurrentLayer::state_weights(int direction) const {
  return swap_axes(pick(shaped_input(node_, r_input, {directions(), width_, hidden_}), 0, direction), 0, 1);
}

std::optional<Value> RecurrentLayer::biases(int direction) const {
  if (!node_.has_input(bias_input)) return std::nullopt;
  return reshape(pick(shaped_input(node_, bias_input, {directions(), width_ * 2}), 0, direction), {2, width_});
}

Value RecurrentLayer::initial_state(int state, int direction) const {
  const int input = first_state_input + state;
  const Dim batch = inputs_.dim(1);
  if (!node_.has_input(input)) return full(node_.graph(), {inputs_.dtype(), {batch, hidden_}}, 0);
  if (batch_first_) return pick(shaped_input(node_, input, {batch, directions(), hidden_}), 1, direction);
  return pick(shaped_input(node_, input, {directions(), batch, hidden_}), 0, direction);
}

std::optional<Value> RecurrentLayer::active_steps() const {
  if (!node_.has_input(lengths_input)) return std::nullopt;
  sofie::Graph& graph = node_.graph();
  const Dim steps = inputs_.dim(0);
  const Value lengths = cast(shaped_input(node_, lengths_input, {inputs_.dim(1)}), DType::i64);
  const Value not_negative = greater_equal(lengths, 0);
  require_all(node_, not_negative & less_equal(lengths, from_dim(graph, steps)),
              "sequence lengths must be from 0 to {}", {steps});
  const Value limits = unsqueeze(lengths, 1);
  return less(iota(graph, {steps, 1, 1}, 0), limits);
}

Values RecurrentLayer::run_direction(const RecurrentCell& cell, const Values& initial, bool reverse,
                                     std::optional<Value> active) const {
  const Dim steps = inputs_.dim(0);
  const bool wants_steps = node_.wants_output(0);
  const Values results = loop(node_.graph(), steps, initial, [&](const Dim& iteration, const Values& states) {
    const Dim step = reverse ? steps - 1 - iteration : iteration;
    Values next = cell.advance(pick(cell.projected, 0, step), states);
    // Holding the state outside a sequence also makes a reverse pass start at that sequence's own end.
    for (std::size_t i = 0; active && i < next.size(); ++i) next[i] = where(pick(*active, 0, step), next[i], states[i]);
    return Iteration{next, wants_steps ? Values{next[0]} : Values{}};
  });

  Values outputs(1);
  if (wants_steps) {
    outputs[0] = reverse ? flip(results.back(), 0) : results.back();
    if (active) outputs[0] = where(*active, outputs[0], 0);
  }
  for (std::size_t i = 0; i < initial.size(); ++i) {
    outputs.push_back(active ? where(reduce(*active, Reduction::maximum, {0}), results[i], 0) : results[i]);
  }
  return outputs;
}

Values RecurrentLayer::run(int states, const std::function<RecurrentCell(int direction)>& make_cell) const {
  const std::optional<Value> active = active_steps();
  std::vector<Values> by_direction;
  for (int direction = 0; direction < directions(); ++direction) {
    Values initial;
    for (int state = 0; state < states; ++state) initial.push_back(initial_state(state, direction));
    const bool reverse = direction == 1 || direction_ == Direction::reverse;
    by_direction.push_back(run_direction(make_cell(direction), initial, reverse, active));
  }

  Values outputs(states + 1);
  for (int i = 0; i <= states; ++i) {
    if (!node_.wants_output(i)) continue;
    // Joined next to the hidden axis, which is where the following layer nearly always moves the directions.
    Values parts;
    for (const Values& results : by_direction) parts.push_back(unsqueeze(results[i], -2));
    outputs[i] = move_axis(concat(parts, -2), -3, batch_first_ ? 0 : -2);
  }
  outputs.resize(std::min(node_.output_count(), states + 1));
  return outputs;
}

}  // namespace sofie::onnx
