#include "compiler/eval/evaluate.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "compiler/eval/operators.hpp"
#include "compiler/ir/error.hpp"

namespace sofie {
namespace eval {
namespace {

/// Walks blocks, and keeps the values of tensors and symbols. The arithmetic is in operators.hpp.
class Interpreter {
 public:
  Tensors run_model(const Graph& graph, const Tensors& inputs) {
    if (inputs.size() != graph.main.arguments.size())
      throw invalid("the model takes {} inputs, but got {}", graph.main.arguments.size(), inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i)
      accept_input(graph.main.arguments[i].type(), inputs[i], i < graph.input_names.size() ? graph.input_names[i] : "");
    return run_block(graph.main, inputs);
  }

  Tensors run_node(const Node& node, const Tensors& inputs) {
    try {
      const Call call{node, inputs, symbols_};
      return std::visit([&](const auto& op) { return Tensors{run(op, call)}; }, node.op);
    } catch (const Error& error) {
      throw node.blocks.empty() && !node.origins.empty() ? error.within(place_of(node)) : error;
    }
  }

 private:
  void accept_input(const Type& type, const Tensor& input, const std::string& name) {
    const bool is_alike = input.dtype() == type.dtype && input.shape().size() == type.shape.size();
    for (std::size_t axis = 0; is_alike && axis < type.shape.size(); ++axis) {
      const Dim& extent = type.shape[axis];
      if (extent.is_symbol() && !symbols_.is_bound(extent)) symbols_.bind(extent, input.shape()[axis]);
    }
    if (!is_alike || symbols_(type.shape) != input.shape())
      throw invalid("input '{}' is {}[{}], but the model needs {}", name, name_of(input.dtype()),
                    fmt::join(input.shape(), ","), to_string(type));
  }

  Tensors run_block(const Block& block, const Tensors& arguments) {
    for (std::size_t i = 0; i < arguments.size(); ++i) values_.insert_or_assign(block.arguments[i], arguments[i]);
    for (Node* node : block.nodes) {
      const Tensors results = run_node(*node, look_up(node->inputs));
      for (int i = 0; i < std::ssize(results); ++i) {
        const Type& type = node->types[i];
        if (results[i].dtype() != type.dtype || results[i].shape() != symbols_(type.shape))
          throw internal_error("{} gave {}, but has the type {}", name_of(node->op), to_string(results[i]),
                               to_string(type));
        values_.insert_or_assign(node->result(i), results[i]);
      }
    }
    return look_up(block.results);
  }

  Tensors look_up(const Values& values) const {
    Tensors tensors;
    for (const Value& value : values) tensors.push_back(values_.at(value));
    return tensors;
  }

  /// Gives the symbols that a node defines the extents of its first results.
  void bind_extents(const Node& node, const Tensors& results) {
    for (std::size_t i = 0; i < results.size(); ++i) {
      const Shape& shape = node.types[i].shape;
      for (std::size_t axis = 0; axis < shape.size(); ++axis)
        if (std::ranges::count(node.defines, shape[axis]) > 0) symbols_.bind(shape[axis], results[i].shape()[axis]);
    }
  }

  template <class O>
  static Tensors run(const O& op, const Call& call) {
    return {compute(op, call)};
  }

  static Tensor run(const op::Argument&, const Call&) { throw internal_error("an argument cannot be computed"); }
  static Tensor run(const op::Constant& op, const Call&) { return op.value; }
  static Tensor run(const op::Parameter& op, const Call&) { return op.value; }
  static Tensor run(const op::Reshape&, const Call& call) { return call.inputs[0].reshaped(call.result_shape()); }

  static Tensor run(const op::DimValues& op, const Call& call) {
    return Tensor::from_ints(call.node.types[0].dtype, call.result_shape(), call.value_of(op.values));
  }

  static Tensor run(const op::Iota&, const Call& call) {
    Tensor result = call.new_result();
    std::iota(result.as<Index>().begin(), result.as<Index>().end(), Index{0});
    return result;
  }

  Tensor run(const op::RandomKey&, const Call& call) {
    Tensor result = call.new_result();
    result.as<std::uint64_t>()[0] = ++keys_drawn_;
    return result;
  }

  static Tensors run(const op::Kernel& op, const Call& call) {
    Tensors tensors = call.inputs;
    for (int i = 0; i < std::ssize(call.node.types); ++i) tensors.push_back(call.new_result(i));
    op.function.run(call.value_of(op.items), tensors, call.value_of(op.arguments));
    return {tensors.begin() + std::ssize(call.inputs), tensors.end()};
  }

  Tensors run(const op::ReadDims&, const Call& call) {
    for (Index i = 0; i < std::ssize(call.node.defines); ++i)
      symbols_.bind(call.node.defines[i], call.inputs[0].int_at(i));
    return {};
  }

  static Tensors run(const op::Require& op, const Call& call) {
    if (call.value_of(op.condition) != 0) return {};
    std::string message = op.message;
    for (const Index fact : call.value_of(op.facts))
      if (const std::size_t gap = message.find("{}"); gap != std::string::npos)
        message.replace(gap, 2, std::to_string(fact));
    throw invalid("{}", message);
  }

  Tensors run(const op::If&, const Call& call) {
    Tensors results = run_block(call.node.blocks[call.inputs[0].int_at(0) != 0 ? 0 : 1], {});
    bind_extents(call.node, results);
    return results;
  }

  Tensors run(const op::Loop& op, const Call& call) {
    const Index trips = symbols_(op.trips), carried_count = std::ssize(call.inputs);
    Tensors carried = call.inputs, stacked;
    bind_extents(call.node, carried);
    for (auto i = static_cast<int>(carried_count); i < std::ssize(call.node.types); ++i)
      stacked.push_back(call.new_result(i));

    for (Index trip = 0; trip < trips && (!op.conditional || carried[0].int_at(0) != 0); ++trip) {
      symbols_.bind(op.iteration, trip);
      const Tensors results = run_block(call.node.blocks[0], carried);
      carried.assign(results.begin(), results.begin() + carried_count);
      bind_extents(call.node, carried);
      for (std::size_t i = 0; i < stacked.size(); ++i) {
        const Tensor& part = results[carried_count + i];
        if (part.size() * trips != stacked[i].size()) throw internal_error("a loop stacks slices of different sizes");
        copy_elements(part, 0, stacked[i], trip * part.size(), part.size());
      }
    }
    carried.insert(carried.end(), stacked.begin(), stacked.end());
    return carried;
  }

  std::map<Value, Tensor> values_;
  Symbols symbols_;
  std::uint64_t keys_drawn_ = 0;
};

}  // namespace
}  // namespace eval

std::vector<Tensor> evaluate(const Graph& graph, const std::vector<Tensor>& inputs) {
  return eval::Interpreter().run_model(graph, inputs);
}

std::vector<Tensor> evaluate(const Node& node, const std::vector<Tensor>& inputs) {
  return eval::Interpreter().run_node(node, inputs);
}

}  // namespace sofie
