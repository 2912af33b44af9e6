#include "compiler/passes/schedule.hpp"

#include <algorithm>
#include <map>
#include <memory_resource>
#include <set>
#include <unordered_map>
#include <utility>

namespace sofie {

namespace {

void add_symbols(const Dims& dims, Dims& symbols) {
  for (const Dim& dim : dims)
    for (Dim& symbol : dim.symbols()) symbols.push_back(std::move(symbol));
}

/// Such a result is best made just before it is used, since one region can then make and use it a few rows at a time.
bool holds_pairs(const Node& node) {
  if (node.is_view() || node.types.empty()) return false;
  const Shape& shape = node.types[0].shape;
  return shape.size() >= 2 && !shape.back().is_constant() && !shape.end()[-2].is_constant();
}

class Scheduler {
 public:
  Scheduler(Block& block, std::set<Dim> checked) : block_(block), checked_(std::move(checked)) {
    for (Node* node : std::exchange(block.nodes, {})) {
      for (const Dim& symbol : node->defines) definers_[symbol] = node;
      unplaced_.emplace(node, checks_.size());
      if (node->is<op::Require>()) checks_.push_back(node);
    }
  }

  void run() {
    for (Node* check : checks_) {
      const std::vector<Node*> awaited = prerequisites(*check);
      for (Node* node : awaited) waiting_[node].push_back(check);
      if (awaited.empty()) place(*check);
    }
    for (const Value result : block_.results) place_with_prerequisites(result.node());
    for (Node* check : checks_) place_with_prerequisites(*check);
  }

 private:
  /// The unplaced nodes of this block whose results or symbols the node, or one inside it, uses.
  std::vector<Node*> prerequisites(const Node& node) const {
    Values values;
    Dims symbols;
    const auto collect = [&](const Node& user) {
      values.insert(values.end(), user.inputs.begin(), user.inputs.end());
      for (const Block& block : user.blocks) values.insert(values.end(), block.results.begin(), block.results.end());
      if (definers_.empty()) return;
      add_symbols(dims_of(user.op), symbols);
      for (const Type& type : user.types) add_symbols(type.shape, symbols);
    };
    collect(node);
    for (const Block& block : node.blocks) for_each_node(block, collect);

    std::vector<Node*> nodes;
    for (const Dim& symbol : symbols)
      if (const auto found = definers_.find(symbol); found != definers_.end()) nodes.push_back(found->second);
    for (const Value value : values) nodes.push_back(&value.node());
    std::erase_if(nodes, [&](Node* other) { return other == &node || !unplaced_.contains(other); });
    return nodes;
  }

  /// Graphs can be far deeper than the call stack.
  void place_with_prerequisites(Node& root) {
    for (std::vector<std::pair<Node*, bool>> stack{{&root, false}}; !stack.empty();) {
      const auto [node, is_ready] = stack.back();
      stack.pop_back();
      if (!unplaced_.contains(node)) continue;
      if (is_ready) {
        if (Node* check = unplaced_check_before(*node)) {
          stack.insert(stack.end(), {{node, true}, {check, false}});
        } else {
          place(*node);
        }
        continue;
      }
      stack.emplace_back(node, true);
      std::vector<Node*> before = prerequisites(*node);
      std::stable_partition(before.begin(), before.end(), [](const Node* other) { return !holds_pairs(*other); });
      for (auto other = before.rbegin(); other != before.rend(); ++other) stack.emplace_back(*other, false);
    }
  }

  /// A node may rely on any check that came before it, though it uses no result of it.
  Node* unplaced_check_before(Node& node) {
    while (placed_checks_ < checks_.size() && !unplaced_.contains(checks_[placed_checks_])) ++placed_checks_;
    return placed_checks_ < unplaced_.at(&node) ? checks_[placed_checks_] : nullptr;
  }

  void place(Node& node) {
    unplaced_.erase(&node);
    if (const auto* check = node.as<op::Require>(); check && !checked_.insert(check->condition).second) return;
    for (Block& inner : node.blocks) Scheduler(inner, checked_).run();
    block_.nodes.push_back(&node);
    if (const auto found = waiting_.find(&node); found != waiting_.end())
      for (Node* check : found->second)
        if (unplaced_.contains(check) && prerequisites(*check).empty()) place(*check);
  }

  Block& block_;
  std::set<Dim> checked_;
  std::pmr::monotonic_buffer_resource memory_;
  /// With the number of checks that came before each.
  std::pmr::unordered_map<Node*, std::size_t> unplaced_{block_.nodes.size(), &memory_};
  std::vector<Node*> checks_;
  std::size_t placed_checks_ = 0;
  std::map<Dim, Node*> definers_;
  std::map<Node*, std::vector<Node*>> waiting_;
};

}  // namespace

void schedule(Graph& graph) { Scheduler(graph.main, {}).run(); }

}  // namespace sofie
