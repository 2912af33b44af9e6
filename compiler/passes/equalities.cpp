// Spells sizes alike that the checks at the start of a run have shown to be equal, so that the rules can see it.
#include <algorithm>
#include <map>

#include "compiler/ir/build.hpp"
#include "compiler/passes/optimise.hpp"

namespace sofie {

namespace {

class Equalities {
 public:
  void learn_from(const Dim& checked) {
    const Dim condition = simplest(checked);
    if (condition.offset() != 0 || condition.terms().size() != 1) return;
    for (const auto& factor : condition.terms().front().factors)
      if (factor->kind == Atom::Kind::is_zero) solve(simplest(factor->operands[0]));
  }

  bool empty() const { return known_.empty(); }

  Dim simplest(Dim dim) const {
    for (const auto& equality : known_)
      dim = dim.replace_atoms([&](const Dim& atom) { return atom == equality.first ? equality.second : atom; });
    return dim;
  }

 private:
  /// Only for a broadcast, or a symbol that is another: a longer formula would hide what is known of its bounds.
  void solve(const Dim& zero) {
    for (const Dim::Term& term : zero.terms()) {
      if (term.factors.size() != 1 || std::abs(term.coefficient) != 1) continue;
      const Dim atom(term.factors[0]), value = atom - zero * term.coefficient;
      const bool is_choice =
          atom.atom()->kind == Atom::Kind::broadcast && std::ranges::count(atom.atom()->operands, value) > 0;
      if (!is_choice && !(atom.is_symbol() && value.is_symbol())) continue;
      known_.emplace_back(atom, value);
      return;
    }
  }

  std::vector<std::pair<Dim, Dim>> known_;  ///< Each in the terms that those before it have left.
};

}  // namespace

void use_equalities(Graph& graph) {
  std::vector<Node*>& nodes = graph.main.nodes;
  const auto first = std::ranges::find_if(nodes, [](const Node* node) { return !node->is<op::Require>(); });
  Equalities equalities;
  for (auto check = nodes.begin(); check != first; ++check)
    equalities.learn_from((*check)->as<op::Require>()->condition);
  if (equalities.empty()) return;

  std::map<Dim, Dim> simplified;
  const auto simplify = [&](Dim& dim) {
    if (dim.is_constant()) return;
    if (!simplified.contains(dim)) simplified[dim] = equalities.simplest(dim);
    dim = simplified.at(dim);
  };

  // The inputs keep their shapes, since those checks are about them.
  Block rest{{}, {first, nodes.end()}, graph.main.results};
  nodes.erase(first, nodes.end());
  std::map<Value, Value> views;
  for (const Value input : graph.main.arguments) {
    Type type = input.type();
    std::ranges::for_each(type.shape, simplify);
    if (type != input.type()) views[input] = graph.add(op::Reshape{}, {input}, type);
  }
  const auto redirect = [&](Values& values) {
    for (Value& value : values)
      if (views.contains(value)) value = views.at(value);
  };
  const auto retype = [&](Node& node) {
    for (Type& type : node.types) std::ranges::for_each(type.shape, simplify);
  };
  for_each_node(rest, [&](Node& node) {
    for_each_dim(node.op, simplify);
    retype(node);
    redirect(node.inputs);
    for (Block& block : node.blocks) {
      for (const Value argument : block.arguments) retype(argument.node());
      redirect(block.results);
    }
  });
  redirect(graph.main.results);
  nodes.insert(nodes.end(), rest.nodes.begin(), rest.nodes.end());
}

}  // namespace sofie
