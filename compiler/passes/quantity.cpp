#include "compiler/passes/quantity.hpp"

namespace sofie {

Quantity::Quantity(Value value) : node_(&value.node()), index_(value.index()) {
  if (const auto* map = made_by<op::Map>(value)) *this = {*node_, static_cast<int>(map->expr.terms.size()) - 1};
}

Quantity::Quantity(Node& map, int term) : node_(&map), index_(term) {
  if (fn() == Fn::operand) *this = map.inputs[this->term()->payload];
}

const Expr::Term* Quantity::term() const {
  const auto* map = node_->as<op::Map>();
  return map ? &map->expr.terms[index_] : nullptr;
}

std::vector<Quantity> Quantity::args() const {
  std::vector<Quantity> args;
  if (term())
    for (const int arg : term()->args) args.emplace_back(*node_, arg);
  return args;
}

Quantity Quantity::underlying() const {
  Quantity x = *this;
  while (x.node().is_view()) x = x.node().inputs[0];
  return x;
}

bool Quantity::is_live() const {
  const Quantity x = underlying();
  return x.fn() != Fn::constant && x.node().stage == Stage::run;
}

}  // namespace sofie
