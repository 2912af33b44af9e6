#include "compiler/onnx/import/fingerprint.hpp"

#include <bit>

#include "compiler/ir/hash.hpp"
#include "compiler/ir/overloaded.hpp"

namespace sofie::onnx {

namespace {

class Fingerprint {
 public:
  Fingerprint(std::function<Coverage(const TensorData&)> of_initializer,
              std::function<Coverage(const Attribute&)> of_attribute)
      : of_initializer_(std::move(of_initializer)), of_attribute_(std::move(of_attribute)) {}

  void add(const Model& model) {
    add(model.graph);
    for (const Function& function : model.functions) {
      add(function.name);
      add(function.defaults);
      add(function.body);
    }
  }

  void add(const DerivedTensor& tensor) {
    hash_.add(tensor.key);
    if (tensor.coverage != Coverage::nothing)
      add({"", element_type(tensor.values.dtype()), tensor.values, {}}, tensor.coverage);
  }

  std::string hex() const { return hash_.hex(); }

 private:
  void add(const Graph& graph) {
    for (const ValueInfo& input : graph.inputs) add_value(input.name);
    for (const TensorData& tensor : graph.initializers) {
      add_value(tensor.name);
      add(tensor, of_initializer_(tensor));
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
      const Coverage coverage = of_attribute_(value);
      if (coverage == Coverage::nothing) continue;
      add(name);
      std::visit(Overloaded{[&](const TensorData& tensor) { add(tensor, coverage); },
                            [this](const auto& other) { add(other); }},
                 value);
    }
  }

  void add(const TensorData& tensor, Coverage coverage) {
    hash_.add(static_cast<std::uint64_t>(tensor.type));
    add(tensor.values.shape());
    add(tensor.strings);
    if (coverage != Coverage::whole) return;
    hash_.add({reinterpret_cast<const char*>(tensor.values.bytes().data()), tensor.values.bytes().size()});
  }

  template <class T>
  void add(const std::vector<T>& items) {
    hash_.add(items.size());
    for (const T& item : items) add(item);
  }

  void add(std::int64_t number) { hash_.add(static_cast<std::uint64_t>(number)); }
  void add(float number) { hash_.add(std::bit_cast<std::uint32_t>(number)); }
  void add(double number) { hash_.add(std::bit_cast<std::uint64_t>(number)); }
  void add(const std::string& text) { hash_.add(text); }
  void add(const std::shared_ptr<const Graph>& graph) { add(*graph); }
  void add(const DeclaredType& type) { hash_.add(static_cast<std::uint64_t>(type.element)); }
  void add(const AttributeReference& reference) { add(reference.name); }
  void add(const std::shared_ptr<const Forest>& /*trained*/) {}
  void add_value(const std::string& name) { hash_.add(numbers_.try_emplace(name, numbers_.size()).first->second); }

  std::function<Coverage(const TensorData&)> of_initializer_;
  std::function<Coverage(const Attribute&)> of_attribute_;
  std::map<std::string, std::size_t> numbers_{{"", 0}};
  Hash hash_;
};

}  // namespace

std::string fingerprint(const Model& model, const std::function<Coverage(const TensorData&)>& of_initializer,
                        const std::function<Coverage(const Attribute&)>& of_attribute,
                        const std::vector<DerivedTensor>& derived) {
  Fingerprint result(of_initializer, of_attribute);
  result.add(model);
  for (const DerivedTensor& tensor : derived) result.add(tensor);
  return result.hex();
}

bool is_weight_in_format_1(const TensorData& initializer) {
  const DType type = initializer.values.dtype();
  return initializer.type != ElementType::string && (is_float(type) || type == DType::i8 || type == DType::u8);
}

std::string fingerprint_in_format_1(const Model& model, const std::set<std::string>& weights) {
  const auto of_tensor = [&](const TensorData& tensor) {
    return weights.contains(tensor.name) ? Coverage::type_and_shape : Coverage::whole;
  };
  const auto of_attribute = [&](const Attribute& attribute) {
    const auto* tensor = std::get_if<TensorData>(&attribute);
    return tensor ? of_tensor(*tensor) : Coverage::whole;
  };
  return fingerprint(model, of_tensor, of_attribute, {});
}

}  // namespace sofie::onnx
