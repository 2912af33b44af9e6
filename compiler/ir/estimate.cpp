// Guesses at sizes, for choices that affect only speed.
#include <algorithm>
#include <cmath>

#include "compiler/ir/dim.hpp"

namespace sofie {

namespace {

double estimate(const Atom& atom) {
  const auto operand = [&](int i) { return estimate(atom.operands[i]); };
  switch (atom.kind) {
    case Atom::Kind::symbol:
      return static_cast<double>(std::min(atom.usual, atom.bounds.high));
    case Atom::Kind::floor_div: {
      const double divisor = operand(1);
      return divisor == 0 ? 0 : std::max(1.0, std::floor(operand(0) / divisor));
    }
    case Atom::Kind::min:
      return std::min(operand(0), operand(1));
    case Atom::Kind::max:
    case Atom::Kind::broadcast:
      return std::max(operand(0), operand(1));
    case Atom::Kind::is_negative:
      return operand(0) < 0 ? 1 : 0;
    case Atom::Kind::is_zero:
      break;
  }
  return operand(0) == 0 ? 1 : 0;
}

}  // namespace

double estimate(const Dim& dim) {
  auto sum = static_cast<double>(dim.offset());
  for (const Dim::Term& term : dim.terms()) {
    auto product = static_cast<double>(term.coefficient);
    for (const auto& factor : term.factors) product *= estimate(*factor);
    sum += product;
  }
  return sum;
}

}  // namespace sofie
