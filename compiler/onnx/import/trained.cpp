#include "compiler/onnx/import/trained.hpp"

#include <algorithm>

#include "compiler/ir/build.hpp"
#include "compiler/onnx/file/tensor_bytes.hpp"
#include "compiler/onnx/import/fingerprint.hpp"
#include "runtime_templates/weights/sofie_name.hpp"

namespace sofie::onnx {
namespace {

bool is_evenly_spaced(const Tensor& tensor) {
  const auto numbers = tensor.as<const std::uint64_t>();
  for (std::size_t i = 2; i < numbers.size(); ++i)
    if (numbers[i] - numbers[i - 1] != numbers[1] - numbers[0]) return false;
  return true;
}

op::Parameter parameter_of(std::string key, const TensorData& tensor) {
  const bool is_small_integer = tensor.values.dtype() == DType::i8 || tensor.values.dtype() == DType::u8;
  return {std::move(key), tensor.values, {}, is_small_integer && bits_of(tensor.type) <= 4};
}

}  // namespace

bool is_trained_constant(const TensorData& tensor) {
  const Tensor& values = tensor.values;
  return tensor.type != ElementType::string && values.size() > 1 &&
         !(values.dtype() == DType::i64 && is_evenly_spaced(values));
}

bool is_trained_initializer(const TensorData& tensor) {
  // A quantised layer with one output has an int32 bias of one element.
  const bool may_be_bias = tensor.values.dtype() == DType::i32 && tensor.values.shape() == Ints{1};
  return is_weight_in_format_1(tensor) || is_trained_constant(tensor) || may_be_bias;
}

bool TrainedNumbers::Entry::is_pinned() const {
  return std::ranges::any_of(copies, [](const sofie::Node* node) { return !node->is<op::Parameter>(); });
}

TrainedNumbers::TrainedNumbers(const Model& model, sofie::Graph& graph) : model_(model), graph_(graph) {
  for (const TensorData& tensor : model.graph.initializers) {
    spellings_.insert(sofie_runtime::sofie_name(tensor.name));
    if (is_trained_initializer(tensor)) initializers_.emplace(&tensor, Entry{parameter_of(tensor.name, tensor)});
  }
  for (const NodeData& node : model.graph.nodes) name_subgraphs(node.attributes);
  for (const Function& function : model.functions) {
    name_subgraphs(function.defaults);
    for (const NodeData& node : function.body.nodes) name_subgraphs(node.attributes);
  }
}

/// Before any import, so that no key depends on the branches that fixed dimensions rule out.
void TrainedNumbers::name_subgraphs(const Attributes& attributes) {
  for (const auto& attribute : attributes) {
    const auto* subgraph = std::get_if<std::shared_ptr<const Graph>>(&attribute.second);
    if (!subgraph) continue;
    for (const TensorData& tensor : (*subgraph)->initializers)
      if (is_trained_initializer(tensor))
        initializers_.emplace(&tensor, Entry{parameter_of(claim_key(tensor.name), tensor)});
    for (const NodeData& node : (*subgraph)->nodes) name_subgraphs(node.attributes);
  }
}

/// It also differs from all other keys as a .dat file spells them.
std::string TrainedNumbers::claim_key(const std::string& wanted) {
  std::string key = wanted;
  for (int n = 2; !spellings_.insert(sofie_runtime::sofie_name(key)).second; ++n) key = fmt::format("{}_{}", wanted, n);
  return key;
}

Value TrainedNumbers::add_copy(Entry& entry) {
  const Tensor& values = entry.parameter.value;
  const Value copy =
      graph_.add(entry.parameter, {}, Type{values.dtype(), Shape(values.shape().begin(), values.shape().end())});
  entry.copies.push_back(&copy.node());
  return copy;
}

Value TrainedNumbers::initializer(const TensorData& tensor) {
  const auto found = initializers_.find(&tensor);
  return found == initializers_.end() ? constant(graph_, tensor.values) : add_copy(found->second);
}

Value TrainedNumbers::from_attributes(const NodeData& node, const AttributeView& attributes, const std::string& name,
                                      op::Parameter parameter) {
  // Keys count the nodes, since exporters name them differently from one export to the next.
  Use*& use = uses_by_node_[{&node, attributes}];
  if (!use) use = &uses_.emplace_back(Use{fmt::format("{}_{}", node.op_type, counts_[node.op_type]++)});
  // The same attributes give another tensor if a function is called with another type.
  const std::string variant = fmt::format("{} {}", name, name_of(parameter.value.dtype()));
  if (!use->entries.contains(variant)) {
    parameter.key = claim_key(name.empty() ? use->stem : use->stem + "." + name);
    use->entries.emplace(variant, Entry{std::move(parameter)});
  }
  return add_copy(use->entries.at(variant));
}

void TrainedNumbers::note_attributes(const NodeData& node, const AttributeView& attributes,
                                     const std::set<std::string>& replaced) {
  const auto use = replaced.empty() ? uses_by_node_.end() : uses_by_node_.find({&node, attributes});
  for (const auto& [name, attribute] : attributes) {
    if (use != uses_by_node_.end() && replaced.contains(name))
      use->second->replaced.push_back(attribute);
    else
      fixed_.insert(attribute);
  }
}

std::string TrainedNumbers::settle() {
  const auto settle_entry = [](const Entry& entry) {
    if (!entry.is_pinned()) return;
    for (sofie::Node* copy : entry.copies) copy->op = op::Constant{entry.parameter.value};
  };
  for (const auto& initializer : initializers_) settle_entry(initializer.second);

  std::set<const Attribute*> replaced;
  std::vector<DerivedTensor> derived;
  for (const Use& use : uses_) {
    const bool is_all_pinned = std::ranges::all_of(use.entries, [](const auto& e) { return e.second.is_pinned(); });
    (is_all_pinned ? fixed_ : replaced).insert(use.replaced.begin(), use.replaced.end());
    for (const auto& [name, entry] : use.entries) {
      settle_entry(entry);
      if (is_all_pinned) continue;
      using enum Coverage;
      derived.push_back({entry.parameter.key, entry.parameter.value,
                         entry.is_pinned() ? whole : (entry.parameter.table ? nothing : type_and_shape)});
    }
  }

  const auto of_initializer = [&](const TensorData& tensor) {
    const auto found = initializers_.find(&tensor);
    return found == initializers_.end() || found->second.is_pinned() ? Coverage::whole : Coverage::type_and_shape;
  };
  const auto of_attribute = [&](const Attribute& attribute) {
    if (fixed_.contains(&attribute)) return Coverage::whole;
    if (replaced.contains(&attribute)) return Coverage::nothing;
    // No operator has read it, as in a branch that is never taken.
    const auto* tensor = std::get_if<TensorData>(&attribute);
    return tensor && is_trained_constant(*tensor) ? Coverage::type_and_shape : Coverage::whole;
  };
  return fingerprint(model_, of_initializer, of_attribute, derived);
}

}  // namespace sofie::onnx
