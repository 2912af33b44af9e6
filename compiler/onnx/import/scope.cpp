#include "compiler/onnx/import/scope.hpp"

#include "compiler/ir/build.hpp"
#include "compiler/ir/error.hpp"
#include "compiler/onnx/import/forks.hpp"
#include "compiler/onnx/import/strings.hpp"

namespace sofie::onnx {
namespace {

/// Far above any rank or list of sizes, and low enough that a tensor of data passed by mistake is refused at once.
constexpr std::int64_t most_dims = 1 << 16;

}  // namespace

Scope::Scope(ModelImport& import) : import_(&import), block_(import.graph.cursor), opsets_(&import.model.opsets) {}

Scope Scope::nested() const {
  Scope scope(*import_);
  scope.parent_ = this;
  scope.opsets_ = opsets_;
  scope.call_attributes_ = call_attributes_;
  return scope;
}

std::optional<std::int64_t> Scope::find_opset(const std::string& domain) const {
  for (const Opsets* opsets : {opsets_, &import_->model.opsets})
    if (const auto found = opsets->find(domain); found != opsets->end()) return found->second;
  return std::nullopt;
}

AttributeView Scope::attributes_of(const NodeData& node) const {
  AttributeView view;
  for (const auto& [name, attribute] : node.attributes) {
    const auto* reference = std::get_if<AttributeReference>(&attribute);
    if (!reference)
      view[name] = &attribute;
    else if (!call_attributes_)
      throw invalid("the attribute '{}' refers to a caller's, but the node is not in a function", name);
    else if (call_attributes_->contains(reference->name))
      view[name] = call_attributes_->at(reference->name);
  }
  return view;
}

void Scope::define(const std::string& name, Item item) {
  if (!name.empty()) items_.insert_or_assign(name, std::move(item));
}

void Scope::define_initializers(const Graph& graph) {
  for (const TensorData& tensor : graph.initializers)
    define(tensor.name, tensor.type == ElementType::string ? constant_strings(import_->graph, tensor).item()
                                                           : Item{tensor.type, import_->trained.initializer(tensor)});
}

const Item& Scope::find(const std::string& name) const {
  for (const Scope* scope = this; scope; scope = scope->sees_parent_ ? scope->parent_ : nullptr)
    if (const auto found = scope->items_.find(name); found != scope->items_.end()) return found->second;
  throw invalid("no input, initializer or node defines '{}'", name);
}

Dims Scope::dims(Value value) {
  if (is_float(value.dtype())) throw invalid("expected integers, not {}", to_string(value.type()));
  const auto size = value.size().constant();
  if (!size)
    throw unsupported("the length of a shape or a list of axes or sizes must be constant, but it is {}", value.size())
        .hint("fix it with --dim or --shape");
  if (*size > most_dims) throw unsupported("a shape or a list of axes or sizes has {} entries", *size);
  if (*size == 0) return {};

  if (auto dims = import_->known.dims(value)) return *std::move(dims);
  if (const auto tensor = import_->known.tensor(value)) {
    const Ints numbers = tensor->ints();
    return {numbers.begin(), numbers.end()};
  }
  // Exporters join shapes from pieces, of which most are known even if one depends on data.
  const auto* concat = made_by<op::Concat>(value);
  if (made_by<op::Reshape>(value) && value.node().inputs[0].size().is_constant()) return dims(value.node().inputs[0]);
  if (concat && concat->axis == 0) {
    Dims joined;
    for (const Value piece : value.node().inputs)
      for (const Dim& dim : dims(piece)) joined.push_back(dim);
    return joined;
  }

  for (const Scope* scope = this; scope; scope = scope->parent_)
    if (const auto found = scope->read_.find(value); found != scope->read_.end()) return found->second;
  Dims read = value.dtype() == DType::boolean ? read_dims(cast(value, DType::i64), {0, 1}) : read_dims(value);
  // Symbols that are defined in a block of the operator's own making are of no use after it.
  if (import_->graph.cursor == block_) read_[value] = read;
  return read;
}

void Scope::bind(const Graph& graph, const Items& arguments) {
  define_initializers(graph);
  if (arguments.size() > graph.inputs.size())
    throw invalid("'{}' has {} inputs, but is given {}", graph.name, graph.inputs.size(), arguments.size());
  for (std::size_t i = 0; i < graph.inputs.size(); ++i) {
    if (i < arguments.size())
      define(graph.inputs[i].name, arguments[i]);
    else if (!items_.contains(graph.inputs[i].name))
      throw invalid("'{}' has {} inputs, but is given {}", graph.name, graph.inputs.size(), arguments.size());
  }
}

Items Scope::import_graph(const Graph& graph, const Items& arguments) {
  bind(graph, arguments);
  return Forks(*this, graph).outputs(false);
}

Cases Scope::import_cases(const Graph& graph, const Items& arguments) {
  bind(graph, arguments);
  return Forks(*this, graph).output_cases();
}

Items Scope::import_nodes(const Graph& graph) { return Forks(*this, graph).outputs(true); }

Cases Scope::call(const Function& function, Items arguments, const AttributeView& attributes) const {
  AttributeView with_defaults = attributes;
  for (const auto& [name, attribute] : function.defaults) with_defaults.emplace(name, &attribute);
  if (arguments.size() < function.body.inputs.size()) arguments.resize(function.body.inputs.size());

  Scope scope = nested();
  scope.sees_parent_ = false;
  scope.opsets_ = &function.opsets;
  scope.call_attributes_ = &with_defaults;
  return scope.import_cases(function.body, arguments);
}

const Function* find_function(const Model& model, const NodeData& node) {
  for (const Function& function : model.functions)
    if (function.name == node.op_type && function.domain == node.domain && function.overload == node.overload)
      return &function;
  return nullptr;
}

}  // namespace sofie::onnx
