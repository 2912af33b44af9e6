// lwtnn's layers that take a sequence.
#include <limits>
#include <map>

#include "compiler/readers/file/checks.hpp"
#include "compiler/readers/file/text.hpp"
#include "compiler/readers/lwtnn/layers.hpp"

namespace sofie::readers::lwtnn {
namespace {

struct Cell {
  std::string op;
  Names gates;        ///< In ONNX's order.
  Names activations;  ///< The fields that name them, in ONNX's order.
};

onnx::Attributes activations_of(const Json& layer, const Cell& cell) {
  static const std::map<std::string, std::string> spellings{
      {"linear", "Affine"}, {"sigmoid", "Sigmoid"},     {"rectified", "Relu"},          {"tanh", "Tanh"},
      {"elu", "Elu"},       {"leakyrelu", "LeakyRelu"}, {"hard_sigmoid", "HardSigmoid"}};
  Names names;
  std::vector<double> alphas;
  for (const std::string& field : cell.activations) {
    const Activation f(layer[field]);
    if (!spellings.contains(f.name))
      throw layer[field].at_fault(unsupported("the activation '{}' is not supported in a recurrent layer", f.name));
    names.push_back(spellings.at(f.name));
    if (is_one_of(f.name, "elu leakyrelu")) alphas.push_back(f.alpha);
    if (is_one_of(f.name, "linear hard_sigmoid")) alphas.push_back(f.name == "linear" ? 1 : 0.2);
  }
  return {{"activations", names}, {"activation_alpha_as_doubles", alphas}};
}

Units recurrent(const Json& layer, const Units& x, const Cell& cell) {
  const Json components = layer["components"];
  const std::int64_t width = rows_of(components[cell.gates[0]]["weights"], x.width);
  const auto stacked = [&](const std::string& field, std::int64_t size) {
    Numbers all;
    for (const std::string& gate : cell.gates) {
      const Numbers part = components[gate][field].numbers(size);
      all.insert(all.end(), part.begin(), part.end());
    }
    return all;
  };
  Network& network = *x.values.network;
  const std::int64_t rows = width * std::ssize(cell.gates);
  const Signal matrix = network.weights("matrix", {1, rows, x.width}, stacked("weights", width * x.width));
  const Signal feedback = network.weights("feedback", {1, rows, width}, stacked("U", width * width));
  Numbers biases = stacked("bias", width);
  biases.resize(2 * rows);  // ONNX has a second one, for the state.

  onnx::Attributes attributes = activations_of(layer, cell);
  attributes["layout"] = std::int64_t{1};
  const std::vector<Signal> results = network.nodes(
      cell.op, {x.values, matrix, feedback, network.weights("bias", {1, 2 * rows}, biases)}, attributes, 2);
  const Signal steps = node("Squeeze", results[0], network.integers({2}));
  return {steps, width, node("Squeeze", results[1], network.integers({1}))};
}

/// Puts a vector in place of one variable. Anything but the number of a category makes the run throw, as in lwtnn.
Units embedded(const Json& table, const Units& x) {
  Network& network = *x.values.network;
  const std::int64_t at = in_range(table["index"].integer(), 0, x.width - 1, table["index"].place());
  const std::int64_t width = in_range(table["n_out"].integer(), 1, most_columns, table["n_out"].place());
  const std::int64_t categories = rows_of(table["weights"], width);
  const Signal code = node("Squeeze", columns(x.values, at, at + 1), network.integers({-1}));
  const Signal beyond = network.constant(static_cast<double>(categories));
  const Signal nearest = network.node("Clip", {node("Floor", code), network.constant(0), beyond});
  const Signal checked = where(node("Equal", nearest, code), code, beyond);
  const Signal index = node("Cast", checked, {{"to", static_cast<std::int64_t>(onnx::ElementType::int64)}});
  const Signal vectors =
      node("Transpose", network.weights("embedding", {width, categories}, table["weights"].numbers()));
  const Signal before = columns(x.values, 0, at), found = node("Gather", vectors, index);
  return {joined({before, found, columns(x.values, at + 1, x.width)}), x.width + width - 1};
}

Units convolution(const Json& layer, const Units& x) {
  Network& network = *x.values.network;
  const std::int64_t width = rows_of(layer["bias"], 1), taps = rows_of(layer["weights"], width * x.width);
  const std::int64_t dilation = in_range(layer["dilation_rate"].integer(), 1, most_columns, "dilation_rate");
  const std::int64_t reach = (taps - 1) * dilation;
  // Where "same" pads unevenly, lwtnn puts more at the start, and Keras at the end.
  const std::map<std::string, Ints> paddings{
      {"valid", {0, 0}}, {"causal", {reach, 0}}, {"same", {reach - reach / 2, reach / 2}}};
  const std::string padding = layer["padding"].text();
  if (!paddings.contains(padding)) throw layer.at_fault(unsupported("the padding '{}' is not supported", padding));
  const Activation activation(layer["activation"]);
  if (activation.name == "softmax") throw layer.at_fault(unsupported("softmax is not supported in a convolution"));

  const onnx::Attributes swap{{"perm", Ints{0, 2, 1}}};
  const Signal y = network.node(
      "Conv",
      {node("Transpose", x.values, swap), network.weights("kernel", {width, x.width, taps}, layer["weights"].numbers()),
       network.weights("bias", layer["bias"].numbers())},
      {{"dilations", Ints{dilation}}, {"pads", paddings.at(padding)}});
  return {activation(node("Transpose", y, swap)), width};
}

}  // namespace

bool reads_sequences(const Json& layer) {
  return is_one_of(layer["architecture"].text(), "lstm gru simplernn embedding conv1d");
}

Units scan(const Json& layer, const Units& sequence) {
  sequence.values.network->now_reading(layer.place());
  const std::string kind = architecture_of(layer);
  if (kind == "lstm")
    return recurrent(layer, sequence, {"LSTM", {"i", "o", "f", "c"}, {"inner_activation", "activation", "activation"}});
  if (kind == "gru") return recurrent(layer, sequence, {"GRU", {"z", "r", "h"}, {"inner_activation", "activation"}});
  if (kind == "simplernn") return recurrent(layer, sequence, {"RNN", {"h"}, {"activation"}});
  if (kind == "conv1d") return convolution(layer, sequence);
  if (kind != "embedding")
    throw layer.at_fault(unsupported("the architecture '{}' is not supported for a sequence", kind));
  Units y = sequence;
  for (const Json& table : layer["sublayers"].items()) y = embedded(table, y);
  return y;
}

Units last_step(const Units& sequence) {
  if (sequence.last_step) return {*sequence.last_step, sequence.width};
  Network& network = *sequence.values.network;
  const Signal tail =
      network.node("Slice", {sequence.values, network.integers({-1}),
                             network.integers({std::numeric_limits<std::int64_t>::max()}), network.integers({1})});
  return {sum_over(tail, 1), sequence.width};
}

}  // namespace sofie::readers::lwtnn
