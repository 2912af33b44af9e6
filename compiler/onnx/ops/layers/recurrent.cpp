// The cells of RNN, GRU and LSTM. recurrent_layer.hpp runs them over time.
#include "compiler/onnx/ops/layers/recurrent.hpp"

#include "compiler/onnx/import/registry.hpp"
#include "compiler/onnx/ops/common/checked_inputs.hpp"
#include "compiler/onnx/ops/families.hpp"
#include "compiler/onnx/ops/layers/recurrent_activations.hpp"
#include "compiler/onnx/ops/layers/recurrent_layer.hpp"

namespace sofie::onnx {
namespace {

using Activations = std::vector<GateActivation>;

Value plus_both_biases(Value projected, std::optional<Value> biases) {
  return biases ? projected + sum(*biases, {0}) : projected;
}

Values import_rnn(Node& node) {
  const RecurrentLayer layer(node, 1);
  const auto activations = gate_activations(node, layer.directions(), {"Tanh"});
  return layer.run(1, [&](int direction) {
    const Value r = layer.state_weights(direction);
    const auto advance = [&layer, r, f = activations[direction][0]](Value projected, const Values& states) {
      return Values{f(layer.clipped(matmul(states[0], r) + projected))};
    };
    const Value products = matmul(layer.inputs(), layer.input_weights(direction));
    return RecurrentCell{plus_both_biases(products, layer.biases(direction)), advance};
  });
}

namespace gru {

enum Gate { update, reset, candidate, gate_count };

/// From the two gates, before their activations.
Values next_state(const RecurrentLayer& layer, const Activations& f, Value state, Value update, Value candidate) {
  const Value kept = f[0](layer.clipped(update));
  const Value fresh = f[1](layer.clipped(candidate));
  return {(1 - kept) * fresh + kept * state};
}

/// The reset gate scales the state, which then needs a product of its own.
RecurrentCell reset_before_product(const RecurrentLayer& layer, int direction, const Activations& f) {
  const Value r = layer.state_weights(direction);
  const Value r_gates = layer.gate(r, update, 2), r_candidate = layer.gate(r, candidate);
  const auto advance = [=, &layer](Value projected, const Values& states) {
    const Value h = states[0], products = matmul(h, r_gates);
    const Value gates = products + layer.gate(projected, update, 2);
    const Value recalled = matmul(f[0](layer.clipped(layer.gate(gates, reset))) * h, r_candidate);
    return next_state(layer, f, h, layer.gate(gates, update), recalled + layer.gate(projected, candidate));
  };
  const Value products = matmul(layer.inputs(), layer.input_weights(direction));
  return {plus_both_biases(products, layer.biases(direction)), advance};
}

/// The reset gate scales the product of the state and its bias, so that bias stays in the loop.
RecurrentCell reset_after_product(const RecurrentLayer& layer, int direction, const Activations& f) {
  const Value r = layer.state_weights(direction);
  const std::optional<Value> biases = layer.biases(direction);
  const Value state_bias = biases ? pick(*biases, 0, 1) : Value();
  const auto advance = [=, &layer](Value projected, const Values& states) {
    const Value recalled = state_bias ? matmul(states[0], r) + state_bias : matmul(states[0], r);
    const auto total = [&](Gate gate) { return layer.gate(recalled, gate) + layer.gate(projected, gate); };
    const Value scaled = f[0](layer.clipped(total(reset))) * layer.gate(recalled, candidate);
    return next_state(layer, f, states[0], total(update), scaled + layer.gate(projected, candidate));
  };
  const Value products = matmul(layer.inputs(), layer.input_weights(direction));
  return {biases ? products + pick(*biases, 0, 0) : products, advance};
}

}  // namespace gru

Values import_gru(Node& node) {
  const RecurrentLayer layer(node, gru::gate_count);
  const auto activations = gate_activations(node, layer.directions(), {"Sigmoid", "Tanh"});
  const auto make_cell = node.flag("linear_before_reset") ? gru::reset_after_product : gru::reset_before_product;
  return layer.run(1, [&](int direction) { return make_cell(layer, direction, activations[direction]); });
}

/// The order of the weights, and of the peepholes of the first three.
enum LstmGate { input_gate, output_gate, forget_gate, cell_gate, lstm_gate_count };

Values run_lstm(const Node& node, const RecurrentLayer& layer, const std::function<LstmProducts(int)>& make_products) {
  const auto activations = gate_activations(node, layer.directions(), {"Sigmoid", "Tanh", "Tanh"});
  const bool coupled = node.flag("input_forget");
  return layer.run(2, [&](int direction) {
    const LstmProducts products = make_products(direction);
    const Activations& f = activations[direction];
    Value peepholes;
    if (node.has_input(7))
      peepholes = pick(shaped_input(node, 7, {layer.directions(), layer.hidden() * 3}), 0, direction);

    const auto advance = [=, &layer](Value projected, const Values& states) {
      const Value gates = products.of_state(states[0]) + projected;
      const auto opening = [&](LstmGate gate, Value cell) {
        const Value total = layer.gate(gates, gate);
        return f[0](layer.clipped(peepholes ? total + layer.gate(peepholes, gate) * cell : total));
      };
      const Value admitted = opening(input_gate, states[1]);
      const Value kept = (coupled ? 1 - admitted : opening(forget_gate, states[1])) * states[1];
      const Value cell = kept + admitted * f[1](layer.clipped(layer.gate(gates, cell_gate)));
      const Value shown = opening(output_gate, cell);
      return Values{shown * f[2](cell), cell};
    };
    const Value projected = products.of_inputs(layer.inputs());
    return RecurrentCell{plus_both_biases(projected, layer.biases(direction)), advance};
  });
}

Values import_lstm(Node& node) {
  const RecurrentLayer layer(node, lstm_gate_count);
  const auto times = [](Value weights) { return [weights](Value x) { return matmul(x, weights); }; };
  return run_lstm(node, layer, [&](int direction) {
    return LstmProducts{times(layer.input_weights(direction)), times(layer.state_weights(direction))};
  });
}

}  // namespace

Values lstm(Node& node, const std::function<LstmProducts(int direction)>& products) {
  return run_lstm(node, RecurrentLayer(node, lstm_gate_count), products);
}

void add_recurrent(Registry& registry) {
  const std::string limits = "As in ONNX Runtime, a sequence length of 0 gives a last state of zeros.";
  registry.add("RNN", import_rnn, Halves::widened, limits);
  registry.add("GRU", import_gru, Halves::widened, limits);
  registry.add("LSTM", import_lstm, Halves::widened, limits + " `clip` limits the gates, but not the cell state.");
}

}  // namespace sofie::onnx
