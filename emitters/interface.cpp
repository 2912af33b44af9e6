#include "emitters/interface.hpp"

#include <algorithm>

namespace sofie {

Interface::Interface(const Graph& graph)
    : names({"Context", "Shapes",   "context", "context_",  "infer_into", "lent",      "timer",        "Index",
             "Outputs", "Run",      "Loader",  "Session",   "Weights",    "Workspace", "block_worker", "compute",
             "file",    "infer",    "result",  "run",       "scratch",    "session",   "weight_bytes", "weight_file",
             "weights", "weights_", "worker",  "workspace", "workspace_"}) {
  std::map<std::string, std::string> identifiers;
  for (std::size_t i = 0; i < graph.input_names.size(); ++i) {
    Port input{graph.input_names[i], names.claim(graph.input_names[i]), graph.main.arguments[i].type()};
    for (const Dim& extent : input.type.shape) {
      if (!extent.is_symbol()) continue;
      const auto [entry, is_new] = identifiers.try_emplace(extent.atom()->name);
      if (is_new) input.introduces.push_back({extent, entry->second = names.claim(entry->first)});
      identifiers_[extent] = entry->second;
    }
    inputs.push_back(std::move(input));
  }
  Names members({"Outputs"});
  for (std::size_t i = 0; i < graph.output_names.size(); ++i)
    outputs.push_back({graph.output_names[i], members.claim(graph.output_names[i]), graph.main.results[i].type()});
}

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
