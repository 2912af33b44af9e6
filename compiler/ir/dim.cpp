// Dims as polynomials: their canonical form, order, bounds and text. dim_functions.cpp makes the other atoms.
#include "compiler/ir/dim.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>
#include <set>

#include "compiler/ir/error.hpp"
#include "compiler/ir/hash.hpp"
#include "compiler/ir/limits.hpp"

namespace sofie {

namespace {

using AtomPointer = std::shared_ptr<const Atom>;
using Factors = std::vector<AtomPointer>;

std::int64_t checked_sum(std::int64_t a, std::int64_t b) {
  std::int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) throw invalid("a size overflows: {} + {}", a, b);
  return sum;
}

std::int64_t checked_product(std::int64_t a, std::int64_t b) {
  std::int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) throw invalid("a size overflows: {} * {}", a, b);
  return product;
}

std::strong_ordering compare(const AtomPointer& a, const AtomPointer& b) {
  if (a == b) return std::strong_ordering::equal;
  if (const auto order = std::tie(a->hash, a->kind, a->serial) <=> std::tie(b->hash, b->kind, b->serial);
      std::is_neq(order))
    return order;
  return a->operands <=> b->operands;
}

std::strong_ordering compare(const Factors& a, const Factors& b) {
  if (a.size() != b.size()) return b.size() <=> a.size();
  for (std::size_t i = 0; i < a.size(); ++i)
    if (const auto order = compare(a[i], b[i]); std::is_neq(order)) return order;
  return std::strong_ordering::equal;
}

void sort_factors(Factors& factors) {
  std::sort(factors.begin(), factors.end(), [](const auto& a, const auto& b) { return std::is_lt(compare(a, b)); });
  const auto is_repeated_condition = [](const AtomPointer& a, const AtomPointer& b) {
    return a->bounds.low == 0 && a->bounds.high == 1 && std::is_eq(compare(a, b));
  };
  factors.erase(std::unique(factors.begin(), factors.end(), is_repeated_condition), factors.end());
}

bool is_infinite(std::int64_t bound) { return bound == unbounded.low || bound == unbounded.high; }

std::int64_t bound_product(std::int64_t a, std::int64_t b) {
  std::int64_t product = 0;
  if (a == 0 || b == 0) return 0;
  if (is_infinite(a) || is_infinite(b) || __builtin_mul_overflow(a, b, &product))
    return (a < 0) != (b < 0) ? unbounded.low : unbounded.high;
  return product;
}

Bounds operator*(Bounds a, Bounds b) {
  const auto [low, high] = std::minmax({bound_product(a.low, b.low), bound_product(a.low, b.high),
                                        bound_product(a.high, b.low), bound_product(a.high, b.high)});
  return {low, high};
}

Bounds operator+(Bounds a, Bounds b) {
  const auto sum = [](std::int64_t x, std::int64_t y, std::int64_t loosest) {
    std::int64_t result = 0;
    return x == loosest || y == loosest || __builtin_add_overflow(x, y, &result) ? loosest : result;
  };
  return {sum(a.low, b.low, unbounded.low), sum(a.high, b.high, unbounded.high)};
}

std::size_t factor_count(const Dim& dim) {
  std::size_t count = 0;
  for (const Dim::Term& term : dim.terms()) count += term.factors.size();
  return count;
}

void collect_symbols(const Dim& dim, std::set<const Atom*>& seen, Dims& symbols) {
  for (const Dim::Term& term : dim.terms())
    for (const AtomPointer& atom : term.factors) {
      if (!seen.insert(atom.get()).second) continue;
      if (atom->kind == Atom::Kind::symbol) symbols.emplace_back(atom);
      for (const Dim& operand : atom->operands) collect_symbols(operand, seen, symbols);
    }
}

}  // namespace

Dim::Dim(std::shared_ptr<const Atom> atom)
    : terms_(std::make_shared<const std::vector<Term>>(1, Term{1, {std::move(atom)}})) {}

Dim Dim::symbol(std::string name, Bounds bounds, std::int64_t usual) {
  static std::atomic<std::uint64_t> count;
  const std::uint64_t hash = Hash().add(name).value();
  return Dim(std::make_shared<const Atom>(Atom{Atom::Kind::symbol, {}, bounds, std::move(name), ++count, hash, usual}));
}

Dim Dim::from_terms(std::vector<Term> terms, std::int64_t offset) {
  for (Term& term : terms) sort_factors(term.factors);
  std::sort(terms.begin(), terms.end(),
            [](const Term& a, const Term& b) { return std::is_lt(compare(a.factors, b.factors)); });
  std::vector<Term> merged;
  for (Term& term : terms) {
    if (term.factors.empty()) {
      offset = checked_sum(offset, term.coefficient);
    } else if (!merged.empty() && std::is_eq(compare(merged.back().factors, term.factors))) {
      merged.back().coefficient = checked_sum(merged.back().coefficient, term.coefficient);
    } else {
      merged.push_back(std::move(term));
    }
  }
  std::erase_if(merged, [](const Term& term) { return term.coefficient == 0; });
  Dim dim = offset;
  if (!merged.empty()) dim.terms_ = std::make_shared<const std::vector<Term>>(std::move(merged));
  return dim;
}

const std::vector<Dim::Term>& Dim::terms() const {
  static const std::vector<Term> none;
  return terms_ ? *terms_ : none;
}

const Atom* Dim::atom() const {
  if (offset_ != 0 || terms().size() != 1) return nullptr;
  const Term& term = terms().front();
  return term.coefficient == 1 && term.factors.size() == 1 ? term.factors.front().get() : nullptr;
}

bool Dim::is_symbol() const { return atom() != nullptr && atom()->kind == Atom::Kind::symbol; }

Bounds Dim::bounds() const {
  Bounds sum{offset_, offset_};
  for (const Term& term : terms()) {
    Bounds product{term.coefficient, term.coefficient};
    for (const AtomPointer& atom : term.factors) product = product * atom->bounds;
    sum = sum + product;
  }
  return sum;
}

Dims Dim::symbols() const {
  std::set<const Atom*> seen;
  Dims symbols;
  collect_symbols(*this, seen, symbols);
  return symbols;
}

Dim operator+(const Dim& a, const Dim& b) {
  if (a.is_constant() || b.is_constant()) {
    Dim sum = a.is_constant() ? b : a;
    sum.offset_ = checked_sum(a.offset_, b.offset_);
    return sum;
  }
  std::vector<Dim::Term> terms = a.terms();
  terms.insert(terms.end(), b.terms().begin(), b.terms().end());
  return Dim::from_terms(std::move(terms), checked_sum(a.offset_, b.offset_));
}

Dim operator*(const Dim& a, const Dim& b) {
  if (a.is_constant() && b.is_constant()) return checked_product(a.offset_, b.offset_);
  if (a == 1 || b == 1) return a == 1 ? b : a;
  if (factor_count(a) * b.terms().size() + factor_count(b) * a.terms().size() > limits::size_factors)
    throw unsupported("the formula for a size is too long").hint("fix some dimensions with --dim or --shape");
  std::vector<Dim::Term> terms;
  for (const Dim::Term& y : b.terms()) terms.push_back({checked_product(a.offset_, y.coefficient), y.factors});
  for (const Dim::Term& x : a.terms()) {
    terms.push_back({checked_product(x.coefficient, b.offset_), x.factors});
    for (const Dim::Term& y : b.terms()) {
      terms.push_back({checked_product(x.coefficient, y.coefficient), x.factors});
      terms.back().factors.insert(terms.back().factors.end(), y.factors.begin(), y.factors.end());
    }
  }
  return Dim::from_terms(std::move(terms), checked_product(a.offset_, b.offset_));
}

std::strong_ordering operator<=>(const Dim& a, const Dim& b) {
  if (a.offset_ != b.offset_ || a.terms_ == b.terms_) return a.offset_ <=> b.offset_;
  if (a.terms().size() != b.terms().size()) return a.terms().size() <=> b.terms().size();
  for (std::size_t i = 0; i < a.terms().size(); ++i) {
    const Dim::Term &x = a.terms()[i], &y = b.terms()[i];
    if (x.coefficient != y.coefficient) return x.coefficient <=> y.coefficient;
    if (const auto order = compare(x.factors, y.factors); std::is_neq(order)) return order;
  }
  return std::strong_ordering::equal;
}

std::string to_string(const Dim& dim, const std::function<std::string(const std::shared_ptr<const Atom>&)>& spell) {
  std::string text;
  const auto append = [&](std::int64_t coefficient, const Factors& factors) {
    std::vector<std::string> parts;
    // The lowest int64 has no literal.
    const std::string magnitude =
        coefficient == unbounded.low ? fmt::format("{} - 1", unbounded.high) : std::to_string(std::abs(coefficient));
    if (magnitude != "1" || factors.empty()) parts.push_back(magnitude);
    for (const AtomPointer& atom : factors) parts.push_back(spell(atom));
    const char* const sign = coefficient < 0 ? (text.empty() ? "-" : " - ") : (text.empty() ? "" : " + ");
    text += fmt::format("{}{}", sign, fmt::join(parts, " * "));
  };
  for (const Dim::Term& term : dim.terms()) append(term.coefficient, term.factors);
  if (dim.offset() != 0 || text.empty()) append(dim.offset(), {});
  return text;
}

std::string to_string(const Dim& dim) {
  return to_string(dim, [](const AtomPointer& atom) {
    constexpr std::string_view names[] = {"", "floor_div", "min", "max", "broadcast", "is_negative", "is_zero"};
    if (atom->kind == Atom::Kind::symbol) return atom->name;
    return fmt::format("{}({})", names[static_cast<int>(atom->kind)], fmt::join(atom->operands, ", "));
  });
}

std::string to_string(const Dims& dims) { return fmt::format("[{}]", fmt::join(dims, ",")); }

}  // namespace sofie
