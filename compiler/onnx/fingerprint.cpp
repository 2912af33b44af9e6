#include "compiler/onnx/fingerprint.hpp"

#include <bit>

#include "compiler/ir/hash.hpp"

namespace sofie::onnx {

namespace {

class Fingerprint {
 public:
  explicit Fingerprint(const std::set<std::string>& parameters) : parameters_(parameters) {}

  void add(const Model& model) {
    add(model.graph);
    for (const Function& function : model.functions) {
      add(function.name);
      add(function.defaults);
      add(function.body);
    }
  }

  std::string hex() const { return hash_.hex(); }

 private:
  void add(const Graph& graph) {
    for (const ValueInfo& input : graph.inputs) add_value(input.name);
    for (const TensorData& tensor : graph.initializers) {
      add_value(tensor.name);
      add(tensor);
    }
    for (const NodeData& node : graph.nodes) {
      hash_.add(node.domain).add(node.op_type);
      for (const std::string& name : node.inputs) add_value(name);
      add(node.attributes);
      for (const std::string& name : node.outputs) add_value(name);
    }
    for (const ValueInfo& output : graph.outputs) add_value(output.name);
  }

  void add(const Attributes& attributes) {
    for (const auto& [name, value] : attributes) {
      add(name);
      std::visit([this](const auto& alternative) { add(alternative); }, value);
    }
  }

  void add(const TensorData& tensor) {
    hash_.add(static_cast<std::uint64_t>(tensor.type));
    add(tensor.values.shape());
    add(tensor.strings);
    if (parameters_.contains(tensor.name)) return;
    hash_.add({reinterpret_cast<const char*>(tensor.values.bytes().data()), tensor.values.bytes().size()});
  }

  template <class T>
  void add(const std::vector<T>& items) {
    hash_.add(items.size());
    for (const T& item : items) add(item);
  }

  void add(std::int64_t number) { hash_.add(static_cast<std::uint64_t>(number)); }
  void add(float number) { hash_.add(std::bit_cast<std::uint32_t>(number)); }
  void add(const std::string& text) { hash_.add(text); }
  void add(const std::shared_ptr<const Graph>& graph) { add(*graph); }
  void add(const DeclaredType& type) { hash_.add(static_cast<std::uint64_t>(type.element)); }
  void add(const AttributeReference& reference) { add(reference.name); }
  void add_value(const std::string& name) { hash_.add(numbers_.try_emplace(name, numbers_.size()).first->second); }

  const std::set<std::string>& parameters_;
  std::map<std::string, std::size_t> numbers_{{"", 0}};
  Hash hash_;
};

}  // namespace

std::string fingerprint(const Model& model, const std::set<std::string>& parameters) {
  Fingerprint result(parameters);
  result.add(model);
  return result.hex();
}

}  // namespace sofie::onnx
