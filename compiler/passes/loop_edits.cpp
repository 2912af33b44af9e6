#include "compiler/passes/loop_edits.hpp"

#include <algorithm>
#include <utility>

#include "compiler/passes/rewriter.hpp"

namespace sofie {

namespace {

Dim substituted(const Dim& dim, const std::map<Dim, Dim>& symbols) {
  if (dim.is_constant() || symbols.empty()) return dim;
  return dim.substitute([&](const Dim& symbol) {
    const auto found = symbols.find(symbol);
    return found == symbols.end() ? symbol : substituted(found->second, symbols);
  });
}

bool edit_loops_of(Block& block, Graph& graph, std::span<const LoopEdit> edits, Substitution& substitution) {
  bool changed = false;
  for (Node* node : std::exchange(block.nodes, {})) {
    bool changed_within = false;
    for (Block& inner : node->blocks) changed_within |= edit_loops_of(inner, graph, edits, substitution);
    changed |= changed_within;
    if (changed_within || !node->is<op::Loop>()) {
      block.nodes.push_back(node);
      continue;
    }
    graph.cursor = &block;
    graph.origins = node->origins;
    LoopEditor editor(*node, substitution);
    changed |= std::ranges::any_of(edits, [&](const LoopEdit& edit) { return edit(editor); });
    if (!editor.is_settled()) editor.put_back();
  }
  return changed;
}

}  // namespace

void Substitution::apply_to(Block& block) const {
  const auto update_dim = [&](Dim& dim) { dim = substituted(dim, symbols); };
  const auto update_types = [&](Node& node) {
    for (Type& type : node.types) std::ranges::for_each(type.shape, update_dim);
  };
  const auto update_values = [&](Values& list) {
    for (Value& value : list)
      for (auto found = values.find(value); found != values.end(); found = values.find(value)) value = found->second;
  };
  for (const Value argument : block.arguments) update_types(argument.node());
  for (Node* node : block.nodes) {
    for_each_dim(node->op, update_dim);
    update_types(*node);
    update_values(node->inputs);
    node->stage = stage_of(*node);
    for (Block& inner : node->blocks) apply_to(inner);
  }
  update_values(block.results);
  std::erase_if(block.nodes,
                [](const Node* node) { return node->is<op::Require>() && proves(node->as<op::Require>()->condition); });
}

Value LoopEditor::build_in_body(const Node* next, const std::function<Value()>& build) const {
  const Block built = graph().build_block({}, [&](const Values&) { return Values{build()}; });
  std::vector<Node*>& nodes = body().nodes;
  nodes.insert(std::ranges::find(nodes, next), built.nodes.begin(), built.nodes.end());
  return built.results[0];
}

void LoopEditor::set_trips(const Dim& trips) const {
  const Dim iteration =
      Dim::symbol(op().iteration.atom()->name, {0, std::max<std::int64_t>(trips.bounds().high, 2) - 1});
  Substitution{.symbols = {{op().iteration, iteration}}}.apply_to(body());
  op() = {trips, iteration, false};
  for (int i = carried_count(); i < result_count(); ++i) node_->types[i].shape[0] = trips;
}

void LoopEditor::put_back(const std::set<int>& dropped) {
  is_settled_ = true;
  if (dropped.empty()) return graph().cursor->nodes.push_back(node_);

  const auto kept = [&]<class T>(const std::vector<T>& all) {
    std::vector<T> some;
    for (int i = 0; i < std::ssize(all); ++i)
      if (!dropped.contains(i)) some.push_back(all[i]);
    return some;
  };
  Node& twin = graph().add(node_->op, kept(node_->inputs), kept(node_->types));
  twin.blocks = {{kept(body().arguments), body().nodes, kept(body().results)}};
  twin.defines = node_->defines;
  const Values old = kept(node_->results());
  for (int i = 0; i < std::ssize(old); ++i) everywhere.values[old[i]] = twin.result(i);
}

bool edit_loops(Graph& graph, std::span<const LoopEdit> edits) {
  count_uses(graph);
  Substitution substitution;
  const bool changed = edit_loops_of(graph.main, graph, edits, substitution);
  graph.cursor = &graph.main;
  if (changed) substitution.apply_to(graph.main);
  return changed;
}

}  // namespace sofie
