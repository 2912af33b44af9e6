#include "emitters/generate.hpp"

#include "compiler/ir/error.hpp"
#include "compiler/ir/print.hpp"
#include "compiler/onnx/fingerprint.hpp"
#include "compiler/passes/optimise.hpp"
#include "emitters/header.hpp"
#include "emitters/safetensors.hpp"
#include "emitters/steps/plan.hpp"

namespace sofie {

namespace {

std::vector<Node*> parameters_of(const Graph& graph) {
  std::vector<Node*> nodes;
  for_each_node(graph.main, [&](Node& node) {
    if (node.is<op::Parameter>()) nodes.push_back(&node);
  });
  return nodes;
}

bool needs_weight_file(const std::vector<Node*>& parameters, WeightStorage storage) {
  std::size_t bytes = 0;
  for (const Node* node : parameters) bytes += node->as<op::Parameter>()->value.bytes().size();
  return storage == WeightStorage::safetensors || (storage == WeightStorage::automatic && bytes > embedding_limit);
}

}  // namespace

Generated generate(const onnx::Model& model, const Options& options) {
  if (options.reproducible && options.kernels == Kernels::blas)
    throw unsupported("results cannot be reproducible with BLAS, which sums in an order of its own");
  const std::unique_ptr<Graph> graph = onnx::import_model(model, options.import);
  if (graph->main.results.empty()) throw invalid("the graph has no outputs");

  Generated generated;
  std::string fingerprint;
  const std::vector<Node*> parameters = parameters_of(*graph);
  if (needs_weight_file(parameters, options.weights)) {
    std::set<std::string> names;
    std::vector<std::pair<std::string, Tensor>> tensors;
    for (const Node* node : parameters)
      if (const op::Parameter& parameter = *node->as<op::Parameter>(); names.insert(parameter.key).second)
        tensors.emplace_back(safetensors_key(parameter.key), parameter.value);
    fingerprint = onnx::fingerprint(model, names);
    generated.weight_file = safetensors_bytes(tensors, {{"sofie_gen_fingerprint", fingerprint}});
  } else {
    for (Node* node : parameters) node->op = op::Constant{Tensor(node->as<op::Parameter>()->value)};
  }

  const Target target{options.kernels == Kernels::tuned, options.kernels == Kernels::reference, options.reproducible,
                      options.threads};
  generated.declined = optimise(*graph, target);
  generated.ir = to_string(*graph);
  const Program program = plan(*graph, target);
  Unit unit(*graph, program, options, fingerprint);
  generated.header = write_header(unit);
  return generated;
}

}  // namespace sofie
