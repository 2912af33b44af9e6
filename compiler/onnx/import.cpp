#include "compiler/onnx/import.hpp"

#include "compiler/ir/build.hpp"
#include "compiler/ir/error.hpp"
#include "compiler/onnx/scope.hpp"
#include "compiler/onnx/signature.hpp"
#include "compiler/onnx/survey.hpp"

namespace sofie::onnx {
namespace {

void add_output(sofie::Graph& graph, const ValueInfo& output, const Item& item) {
  using Kind = DeclaredType::Kind;
  const std::string what = fmt::format("output '{}'", output.name);
  if (item.labels) {
    graph.labels.push_back(*item.labels);
    graph.labels.back().output = output.name;
  } else {
    check_passable(output.type, what);
  }
  const Kind kind = item.is_nothing() || item.present ? Kind::optional
                    : item.is_sequence()              ? Kind::sequence
                                                      : Kind::tensor;
  check_passable({kind, item.type, std::nullopt}, what);
  graph.output_names.push_back(output.name);
  graph.main.results.push_back(std::get<Value>(item.content));
}

std::unique_ptr<sofie::Graph> import_graph(const Model& model, const ImportOptions& options,
                                           const NextSymbol& next_symbol) {
  auto graph = std::make_unique<sofie::Graph>();
  graph->metadata = model.metadata;
  ModelImport import{model, *graph, options.custom_operators};
  Scope scope(import);
  for (const Input& input : inputs_of(model.graph, options, next_symbol)) {
    graph->input_names.push_back(input.name);
    scope.define(input.name, tensor_item(graph->add_argument(graph->main, input.type)));
  }
  for (const TensorData& initializer : model.graph.initializers)
    scope.define(initializer.name, {initializer.type, import.trained.initializer(initializer)});

  const Items outputs = scope.import_nodes(model.graph);
  for (std::size_t i = 0; i < outputs.size(); ++i) add_output(*graph, model.graph.outputs[i], outputs[i]);
  graph->fingerprint = import.trained.settle();
  return graph;
}

}  // namespace

std::unique_ptr<sofie::Graph> import_model(const Model& model, const ImportOptions& options) {
  check_operators(model, options.custom_operators);
  if (model.graph.outputs.empty()) throw invalid("the graph has no outputs");
  return with_tied_namesakes([&](const NextSymbol& next_symbol) { return import_graph(model, options, next_symbol); });
}

}  // namespace sofie::onnx
