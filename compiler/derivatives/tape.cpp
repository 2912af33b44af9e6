#include "compiler/derivatives/tape.hpp"

#include <set>
#include <utility>

#include "compiler/derivatives/rules.hpp"

namespace sofie::derivatives {

namespace {

Value add_result(Node& loop, Value of_body, Type type) {
  loop.blocks[0].results.push_back(of_body);
  loop.types.push_back(std::move(type));
  loop.uses.push_back(0);
  return loop.results().back();
}

/// A conditional loop counts its iterations, and a second loop then runs that many.
Node& counted(Node& conditional) {
  Graph& graph = *conditional.graph;
  const Block body = conditional.blocks[0];
  const Values initial = conditional.inputs;
  const op::Loop op = *conditional.as<op::Loop>();

  Block* const outer = std::exchange(graph.cursor, conditional.blocks.data());
  const Value so_far = from_dim(graph, op.iteration + 1);
  // The start of the count must come before the loop.
  graph.cursor = outer;
  conditional.inputs.push_back(scalar(graph, DType::i64, 0));
  std::rotate(outer->nodes.begin(), outer->nodes.end() - 1, outer->nodes.end());
  graph.add_argument(conditional.blocks[0], so_far.type());
  const Dim trips = read_dims(add_result(conditional, so_far, so_far.type()), {0, max_extent})[0];

  const auto repeat = [&](const Dim& iteration, const Values& carried) {
    Replay replay;
    replay.replace(op.iteration, iteration);
    for (std::size_t i = 0; i < carried.size(); ++i) replay.replace(body.arguments[i], carried[i]);
    replay.run(body);
    return Iteration{each(body.results, replay)};
  };
  return loop(graph, trips, initial, repeat)[0].node();
}

}  // namespace

Tape::Tape(Node& loop) : loop_(&loop) {
  if (!loop.defines.empty()) throw no_rule(loop, "a loop whose values change their shapes has no derivative");
  if (op().conditional) loop_ = &counted(loop);
  for (const Value argument : body().arguments) states_[argument] = stack_of(argument);

  std::set<Dim> inner{op().iteration};
  const auto is_steady = [&](const Dim& extent) {
    const Dims symbols = extent.symbols();
    return std::none_of(symbols.begin(), symbols.end(), [&](const Dim& symbol) { return inner.contains(symbol); });
  };
  for (Node* node : body().nodes) {
    inner.insert(node->defines.begin(), node->defines.end());
    if (!node->is<op::MatMul>() && !node->is<op::Conv>()) continue;
    if (std::all_of(node->types[0].shape.begin(), node->types[0].shape.end(), is_steady))
      products_[node->result()] = stack_of(node->result());
  }
}

Value Tape::stack_of(Value value) {
  const Values& results = body().results;
  const auto stacked = std::find(results.begin() + std::ssize(body().arguments), results.end(), value);
  if (stacked != results.end()) return loop_->result(static_cast<int>(stacked - results.begin()));
  Type type = value.type();
  type.shape.insert(type.shape.begin(), op().trips);
  return add_result(*loop_, value, type);
}

Values Tape::revisit(const Dim& iteration, const Differentiate& differentiate) const {
  Replay replay;
  replay.replace(op().iteration, iteration);
  for (const auto& [state, stack] : states_) replay.replace(state, pick(stack, 0, iteration));
  std::map<Value, Value> recorded;
  for (const auto& [product, stack] : products_) recorded[product] = pick(stack, 0, iteration);
  const std::vector<Node*> nodes = replay.run(body());
  Values changes = differentiate(nodes, replay);

  // Only now can the products go, since the derivative had to pass through them.
  std::map<Value, Value> shortcuts;
  for (const auto& [product, value] : recorded) shortcuts[replay(product)] = value;
  for_each_node(*loop_->graph->cursor, [&](Node& node) {
    for (Value& input : node.inputs)
      if (const auto found = shortcuts.find(input); found != shortcuts.end()) input = found->second;
  });
  return changes;
}

}  // namespace sofie::derivatives
