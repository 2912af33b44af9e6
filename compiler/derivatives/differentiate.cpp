#include "compiler/derivatives/differentiate.hpp"

#include <algorithm>

#include "compiler/derivatives/propagate.hpp"
#include "compiler/derivatives/rules.hpp"
#include "compiler/passes/optimise.hpp"

namespace sofie {

namespace {

using namespace derivatives;

/// Some of a graph's inputs or outputs.
struct Ports {
  std::vector<std::string> names;
  Values values;
};

Ports floating(const std::vector<std::string>& names, const Values& values) {
  Ports ports;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!is_float(values[i].dtype())) continue;
    ports.names.push_back(names[i]);
    ports.values.push_back(values[i]);
  }
  return ports;
}

bool is_input_extent(const Graph& graph, const Dim& extent) {
  return std::any_of(graph.main.arguments.begin(), graph.main.arguments.end(), [&](Value input) {
    return std::find(input.shape().begin(), input.shape().end(), extent) != input.shape().end();
  });
}

/// Adds an input for each port. An extent that the model computes is a dimension of its own there, and is checked.
Values add_seeds(Graph& graph, const Ports& ports, const std::string& suffix) {
  Values seeds;
  for (std::size_t i = 0; i < ports.values.size(); ++i) {
    const std::string name = graph.input_names.emplace_back(ports.names[i] + suffix);
    const Value port = ports.values[i];
    Type type = port.type();
    for (int axis = 0; axis < port.rank(); ++axis)
      if (!port.dim(axis).is_constant() && !is_input_extent(graph, port.dim(axis)))
        type.shape[axis] = Dim::symbol(fmt::format("{}_extent{}", name, axis));
    const Value seed = with_shape(graph.add_argument(graph.main, type), port.shape(), "input '" + name + "'");
    seeds.push_back(cast(seed, change_type(port.dtype())));
  }
  return seeds;
}

void add_outputs(Graph& graph, const Ports& ports, const Values& changes, const std::string& suffix = "") {
  for (std::size_t i = 0; i < ports.values.size(); ++i) {
    graph.output_names.push_back(ports.names[i] + suffix);
    graph.main.results.push_back(cast(or_zeros(changes[i], ports.values[i]), ports.values[i].dtype()));
  }
}

}  // namespace

void differentiate(Graph& graph, Derivative derivative, const Target& target) {
  for (const Encodings* encodings : {&graph.input_encodings, &graph.output_encodings})
    for (const auto& [name, encoding] : *encodings)
      if (!encoding.is_tensor())
        throw unsupported("derivatives need tensors as inputs and outputs, but '{}' is a sequence or an optional",
                          name);
  simplify_for_derivatives(graph, target);
  graph.origins.clear();
  const Ports inputs = floating(graph.input_names, graph.main.arguments);
  const Ports outputs = floating(graph.output_names, graph.main.results);
  if (inputs.values.empty() || outputs.values.empty())
    throw unsupported("there is nothing to differentiate: the model has no floating-point {}",
                      inputs.values.empty() ? "input" : "output");
  if (derivative != Derivative::value_and_gradient) {
    graph.output_names.clear();
    graph.output_encodings.clear();
    graph.main.results.clear();
  }

  const Flow model{graph.main.nodes, inputs.values, outputs.values};
  if (derivative == Derivative::pushforward)
    return add_outputs(graph, outputs, push_forward(model, add_seeds(graph, inputs, "_tangent")));

  Values gradients = pull_back(model, add_seeds(graph, outputs, "_cotangent"));
  if (derivative == Derivative::pullback) return add_outputs(graph, inputs, gradients);
  if (derivative == Derivative::value_and_gradient) return add_outputs(graph, inputs, gradients, "_gradient");

  for (std::size_t i = 0; i < gradients.size(); ++i) gradients[i] = or_zeros(gradients[i], inputs.values[i]);
  const Flow gradient{graph.main.nodes, inputs.values, gradients};
  add_outputs(graph, inputs, push_forward(gradient, add_seeds(graph, inputs, "_tangent")));
}

}  // namespace sofie
