#include "compiler/derivatives/replay.hpp"

#include "compiler/derivatives/rules.hpp"
#include "compiler/ir/overloaded.hpp"

namespace sofie::derivatives {

std::vector<Node*> Replay::run(const Block& block) {
  std::vector<Node*> copies;
  for (Node* node : block.nodes) copies.push_back(&copy(*node));
  return copies;
}

Value Replay::operator()(Value value) const {
  const auto found = values_.find(value);
  return found == values_.end() ? value : found->second;
}

Dim Replay::operator()(const Dim& dim) const {
  return dim.substitute([&](const Dim& symbol) {
    const auto found = symbols_.find(symbol);
    return found == symbols_.end() ? symbol : found->second;
  });
}

Node& Replay::copy(Node& node) {
  if (node.is<op::RandomKey>())
    throw no_rule(node, "its random numbers cannot be drawn a second time for the derivative of a loop or branch");
  Graph& graph = *node.graph;
  const auto renew = [&](const Dim& symbol) {
    const std::string name = fmt::format("{}_{}", symbol.atom()->name, graph.node_count());
    return symbols_[symbol] = Dim::symbol(name, symbol.bounds());
  };
  Dims defines;
  for (const Dim& symbol : node.defines) defines.push_back(renew(symbol));
  if (const auto* loop = node.as<op::Loop>()) renew(loop->iteration);
  std::vector<Block> blocks;
  for (const Block& block : node.blocks) blocks.push_back(copy(block, graph));

  Node& twin = graph.add(copy(node.op), each(node.inputs, *this), copy(node.types));
  twin.origins = node.origins;
  twin.uses = node.uses;
  twin.defines = std::move(defines);
  twin.blocks = std::move(blocks);
  for (int i = 0; i < std::ssize(node.types); ++i) replace(node.result(i), twin.result(i));
  return twin;
}

Block Replay::copy(const Block& block, Graph& graph) {
  std::vector<Type> types;
  for (const Value argument : block.arguments) types.push_back(argument.type());
  return graph.build_block(copy(types), [&](const Values& arguments) {
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      replace(block.arguments[i], arguments[i]);
      arguments[i].node().uses = block.arguments[i].node().uses;
    }
    run(block);
    return each(block.results, *this);
  });
}

Op Replay::copy(Op op) const {
  const auto update = [&](auto&... dims) { ((dims = (*this)(dims)), ...); };
  const auto update_all = [&](Dims& dims) { std::for_each(dims.begin(), dims.end(), update); };
  std::visit(Overloaded{[&](op::DimValues& o) { update_all(o.values); }, [&](op::Slice& o) { update(o.start, o.step); },
                        [&](op::CheckIndex& o) { update(o.extent); },
                        [&](op::Kernel& o) {
                          update(o.items);
                          update_all(o.arguments);
                        },
                        [&](op::Require& o) {
                          update(o.condition);
                          update_all(o.facts);
                        },
                        [&](op::Loop& o) { update(o.trips, o.iteration); },
                        [&](auto& o) {
                          if constexpr (requires { o.window; })
                            for (WindowAxis& axis : o.window) update(axis.pad_before, axis.positions);
                        }},
             op);
  return op;
}

std::vector<Type> Replay::copy(std::vector<Type> types) const {
  for (Type& type : types)
    for (Dim& extent : type.shape) extent = (*this)(extent);
  return types;
}

}  // namespace sofie::derivatives
