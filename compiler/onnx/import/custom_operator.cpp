#include "compiler/onnx/import/custom_operator.hpp"

#include <algorithm>

#include "compiler/ir/portable_kernel.hpp"
#include "compiler/onnx/import/context.hpp"

namespace sofie::onnx {
namespace {

using Operand = CustomOperator::Operand;

bool is_for(const CustomOperator& op, const NodeData& node) { return op.name == operator_name(node); }

bool fits(const CustomOperator& op, const Values& inputs) {
  const auto attributes = std::ranges::find_if(op.arguments, [](const Operand& x) { return !x.attribute.empty(); });
  return std::equal(op.arguments.begin(), attributes, inputs.begin(), inputs.end(), [](const Operand& x, Value value) {
    const auto leading = value.rank() - std::ssize(x.extents);
    return x.dtype == value.dtype() && (x.has_leading ? leading >= 0 : leading == 0);
  });
}

Value attribute_value(Node& node, const Operand& operand) {
  const std::string& name = operand.attribute;
  const bool is_list = !operand.extents.empty();
  const auto shape = [&](const auto& values) { return is_list ? Ints{std::ssize(values)} : Ints{}; };
  if (operand.dtype == DType::i64) {
    const Ints values = is_list ? node.attr<Ints>(name) : Ints{node.attr<std::int64_t>(name)};
    return constant(node.graph(), Tensor::from_ints(DType::i64, shape(values), values));
  }
  const auto floats = is_list ? node.attr<std::vector<float>>(name) : std::vector{node.attr<float>(name)};
  const std::vector<double> values(floats.begin(), floats.end());
  return constant(node.graph(), Tensor::from_doubles(DType::f32, shape(values), values));
}

/// What a declaration's symbols stand for at one node.
class Bindings {
 public:
  /// The value, once it is known to have the operand's shape.
  Value bind(const Operand& operand, Value value, const std::string& what) {
    const auto first = value.shape().end() - std::ssize(operand.extents);
    if (operand.has_leading && !leading_) leading_.emplace(value.shape().begin(), first);
    if (operand.has_leading && std::ssize(*leading_) != first - value.shape().begin())
      throw invalid("{} has the shape {}, but '...' stands for {}", what, to_string(value.shape()),
                    to_string(*leading_));
    for (int i = 0; i < std::ssize(operand.extents); ++i)
      if (operand.extents[i].is_symbol()) values_.emplace(operand.extents[i], first[i]);
    return with_shape(value, shape_of(operand), what);
  }

  Shape shape_of(const Operand& operand) const {
    Shape shape = operand.has_leading ? *leading_ : Shape{};
    for (const Dim& extent : operand.extents)
      shape.push_back(extent.substitute([&](const Dim& symbol) { return value_of(symbol); }));
    return shape;
  }

  Dim value_of(const Dim& symbol) const {
    return symbol.atom()->name == "..." ? product(*leading_) : values_.at(symbol);
  }

 private:
  std::optional<Shape> leading_;
  std::map<Dim, Dim> values_;
};

Values import_call(const CustomOperator& op, Node& node) {
  Bindings bindings;
  Values inputs;
  for (int i = 0; i < std::ssize(op.arguments); ++i) {
    const Operand& operand = op.arguments[i];
    const Value value = operand.attribute.empty()
                            ? bindings.bind(operand, node.input(i), fmt::format("input '{}'", node.input_name(i)))
                            : bindings.bind(operand, attribute_value(node, operand), "attribute " + operand.attribute);
    // Only what is declared as a scalar may arrive as one, for those are passed by value.
    inputs.push_back(operand.has_leading ? flatten(value) : value);
  }
  std::vector<Type> results;
  for (const Operand& operand : op.results) {
    results.push_back({operand.dtype, bindings.shape_of(operand)});
    for (const Dim& extent : results.back().shape)
      require(node.graph(), less_equal(0, extent), "an output would have the extent {}", {extent});
  }
  Dims sizes;
  for (const Dim& symbol : op.symbols) sizes.push_back(bindings.value_of(symbol));

  const auto cannot_run = [name = op.function](auto&&...) {
    throw unsupported("the evaluator cannot call your function {}", name);
  };
  return call(node.graph(), {op.function, "", cannot_run}, 1, inputs, results, sizes);
}

}  // namespace

std::string operator_name(const NodeData& node) {
  return node.domain.empty() ? node.op_type : node.domain + "." + node.op_type;
}

bool is_custom(const std::vector<CustomOperator>& operators, const NodeData& node) {
  return std::ranges::any_of(operators, [&](const CustomOperator& op) { return is_for(op, node); });
}

Values import_custom(const std::vector<CustomOperator>& operators, Node& node) {
  const Values inputs = node.inputs();
  for (const CustomOperator& op : operators)
    if (is_for(op, node.context().data()) && fits(op, inputs)) return import_call(op, node);
  std::string types;
  for (const Value input : inputs) types += (types.empty() ? "" : ", ") + to_string(input.type());
  throw unsupported("no --custom-op for this operator takes the inputs ({})", types)
      .hint("give --custom-op once for each combination of types and ranks");
}

}  // namespace sofie::onnx
