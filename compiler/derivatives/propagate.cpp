#include "compiler/derivatives/propagate.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "compiler/derivatives/control.hpp"
#include "compiler/derivatives/cotangent_sum.hpp"
#include "compiler/derivatives/rules.hpp"

namespace sofie::derivatives {

namespace {

/// A kernel's integers count too: a tree ensemble passes its features from one kernel to the next as keys.
bool can_carry(const Node& node, Value value) { return is_float(value.dtype()) || node.is<op::Kernel>(); }

/// The values that a node's results may vary smoothly with, once each.
Values dependencies(const Node& node) {
  Values candidates = captured_by(node), values;
  for (int i = 0; i < std::ssize(node.inputs); ++i)
    if (!node.is<op::Map>() || varies_with(node.as<op::Map>()->expr, i)) candidates.push_back(node.inputs[i]);
  for (const Value value : candidates)
    if (can_carry(node, value) && std::find(values.begin(), values.end(), value) == values.end())
      values.push_back(value);
  return values;
}

/// A node on a path from a source to a result.
struct Link {
  Node* node;
  Values varied;  ///< Those of its dependencies that lie on such a path.
};

std::vector<Link> links_of(const Flow& flow) {
  std::set<Value> varied(flow.sources.begin(), flow.sources.end());
  std::vector<Link> links;
  for (Node* node : flow.nodes) {
    Values inputs = dependencies(*node);
    std::erase_if(inputs, [&](Value x) { return !varied.contains(x); });
    if (inputs.empty() || node->types.empty() || varied.contains(node->result())) continue;
    for (const Value result : node->results())
      if (can_carry(*node, result)) varied.insert(result);
    links.push_back({node, std::move(inputs)});
  }

  std::set<Value> needed(flow.results.begin(), flow.results.end());
  std::vector<Link> kept;
  for (auto link = links.rbegin(); link != links.rend(); ++link) {
    const Values results = link->node->results();
    if (std::none_of(results.begin(), results.end(), [&](Value x) { return needed.contains(x); })) continue;
    needed.insert(link->varied.begin(), link->varied.end());
    kept.push_back(*link);
  }
  return {kept.rbegin(), kept.rend()};
}

/// While it lives, new nodes are credited to the ONNX nodes that this one came from.
class Credit {
 public:
  explicit Credit(const Node& node) : graph_(*node.graph), outer_(std::exchange(graph_.origins, node.origins)) {}
  Credit(const Credit&) = delete;
  Credit& operator=(const Credit&) = delete;
  ~Credit() { graph_.origins = std::move(outer_); }

 private:
  Graph& graph_;
  Origins outer_;
};

}  // namespace

Values captured_by(const Node& node) {
  std::set<Value> used, defined;
  const auto note_blocks = [&](const Node& owner) {
    for (const Block& block : owner.blocks) {
      defined.insert(block.arguments.begin(), block.arguments.end());
      used.insert(block.results.begin(), block.results.end());
    }
  };
  note_blocks(node);
  for (const Block& block : node.blocks)
    for_each_node(block, [&](Node& inner) {
      used.insert(inner.inputs.begin(), inner.inputs.end());
      for (const Value result : inner.results()) defined.insert(result);
      note_blocks(inner);
    });
  std::erase_if(used, [&](Value x) { return defined.contains(x); });
  return {used.begin(), used.end()};
}

Values push_forward(const Flow& flow, const Values& tangents) {
  std::map<Value, Value> known;
  for (std::size_t i = 0; i < tangents.size(); ++i) known[flow.sources[i]] = tangents[i];
  const auto tangents_of = [&](const Values& values) { return each(values, [&](Value x) { return known[x]; }); };

  for (const Link& link : links_of(flow)) {
    Node& node = *link.node;
    if (all_zero(tangents_of(link.varied))) continue;
    const Credit credit(node);
    const auto push_through_control = node.is<op::If>() ? push_through_if : push_through_loop;
    const Values pushed = node.blocks.empty() ? Values{rule_for(node).push(tangents_of(node.inputs))}
                                              : push_through_control(node, link.varied, tangents_of(link.varied));
    for (int i = 0; i < std::ssize(pushed); ++i) known[node.result(i)] = pushed[i];
  }
  return tangents_of(flow.results);
}

Values pull_back(const Flow& flow, const Values& cotangents) {
  std::map<Value, CotangentSum> sums;
  for (std::size_t i = 0; i < cotangents.size(); ++i) sums[flow.results[i]].add(cotangents[i]);
  const auto totals_of = [&](const Values& values) { return each(values, [&](Value x) { return sums[x].total(x); }); };

  // Undoing a broadcast for each of its users saves keeping their large cotangents until they can be added.
  const auto pass_to = [&](Value x, Value cotangent) {
    const bool is_source = std::find(flow.sources.begin(), flow.sources.end(), x) != flow.sources.end();
    if (!cotangent || is_source || !made_by<op::Broadcast>(x)) return sums[x].add(cotangent);
    sums[x.node().inputs[0]].add(rule_for(x.node()).pull(cotangent, 0));
  };

  const std::vector<Link> links = links_of(flow);
  for (auto link = links.rbegin(); link != links.rend(); ++link) {
    Node& node = *link->node;
    const Credit credit(node);
    const Values given = totals_of(node.results()), &varied = link->varied;
    if (all_zero(given)) continue;
    if (!node.blocks.empty()) {
      const Values pulled = (node.is<op::If>() ? pull_through_if : pull_through_loop)(node, varied, given);
      for (std::size_t i = 0; i < varied.size(); ++i) sums[varied[i]].add(pulled[i]);
    } else if (const auto* part = node.as<op::Slice>(); part && part->step == 1) {
      sums[node.inputs[0]].add_part(part->axis, part->start, given[0]);
    } else {
      const Rule rule = rule_for(node);
      for (int i = 0; i < std::ssize(node.inputs); ++i)
        if (std::find(varied.begin(), varied.end(), node.inputs[i]) != varied.end())
          pass_to(node.inputs[i], rule.pull(given[0], i));
    }
  }
  return totals_of(flow.sources);
}

}  // namespace sofie::derivatives
