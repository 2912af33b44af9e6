#include "emitters/generate.hpp"

#include <deque>
#include <limits>

#include "compiler/ir/error.hpp"
#include "compiler/ir/print.hpp"
#include "compiler/passes/optimise.hpp"
#include "emitters/c_interface.hpp"
#include "emitters/dat.hpp"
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
  return storage == WeightStorage::automatic ? bytes > embedding_limit : storage != WeightStorage::embed;
}

/// Makes constants, which passes may read and fold, of the parameters with up to this many elements.
void embed_parameters(const Graph& graph, std::int64_t most_elements = std::numeric_limits<std::int64_t>::max()) {
  for (Node* node : parameters_of(graph))
    if (const Tensor value = node->as<op::Parameter>()->value; value.size() <= most_elements)
      node->op = op::Constant{value};
}

/// The model, or one of its derivatives, ready to be written.
struct Function {
  std::unique_ptr<Graph> graph;
  Program program{};

  /// Returns why rewrites declined.
  std::vector<std::string> compile(const Options& options, bool embeds, std::optional<Derivative> derivative = {}) {
    const Target target{.tuned_products = options.kernels == Kernels::tuned,
                        .plain_loops = options.kernels == Kernels::reference,
                        .reproducible = options.reproducible,
                        .threads = options.threads,
                        .gpu = options.device == Device::cuda,
                        .as_written = options.as_written};
    // Folding a large weight would put a second, transposed or scaled copy of it into a header with derivatives.
    constexpr std::int64_t small = 64;
    if (embeds) options.derivatives ? embed_parameters(*graph, small) : embed_parameters(*graph);
    if (derivative) differentiate(*graph, *derivative, target);
    std::vector<std::string> declined = optimise(*graph, target);
    if (embeds) embed_parameters(*graph);
    program = plan(*graph, target);
    declined.insert(declined.end(), program.declined.begin(), program.declined.end());
    return declined;
  }
};

}  // namespace

Generated generate(const onnx::Model& model, const Options& options) {
  if (options.reproducible && options.kernels == Kernels::blas)
    throw unsupported("results cannot be reproducible with BLAS, which sums in an order of its own");
  if (options.device == Device::cuda && !options.import.custom_operators.empty())
    throw unsupported("custom operators run on the CPU, so they cannot be used with --target cuda");
  Function run{onnx::import_model(model, options.import)};
  const Graph* const graph = run.graph.get();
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
    fingerprint = graph->fingerprint;
    generated.weight_file_name = options.weight_file_name();
    generated.weight_file = options.weights == WeightStorage::dat
                                ? dat_text(tensors)
                                : safetensors_bytes(tensors, {{"sofie_gen_fingerprint", fingerprint}});
  }

  generated.declined = run.compile(options, fingerprint.empty());
  generated.ir = to_string(*graph);
  Unit unit(*graph, run.program, options, fingerprint);
  std::deque<Function> derivatives;
  for (const Derivative derivative : all_derivatives) {
    if (!options.derivatives) break;
    Function& function = derivatives.emplace_back(Function{onnx::import_model(model, options.import)});
    function.compile(options, fingerprint.empty(), derivative);
    share_memory(run.program, function.program);
    unit.derivatives[derivative] = std::make_unique<Unit>(*function.graph, function.program, unit);
    generated.ir += fmt::format("\n{}:\n{}", name_of(derivative), to_string(*function.graph));
  }
  Code code = write_code(unit);
  generated.header = std::move(code.header);
  if (options.c_interface) generated.companions = write_c_interface(unit.interface, graph->metadata, options);
  if (code.source) generated.companions.push_back(std::move(*code.source));
  generated.program = std::make_shared<const Program>(std::move(run.program));
  generated.graph = std::move(run.graph);
  return generated;
}

}  // namespace sofie
