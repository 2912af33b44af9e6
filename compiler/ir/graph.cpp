#include "compiler/ir/graph.hpp"

#include <algorithm>
#include <utility>

#include "compiler/ir/error.hpp"
#include "compiler/ir/limits.hpp"
#include "compiler/ir/overloaded.hpp"

namespace sofie {

namespace {

bool all_constant(const Dims& dims) {
  return std::all_of(dims.begin(), dims.end(), [](const Dim& dim) { return dim.is_constant(); });
}

void check_shape(const Shape& shape) {
  if (shape.size() > limits::rank)
    throw unsupported("a tensor would have {} axes, and the most is {}", shape.size(), limits::rank);
  double fixed_part = 1;
  for (const Dim& extent : shape) {
    fixed_part *= static_cast<double>(std::max<std::int64_t>(extent.constant().value_or(1), 1));
    if (extent.bounds().high < 0 || fixed_part > 0x1p62)
      throw invalid("a tensor would have the shape {}", to_string(shape));
  }
}

}  // namespace

Stage stage_of(const Node& node) {
  const bool must_run = node.is<op::Argument>() || node.is<op::RandomKey>() || node.is<op::ReadDims>() ||
                        node.is<op::Require>() || node.is<op::If>() || node.is<op::Loop>();
  if (must_run || !all_constant(dims_of(node.op))) return Stage::run;
  for (const Type& type : node.types)
    if (!all_constant(type.shape)) return Stage::run;
  Stage stage = node.is<op::Parameter>() ? Stage::weights_loaded : Stage::generation;
  for (const Value input : node.inputs) stage = std::max(stage, input.node().stage);
  return stage;
}

std::string to_string(const Type& type) { return std::string(name_of(type.dtype)) + to_string(type.shape); }

Graph& Value::graph() const { return *node_->graph; }

const Type& Value::type() const {
  if (!node_) throw internal_error("an empty Value was used");
  return node_->types[index_];
}

int Value::uses() const { return node_->uses[index_]; }

int Value::axis(std::int64_t axis) const {
  if (axis < -rank() || axis >= rank()) throw invalid("there is no axis {} in a tensor {}", axis, to_string(type()));
  return static_cast<int>(axis < 0 ? axis + rank() : axis);
}

std::strong_ordering operator<=>(const Value& a, const Value& b) {
  return std::pair(a ? a.node_->id : -1, a.index_) <=> std::pair(b ? b.node_->id : -1, b.index_);
}

std::string_view name_of(const Op& op) {
  return std::visit([](const auto& alternative) { return alternative.name; }, op);
}

const op::Finish* finish_of(const Op& op) {
  return std::visit(
      [](const auto& alternative) -> const op::Finish* {
        if constexpr (requires { alternative.finish; }) return &alternative.finish;
        return nullptr;
      },
      op);
}

const Window* window_of(const Op& op) {
  return std::visit(
      [](const auto& alternative) -> const Window* {
        if constexpr (requires { alternative.window; }) return &alternative.window;
        return nullptr;
      },
      op);
}

Dims dims_of(const Op& op) {
  Dims dims;
  for_each_dim(op, [&](const Dim& dim) { dims.push_back(dim); });
  return dims;
}

Values Node::results() {
  Values values;
  for (int i = 0; i < std::ssize(types); ++i) values.push_back(result(i));
  return values;
}

Node& Graph::create(Op op, Values inputs, std::vector<Type> types) {
  if (node_count() >= limits::operations)
    throw unsupported("the model takes more than {} operations to compile", limits::operations);
  for (const Type& type : types) check_shape(type.shape);
  std::vector<int> uses(types.size());
  nodes_.push_back(
      {this, node_count(), std::move(op), std::move(inputs), std::move(types), Stage::run, origins, std::move(uses)});
  Node& node = nodes_.back();
  node.stage = stage_of(node);
  return node;
}

Node& Graph::add(Op op, Values inputs, std::vector<Type> types) {
  return *cursor->nodes.emplace_back(&create(std::move(op), std::move(inputs), std::move(types)));
}

Value Graph::add_argument(Block& block, Type type) {
  return block.arguments.emplace_back(create(op::Argument{}, {}, {std::move(type)}).result());
}

Block Graph::build_block(const std::vector<Type>& argument_types, const std::function<Values(const Values&)>& build) {
  Block block;
  struct Restore {
    Graph& graph;
    Block* cursor;
    Origins origins;
    ~Restore() {
      graph.cursor = cursor;
      graph.origins = std::move(origins);
    }
  } const restore{*this, std::exchange(cursor, &block), origins};
  for (const Type& type : argument_types) add_argument(block, type);
  block.results = build(block.arguments);
  return block;
}

void for_each_node(const Block& block, const std::function<void(Node&)>& visit) {
  for (Node* node : block.nodes) {
    visit(*node);
    for (const Block& inner : node->blocks) for_each_node(inner, visit);
  }
}

std::string place_of(const Node& node) {
  if (node.origins.empty()) return "the model";
  const Source& source = node.graph->sources[node.origins.front()];
  return fmt::format("node '{}' ({})", source.name, source.op_type);
}

}  // namespace sofie
