// The functions of Dims that are not polynomial. Each simplifies as far as it can prove, and only then makes an atom.
#include <algorithm>
#include <numeric>

#include "compiler/ir/dim.hpp"
#include "compiler/ir/hash.hpp"

namespace sofie {

namespace {

using Kind = Atom::Kind;

Dim make_atom(Kind kind, Dims operands, Bounds bounds) {
  if (bounds.low == bounds.high) return bounds.low;
  Hash hash;
  hash.add(static_cast<std::uint64_t>(kind));
  for (const Dim& operand : operands) {
    hash.add(operand.offset());
    for (const Dim::Term& term : operand.terms()) {
      hash.add(term.coefficient);
      for (const auto& factor : term.factors) hash.add(factor->hash);
    }
  }
  return Dim(std::make_shared<const Atom>(Atom{kind, std::move(operands), bounds, {}, 0, hash.value()}));
}

std::int64_t floor_quotient(std::int64_t a, std::int64_t b) {
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

/// Small enough for a few steps of reasoning not to overflow.
bool is_moderate(const Dim& dim) {
  const auto fits = [](std::int64_t number) {
    return number > -(std::int64_t{1} << 40) && number < std::int64_t{1} << 40;
  };
  return fits(dim.offset()) && std::all_of(dim.terms().begin(), dim.terms().end(),
                                           [&](const Dim::Term& term) { return fits(term.coefficient); });
}

/// Looks inside atoms, which bounds alone cannot: n - min(n, 16) is not negative.
bool is_nonnegative(const Dim& dim, int depth = 3) {
  const Bounds bounds = dim.bounds();
  if (bounds.low >= 0) return true;
  if (bounds.high < 0 || depth == 0 || !is_moderate(dim) || dim.terms().size() > 4) return false;
  for (const Dim::Term& term : dim.terms()) {
    const Atom& atom = *term.factors.front();
    if (term.factors.size() != 1 || std::abs(term.coefficient) > 1 << 20) continue;
    if (!std::all_of(atom.operands.begin(), atom.operands.end(), is_moderate)) continue;
    const std::int64_t weight = term.coefficient;
    const Dim rest = dim - Dim::from_terms({term}, 0);
    if (atom.kind == Kind::min || atom.kind == Kind::max) {
      const auto holds = [&](int i) { return is_nonnegative(rest + weight * atom.operands[i], depth - 1); };
      if ((atom.kind == Kind::max) == (weight > 0) ? holds(0) || holds(1) : holds(0) && holds(1)) return true;
    } else if (atom.kind == Kind::floor_div && atom.operands[1].is_constant() && atom.operands[1].offset() < 1 << 20) {
      const std::int64_t divisor = atom.operands[1].offset();
      const Dim worst_multiple = atom.operands[0] - (weight > 0 ? divisor - 1 : 0);
      if (is_nonnegative(rest * divisor + weight * worst_multiple + (divisor - 1), depth - 1)) return true;
    }
  }
  return false;
}

bool proves_at_most(const Dim& a, const Dim& b) {
  if (a.bounds().high <= b.bounds().low) return true;
  return is_moderate(a) && is_moderate(b) && is_nonnegative(b - a);
}

Dim floor_div_by_constant(const Dim& a, std::int64_t divisor) {
  if (divisor == 0) return 0;
  if (divisor < 0) return floor_div(-a, -Dim(divisor));
  // Whatever the divisor divides comes out, and what stays is put in lowest terms.
  std::vector<Dim::Term> whole, rest;
  std::int64_t common = divisor;
  for (const Dim::Term& term : a.terms()) {
    if (term.coefficient % divisor == 0) {
      whole.push_back({term.coefficient / divisor, term.factors});
    } else {
      rest.push_back(term);
      common = std::gcd(common, term.coefficient);
    }
  }
  Dim quotient = Dim::from_terms(whole, floor_quotient(a.offset(), divisor));
  if (rest.empty()) return quotient;
  for (Dim::Term& term : rest) term.coefficient /= common;
  const Dim dividend =
      Dim::from_terms(rest, (a.offset() % divisor + (a.offset() % divisor < 0 ? divisor : 0)) / common);
  divisor /= common;

  const Dim variable = dividend - dividend.offset();
  if (const Atom* inner = variable.atom(); inner && inner->kind == Kind::floor_div && inner->operands[1].is_constant())
    return quotient +
           floor_div(inner->operands[0] + inner->operands[1] * dividend.offset(), inner->operands[1] * divisor);
  const auto divide = [&](std::int64_t bound, std::int64_t loosest) {
    return bound == loosest ? bound : floor_quotient(bound, divisor);
  };
  const Bounds bounds = dividend.bounds();
  return quotient + make_atom(Kind::floor_div, {dividend, divisor},
                              {divide(bounds.low, unbounded.low), divide(bounds.high, unbounded.high)});
}

std::optional<Dim::Term> divide_term(Dim::Term term, const Dim::Term& divisor) {
  if (term.coefficient % divisor.coefficient != 0) return std::nullopt;
  term.coefficient /= divisor.coefficient;
  for (const auto& factor : divisor.factors) {
    const auto found = std::find_if(term.factors.begin(), term.factors.end(),
                                    [&](const auto& own) { return Dim(own) == Dim(factor); });
    if (found == term.factors.end()) return std::nullopt;
    term.factors.erase(found);
  }
  return term;
}

Dim rebuild(const Atom& atom, const Dims& operands) {
  switch (atom.kind) {
    case Kind::floor_div:
      return floor_div(operands[0], operands[1]);
    case Kind::min:
      return min(operands[0], operands[1]);
    case Kind::max:
      return max(operands[0], operands[1]);
    case Kind::is_negative:
      return less(operands[0], 0);
    case Kind::is_zero:
      return equal(operands[0], 0);
    default:
      return std::accumulate(operands.begin(), operands.end(), Dim(1), broadcast);
  }
}

template <class ForSymbol, class ForOther>
Dim mapped(const Dim& dim, const ForSymbol& for_symbol, const ForOther& for_other) {
  Dim sum = dim.offset();
  for (const Dim::Term& term : dim.terms()) {
    Dim product = term.coefficient;
    for (const auto& atom : term.factors) {
      Dims operands;
      for (const Dim& operand : atom->operands) operands.push_back(mapped(operand, for_symbol, for_other));
      product = product * (atom->kind == Kind::symbol ? for_symbol(Dim(atom)) : for_other(rebuild(*atom, operands)));
    }
    sum = sum + product;
  }
  return sum;
}

}  // namespace

std::optional<Dim> exact_div(const Dim& a, const Dim& b) {
  if (b == 0) return std::nullopt;
  if (b == -1) return -a;
  // Long division. The terms of the highest degree come first.
  const auto leading = [](const Dim& dim) {
    return dim.is_constant() ? Dim::Term{dim.offset(), {}} : dim.terms().front();
  };
  Dim quotient = 0, rest = a;
  for (std::size_t steps = 0; rest != 0; ++steps) {
    const std::optional<Dim::Term> term = divide_term(leading(rest), leading(b));
    if (!term || steps > a.terms().size()) return std::nullopt;
    const Dim part = Dim::from_terms({*term}, 0);
    quotient = quotient + part;
    rest = rest - part * b;
  }
  return quotient;
}

Dim floor_div(const Dim& a, const Dim& b) {
  if (const auto divisor = b.constant()) return floor_div_by_constant(a, *divisor);
  if (const auto quotient = exact_div(a, b)) return *quotient;
  // Common factors cancel: 4*n*m / (8*n) is m / 2.
  if (b.offset() == 0 && b.terms().size() == 1)
    for (const auto& factor : b.terms().front().factors)
      if (const auto part = exact_div(a, Dim(factor))) return floor_div(*part, *exact_div(b, Dim(factor)));
  const bool is_positive = a.bounds().low >= 0 && b.bounds().low >= 0;
  return make_atom(Kind::floor_div, {a, b}, is_positive ? Bounds{0, a.bounds().high} : unbounded);
}

Dim min(const Dim& a, const Dim& b) {
  if (proves_at_most(a, b)) return a;
  if (proves_at_most(b, a)) return b;
  const Bounds x = a.bounds(), y = b.bounds();
  return make_atom(Kind::min, a < b ? Dims{a, b} : Dims{b, a}, {std::min(x.low, y.low), std::min(x.high, y.high)});
}

Dim max(const Dim& a, const Dim& b) {
  if (proves_at_most(a, b)) return b;
  if (proves_at_most(b, a)) return a;
  const Bounds x = a.bounds(), y = b.bounds();
  return make_atom(Kind::max, a < b ? Dims{a, b} : Dims{b, a}, {std::max(x.low, y.low), std::max(x.high, y.high)});
}

Dim broadcast(const Dim& a, const Dim& b) {
  if (a == 1 || a == b) return b;
  if (b == 1 || a.is_constant()) return a;
  if (b.is_constant()) return b;
  if (equal(a, 1) == 0) return a;
  if (equal(b, 1) == 0) return b;
  Dims operands;
  for (const Dim& side : {a, b}) {
    const Dims parts = side.atom() && side.atom()->kind == Kind::broadcast ? side.atom()->operands : Dims{side};
    operands.insert(operands.end(), parts.begin(), parts.end());
  }
  std::sort(operands.begin(), operands.end());
  operands.erase(std::unique(operands.begin(), operands.end()), operands.end());
  const Bounds x = a.bounds(), y = b.bounds();
  return make_atom(Kind::broadcast, std::move(operands), {std::min(x.low, y.low), std::max(x.high, y.high)});
}

Dim product(const Dims& dims) { return std::accumulate(dims.begin(), dims.end(), Dim(1), std::multiplies<>()); }

Dim less(const Dim& a, const Dim& b) {
  if (proves_at_most(b, a)) return 0;
  if (a.bounds().high < b.bounds().low || (is_moderate(a) && proves_at_most(a + 1, b))) return 1;
  return make_atom(Kind::is_negative, {a - b}, {0, 1});
}

Dim equal(const Dim& a, const Dim& b) {
  if (a == b) return 1;
  if (a.bounds().high < b.bounds().low || b.bounds().high < a.bounds().low) return 0;
  Dim difference = a - b;
  if (difference.is_constant()) return 0;
  if (difference.terms().front().coefficient < 0) difference = -difference;
  std::int64_t common = 0;
  for (const Dim::Term& term : difference.terms()) common = std::gcd(common, term.coefficient);
  if (difference.offset() % common != 0) return 0;
  difference = *exact_div(difference, common);
  const Bounds bounds = difference.bounds();
  if (bounds.low > 0 || bounds.high < 0) return 0;
  if (bounds.low == 0 && bounds.high == 1) return 1 - difference;
  if (bounds.low == -1 && bounds.high == 0) return 1 + difference;
  return make_atom(Kind::is_zero, {difference}, {0, 1});
}

Dim select(const Dim& condition, const Dim& yes, const Dim& no) {
  if (condition.is_constant()) return condition == 0 ? no : yes;
  return no + condition * (yes - no);
}

Dim Dim::substitute(const std::function<Dim(const Dim&)>& replacement) const {
  return mapped(*this, replacement, [](const Dim& built) { return built; });
}

Dim Dim::replace_atoms(const std::function<Dim(const Dim&)>& replacement) const {
  return mapped(*this, replacement, [&](const Dim& built) { return built.atom() ? replacement(built) : built; });
}

}  // namespace sofie
