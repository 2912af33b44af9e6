#include "emitters/header/interface.hpp"

#include <algorithm>

namespace sofie {

namespace {

/// Without their identifiers.
std::vector<Interface::Port> ports_of(const std::vector<std::string>& names, const Values& tensors,
                                      const Encodings& encodings) {
  std::vector<Interface::Port> ports;
  for (std::size_t i = 0; i < names.size(); i += ports.back().encoding.parts().size()) {
    const auto found = encodings.find(names[i]);
    Interface::Port port{names[i], "", tensors[i].type(), found == encodings.end() ? Encoding{} : found->second, i};
    if (port.encoding.is_sequence) port.type.shape.erase(port.type.shape.begin());
    for (std::size_t axis = 0; axis < port.encoding.ragged.size(); ++axis)
      if (port.encoding.ragged[axis]) port.type.shape[axis] = Dim::symbol("?");
    ports.push_back(std::move(port));
  }
  return ports;
}

bool holds_for_all(const Interface& interface, bool (Encoding::*test)() const) {
  const auto passes = [&](const Interface::Port& port) { return (port.encoding.*test)(); };
  return std::ranges::all_of(interface.inputs, passes) && std::ranges::all_of(interface.outputs, passes);
}

}  // namespace

std::string Interface::Port::element_name() const {
  return encoding.element.empty() ? std::string(name_of(type.dtype)) : encoding.element;
}

std::string Interface::Port::type_text() const {
  return fmt::format("{}{}{}{}", encoding.is_optional ? "optional " : "", encoding.is_sequence ? "sequence of " : "",
                     element_name(), to_string(type.shape));
}

std::string Interface::Port::fixed_extents() const {
  Strings extents;
  for (const Dim& extent : type.shape) extents.push_back(std::to_string(extent.constant().value_or(-1)));
  return braced(extents);
}

Interface::Interface(const Graph& graph)
    : inputs(ports_of(graph.input_names, graph.main.arguments, graph.input_encodings)),
      outputs(ports_of(graph.output_names, graph.main.results, graph.output_encodings)),
      has_states(!graph.states.empty()),
      arguments(ports_of(graph.input_names, graph.main.arguments, {})),
      names({"Context",      "Shapes",     "context",       "context_",     "infer_into",  "lent",    "timer",
             "Index",        "Outputs",    "Run",           "Loader",       "Session",     "Weights", "Workspace",
             "block_worker", "block_band", "column_worker", "compute",      "file",        "infer",   "result",
             "run",          "scratch",    "session",       "weight_bytes", "weight_file", "weights", "weights_",
             "worker",       "workspace",  "workspace_"}) {
  std::map<std::string, std::string> identifiers;
  for (Port& input : inputs) {
    arguments[input.first_tensor].identifier = input.identifier = names.claim(input.name);
    if (!input.encoding.is_tensor()) continue;
    for (const Dim& extent : input.type.shape) {
      if (!extent.is_symbol()) continue;
      const auto [entry, is_new] = identifiers.try_emplace(extent.atom()->name);
      if (is_new) input.introduces.push_back({extent, entry->second = names.claim(entry->first)});
      identifiers_[extent] = entry->second;
    }
  }
  for (Port& argument : arguments)
    if (argument.identifier.empty()) argument.identifier = names.claim(argument.name);
  Names members({"Outputs"});
  for (Port& output : outputs) {
    output.identifier = members.claim(output.name);
    if (const auto found = std::ranges::find(graph.labels, output.name, &Labels::output); found != graph.labels.end())
      output.labels = &*found;
  }
}

bool Interface::has_only_tensors() const { return holds_for_all(*this, &Encoding::is_tensor); }

bool Interface::is_direct() const { return holds_for_all(*this, &Encoding::is_direct); }

std::vector<Interface::Dimension> Interface::dimensions() const {
  std::vector<Dimension> all;
  for (const Port& input : inputs) all.insert(all.end(), input.introduces.begin(), input.introduces.end());
  return all;
}

std::string Interface::identifier_of(const Dim& extent) const {
  if (const auto found = identifiers_.find(extent); found != identifiers_.end()) return found->second;
  return extent.is_constant() ? to_string(extent) : "";
}

bool Interface::depends_on_data(const Dim& extent) const {
  const Dims symbols = extent.symbols();
  return std::any_of(symbols.begin(), symbols.end(), [&](const Dim& symbol) { return identifier_of(symbol).empty(); });
}

}  // namespace sofie
