// Keeps the intermediates of a float16 or bfloat16 model in float.
//
// Each 16-bit value that a run computes gets a float twin: what it was before its operator rounded it, or else its
// conversion. Whatever only moves elements is repeated for the twins, and whatever widens a value reads its twin. Of
// the 16-bit values, that leaves those whose bits matter to something, and the rest is dropped as unused.
// Weights have no twins, so each reader still converts the stored tensor.
#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "compiler/ir/build.hpp"
#include "compiler/passes/optimise.hpp"

namespace sofie {

namespace {

bool only_moves_elements(const Node& node) {
  return node.is_view() || node.is<op::Concat>() || node.is<op::Gather>() || node.is<op::GatherElements>() ||
         node.is<op::Scatter>() || node.is<op::ScatterElements>();
}

bool widens_halves(const Node& node) {
  const auto* map = node.as<op::Map>();
  if (!map || map->expr.terms.size() != 2 || map->expr.root().fn != Fn::cast || node.inputs.size() != 1) return false;
  return is_half(node.inputs[0].dtype()) && (node.types[0].dtype == DType::f32 || node.types[0].dtype == DType::f64);
}

class Widening {
 public:
  explicit Widening(Graph& graph) : graph_(graph), outputs_(graph.main.results.begin(), graph.main.results.end()) {
    visit(graph.main);
  }

 private:
  void visit(Block& block) {
    Block* const outer = std::exchange(graph_.cursor, &block);
    const std::vector<Node*> nodes = std::exchange(block.nodes, {});
    const bool is_main = &block == &graph_.main;
    for (const Value argument : block.arguments) {
      if (!is_half(argument.dtype())) continue;
      if (is_main)
        twins_[argument] = widened(argument);
      else
        turn_into_twin(argument);
    }
    for (Node* node : nodes) visit(*node);
    for (Value& result : block.results) result = is_main ? current(result) : widened(current(result));
    graph_.cursor = outer;
  }

  void visit(Node& node) {
    graph_.origins = node.origins;
    for (Value& input : node.inputs) input = node.blocks.empty() ? current(input) : widened(current(input));
    for (Block& block : node.blocks) visit(block);
    graph_.origins = node.origins;
    graph_.cursor->nodes.push_back(&node);

    if (widens_halves(node) && twins_.contains(node.inputs[0]))
      successors_[node.result()] = cast(twins_.at(node.inputs[0]), node.types[0].dtype);
    for (const Value result : node.results()) {
      if (!is_half(result.dtype())) continue;
      if (!node.blocks.empty())
        turn_into_twin(result);
      else if (const Value twin = outputs_.contains(result) ? Value() : twin_of(result))
        twins_[result] = twin;
    }
  }

  Value twin_of(Value x) {
    const Node& node = x.node();
    if (graph_.implied_roundings.contains(node.id)) return node.inputs[0];
    const auto has_twin = [&](Value input) { return twins_.contains(input); };
    if (!only_moves_elements(node) || std::ranges::none_of(node.inputs, has_twin))
      return node.stage == Stage::run ? widened(x) : Value();
    Values inputs;
    for (const Value input : node.inputs) inputs.push_back(widened(input));
    return graph_.add(node.op, std::move(inputs), Type{DType::f32, x.shape()});
  }

  /// What passes into or out of a block has one type, and that becomes float.
  void turn_into_twin(Value x) {
    const DType type = std::exchange(x.node().types[x.index()].dtype, DType::f32);
    const Value narrow = successors_[x] = cast(x, type);
    if (!outputs_.contains(x)) twins_[narrow] = x;
  }

  Value widened(Value x) const {
    if (!is_half(x.dtype())) return x;
    const auto twin = twins_.find(x);
    return twin == twins_.end() ? cast(x, DType::f32) : twin->second;
  }

  Value current(Value x) const {
    const auto successor = successors_.find(x);
    return successor == successors_.end() ? x : successor->second;
  }

  Graph& graph_;
  /// These have no twins: what is derived from an output, such as its largest element, must fit what the caller sees.
  std::set<Value> outputs_;
  std::map<Value, Value> twins_, successors_;
};

}  // namespace

void keep_halves_wide(Graph& graph, const Target& target) {
  if (!graph.implied_roundings.empty() && !target.as_written) {
    const Widening done(graph);
    graph.keeps_halves_wide = true;
  }
  graph.implied_roundings.clear();
}

}  // namespace sofie
