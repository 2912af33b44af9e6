#include "compiler/passes/rewriter.hpp"

#include <algorithm>
#include <map>
#include <memory_resource>
#include <unordered_map>
#include <utility>

#include "compiler/ir/error.hpp"
#include "compiler/ir/hash.hpp"

namespace sofie {

namespace {

bool is_control(const Node& node) { return node.types.empty() || !node.blocks.empty(); }

/// Control nodes are left for `schedule` to drop, since symbols have no use counts.
bool is_dead(const Node& node) {
  return !is_control(node) && std::all_of(node.uses.begin(), node.uses.end(), [](int uses) { return uses == 0; });
}

void add_use(Value value, int count) { value.node().uses[value.index()] += count; }

void add_uses_within(Block& block) {
  for (const Value result : block.results) add_use(result, 1);
  for (auto node = block.nodes.rbegin(); node != block.nodes.rend(); ++node) {
    if (is_dead(**node)) continue;
    for (const Value input : (*node)->inputs) add_use(input, 1);
    for (Block& inner : (*node)->blocks) add_uses_within(inner);
  }
}

std::uint64_t hash_of(const Node& node) {
  Hash hash;
  hash.add(node.op.index());
  for (const Value input : node.inputs) hash.add(input.node().id).add(input.index());
  for (const Dim& dim : dims_of(node.op)) hash.add(dim.offset());
  if (const auto* parameter = node.as<op::Parameter>()) hash.add(parameter->key);
  if (const auto* constant = node.as<op::Constant>()) {
    const std::span<const std::byte> bytes = constant->value.bytes();
    hash.add(std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size()).substr(0, 256));
  }
  return hash.value();
}

class Sweep {
 public:
  Sweep(Graph& graph, const Target& target, const Rules& rules)
      : graph_(graph), rules_(rules), context_(graph, target) {}

  /// Returns whether anything changed.
  bool run() {
    count_uses(graph_);
    visit(graph_.main);
    return changed_;
  }

  std::set<std::string> reasons;

 private:
  void visit(Block& block) {
    Block* const outer = std::exchange(graph_.cursor, &block);
    std::vector<Node*> pending(block.nodes.rbegin(), block.nodes.rend());
    block.nodes.clear();
    while (!pending.empty()) {
      Node& node = *pending.back();
      pending.pop_back();
      if (is_dead(node)) continue;
      for (Value& input : node.inputs) input = current(input);
      node.stage = stage_of(node);
      context_.homes.resize(graph_.node_count());
      context_.homes[node.id] = &block;
      for (Block& inner : node.blocks) visit(inner);

      const auto kept = static_cast<std::ptrdiff_t>(block.nodes.size());
      const std::uint64_t hash = hash_of(node);
      if (const Values replacement = replacement_for(node, hash); !replacement.empty()) {
        const std::vector<Node*> added(block.nodes.begin() + kept, block.nodes.end());
        block.nodes.resize(kept);
        replace(node, replacement, added);
        pending.insert(pending.end(), added.rbegin(), added.rend());
      } else {
        block.nodes.push_back(&node);
        if (!is_control(node) && !node.is<op::RandomKey>()) seen_.emplace(hash, &node);
      }
    }
    for (Value& result : block.results) result = current(result);
    std::erase_if(block.nodes, [](const Node* node) { return is_dead(*node); });
    finished_blocks_.insert(&block);
    graph_.cursor = outer;
  }

  Values replacement_for(Node& node, std::uint64_t hash) {
    if (is_control(node)) return {};
    for (auto [twin, end] = seen_.equal_range(hash); twin != end; ++twin) {
      Node& other = *twin->second;
      const bool is_visible = !is_dead(other) && !finished_blocks_.contains(context_.homes[other.id]);
      if (is_visible && other.inputs == node.inputs && other.types == node.types && other.op == node.op)
        return other.results();
    }
    const std::size_t kept = graph_.cursor->nodes.size();
    graph_.origins = node.origins;
    for (const RewriteRule& rule : rules_) {
      Rewrite result = rule.apply(node, context_);
      for (std::size_t i = 0; i < result.replacement.size(); ++i)
        if (result.replacement[i].type() != node.types[i])
          throw internal_error("the rule '{}' changed the type of {}", rule.name, place_of(node));
      if (!result.replacement.empty()) return std::move(result.replacement);
      if (!result.reason.empty()) reasons.insert(explanation(node, rule.name, result.reason));
      graph_.cursor->nodes.resize(kept);
    }
    return {};
  }

  void replace(Node& node, const Values& replacement, const std::vector<Node*>& added) {
    changed_ = true;
    if (++replacements_ > 1000 * std::int64_t{initial_size_} + 10000)
      throw internal_error("the rewriting of {} does not end", place_of(node));
    for (int i = 0; i < std::ssize(replacement); ++i) {
      add_use(replacement[i], std::exchange(node.uses[i], 0));
      successors_[node.result(i)] = replacement[i];
      context_.rounding.replace(node.result(i), replacement[i]);
    }
    for (auto each = added.rbegin(); each != added.rend(); ++each)
      if (!is_dead(**each))
        for (const Value input : (*each)->inputs) add_use(input, 1);

    const Origins absorbed = release(node);
    for (Node* each : added) {
      if (!each->is_view() && !each->inputs.empty()) each->origins = absorbed;
      if (!is_dead(*each)) context_.rounding.add(*each);
    }
  }

  /// Lets go of the node's inputs, and of theirs in turn. Returns the origins of the work that went away.
  static Origins release(Node& node) {
    std::set<int> origins(node.origins.begin(), node.origins.end());
    for (std::vector<Node*> dying{&node}; !dying.empty();) {
      const Node& next = *dying.back();
      dying.pop_back();
      if (!next.is_view() && next.stage == Stage::run) origins.insert(next.origins.begin(), next.origins.end());
      for (const Value input : next.inputs) {
        add_use(input, -1);
        if (is_dead(input.node())) dying.push_back(&input.node());
      }
    }
    // A long chain that folds away would otherwise carry a long list through each of its links.
    constexpr std::size_t most = 24;
    while (origins.size() > most) origins.erase(origins.begin());
    return {origins.begin(), origins.end()};
  }

  Value current(Value value) const {
    for (auto found = successors_.find(value); found != successors_.end(); found = successors_.find(value))
      value = found->second;
    return value;
  }

  Graph& graph_;
  const Rules& rules_;
  Context context_;
  std::pmr::monotonic_buffer_resource memory_;
  std::pmr::map<Value, Value> successors_{&memory_};
  std::pmr::unordered_multimap<std::uint64_t, Node*> seen_{graph_.main.nodes.size(), &memory_};
  std::set<const Block*> finished_blocks_;
  const int initial_size_ = graph_.node_count();
  std::int64_t replacements_ = 0;
  bool changed_ = false;
};

}  // namespace

void count_uses(Graph& graph) {
  const auto reset = [](Node& node) { std::fill(node.uses.begin(), node.uses.end(), 0); };
  for (const Value argument : graph.main.arguments) reset(argument.node());
  for_each_node(graph.main, [&](Node& node) {
    reset(node);
    for (const Block& block : node.blocks)
      for (const Value argument : block.arguments) reset(argument.node());
  });
  add_uses_within(graph.main);
}

bool rewrite(Graph& graph, const Target& target, const Rules& rules, std::set<std::string>& reasons) {
  // A change can make a rule apply to an earlier node, by freeing one of its inputs. That seldom takes three sweeps.
  constexpr int most_sweeps = 12;
  for (int count = 1;; ++count) {
    Sweep sweep(graph, target, rules);
    const bool changed = sweep.run();
    if (changed && count < most_sweeps) continue;
    reasons.merge(sweep.reasons);
    return changed || count > 1;
  }
}

}  // namespace sofie
