#include "compiler/derivatives/rules.hpp"

namespace sofie::derivatives {

Error no_rule(const Node& node, std::string_view why) {
  return unsupported("{}, and it lies between an input and an output", why)
      .within(place_of(node))
      .hint("generate the header without --grad, or export the part that needs derivatives as a model of its own");
}

Rule rule_for(Node& node) {
  return std::visit(
      [&](const auto& op) -> Rule {
        if constexpr (requires { linearise(op, node); }) return linearise(op, node);
        throw no_rule(node, "this operator has no derivative");
      },
      node.op);
}

Value applied_to(const Node& node, const Values& inputs) {
  return node.graph->add(node.op, inputs, Type{inputs[0].dtype(), node.types[0].shape});
}

Rule linear(Node& node, const std::function<Value(Value)>& transposed) {
  const auto push = [&node](const Values& tangents) {
    Values inputs = node.inputs;
    inputs[0] = tangents[0];
    return applied_to(node, inputs);
  };
  return {push, [transposed](Value cotangent, int /*input*/) { return transposed(cotangent); }};
}

}  // namespace sofie::derivatives
