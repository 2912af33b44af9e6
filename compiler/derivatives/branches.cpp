// The derivative of an If is another If on the same condition, whose branches compute their values again.
#include "compiler/derivatives/control.hpp"
#include "compiler/derivatives/propagate.hpp"
#include "compiler/derivatives/replay.hpp"
#include "compiler/derivatives/rules.hpp"

namespace sofie::derivatives {

namespace {

/// Extents that a branch decides have other symbols in its copy.
Value shaped_as(Value change, Value of) { return change ? with_shape(change, of.shape(), "a derivative") : change; }

/// `differentiate` gives a change for each of `targets`, of which those that are not floats stay empty.
Values in_both_branches(Node& node, const Values& varied, const Values& targets,
                        const std::function<Values(const Flow&)>& differentiate) {
  const auto side = [&](int which) {
    return [&, which] {
      const Block& block = node.blocks[which];
      Replay replay;
      const std::vector<Node*> nodes = replay.run(block);
      const Values changes = differentiate({nodes, varied, each(block.results, replay)});
      Values results;
      for (std::size_t i = 0; i < targets.size(); ++i)
        if (is_float(targets[i].dtype())) results.push_back(or_zeros(shaped_as(changes[i], targets[i]), targets[i]));
      return results;
    };
  };
  const Values results = branch(node.inputs[0], side(0), side(1));
  auto next = results.begin();
  return each(targets, [&](Value target) { return is_float(target.dtype()) ? *next++ : Value(); });
}

}  // namespace

Values push_through_if(Node& node, const Values& varied, const Values& tangents) {
  return in_both_branches(node, varied, node.results(), [&](const Flow& flow) { return push_forward(flow, tangents); });
}

Values pull_through_if(Node& node, const Values& varied, const Values& cotangents) {
  return in_both_branches(node, varied, varied, [&](const Flow& flow) {
    Values seeds;
    for (std::size_t i = 0; i < cotangents.size(); ++i) seeds.push_back(shaped_as(cotangents[i], flow.results[i]));
    return pull_back(flow, seeds);
  });
}

}  // namespace sofie::derivatives
