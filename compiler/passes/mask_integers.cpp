// The integers of a mask, as floats.
//
// Positions, sizes and constants are small, and so exact. An input may be of any size: its float is then exact or
// large, with the right sign. So is a product of those, and its sum with small numbers, which is all that a comparison
// with a small number needs. Two inputs are compared part by part.
#include <algorithm>
#include <cmath>

#include "compiler/passes/masks.hpp"
#include "compiler/passes/patterns.hpp"

namespace sofie {

namespace {

/// A float holds any number of this many bits, with room to add a few.
constexpr int part_bits = 22;

struct Magnitude {
  Dim small = 0;          ///< A bound on the sum of its small terms.
  bool is_large = false;  ///< It has a term of any size too.
};

bool has_arithmetic_in_floats(DType type) { return type == DType::i64 || type == DType::i32; }

Magnitude of_numbers(const Tensor& numbers) {
  double largest = 0;
  for (const double number : numbers.doubles()) largest = std::max(largest, std::abs(number));
  return largest < 1 << part_bits ? Magnitude{static_cast<std::int64_t>(largest)} : Magnitude{0, true};
}

Magnitude magnitude(Value x, int reach);

/// Of an integer term, if floats can stand in for it.
std::optional<Magnitude> magnitude(const Expr& expr, int position, const Values& operands, int reach) {
  const Expr::Term& term = expr.terms[position];
  if (!is_integer(term.type)) return std::nullopt;
  if (term.fn == Fn::operand) return magnitude(operands[term.payload], reach);
  if (term.fn == Fn::constant) return of_numbers(term.value());
  const DType from = expr.terms[term.args[0]].type;
  if (term.fn == Fn::cast && from == DType::boolean) return Magnitude{1};
  constexpr Fn followed[] = {Fn::cast, Fn::add,     Fn::subtract, Fn::multiply, Fn::negate,
                             Fn::abs,  Fn::minimum, Fn::maximum,  Fn::select};
  if (!has_arithmetic_in_floats(term.type) || std::ranges::count(followed, term.fn) == 0) return std::nullopt;

  std::vector<Magnitude> args;
  for (const int arg : std::span(term.args).subspan(term.fn == Fn::select ? 1 : 0)) {
    const std::optional<Magnitude> part = magnitude(expr, arg, operands, reach);
    if (!part) return std::nullopt;
    args.push_back(*part);
  }
  const Magnitude a = args[0], b = args.size() > 1 ? args[1] : Magnitude{};
  if (term.fn == Fn::cast && a.is_large && size_of(from) >= size_of(term.type)) return std::nullopt;
  if (term.fn != Fn::multiply)
    return a.is_large && b.is_large ? std::nullopt
                                    : std::optional(Magnitude{a.small + b.small, a.is_large || b.is_large});
  const auto is_unit = [](const Magnitude& x) { return !x.is_large && x.small == 1; };
  return is_unit(a) ? b : is_unit(b) ? a : Magnitude{a.small + b.small, true};
}

Magnitude magnitude(Value x, int reach) {
  if (size_of(x.dtype()) <= 2) return {1 << 16};
  std::optional<Magnitude> found;
  if (made_by<op::Iota>(x)) return {x.dim(0)};
  if (const auto* sizes = made_by<op::DimValues>(x); sizes && sizes->values.size() == 1)
    return {max(sizes->values[0], -sizes->values[0])};
  if (const auto* constant = made_by<op::Constant>(x)) return of_numbers(constant->value);
  if (reach > 0 && x.node().is_view()) return magnitude(source(x), reach - 1);
  if (const auto* map = made_by<op::Map>(x); map && reach > 0)
    found = magnitude(map->expr, static_cast<int>(map->expr.terms.size()) - 1, x.node().inputs, reach - 1);
  return found && !found->is_large ? *found : Magnitude{0, true};
}

class IntegerConverter {
 public:
  IntegerConverter(Mask& mask, DType lanes, bool as_written)
      : mask_(mask), old_(std::exchange(mask.expr, {})), lanes_(lanes), as_written_(as_written) {
    for (const Expr::Term& term : old_.terms) positions_.push_back(converted(term));
    mask.expr = mask.expr.rooted_at(positions_.back());
  }

  Dim largest = 0;

 private:
  /// Only the terms that take integers and give none are changed. The others then fall out of use.
  int converted(Expr::Term term) {
    const bool leaves_integers =
        !term.args.empty() && is_integer(old_.terms[term.args[0]].type) && !is_integer(term.type);
    if (leaves_integers)
      if (const std::optional<int> found = term.fn == Fn::cast ? conversion(term) : comparison(term)) return *found;
    for (int& arg : term.args) arg = positions_[arg];
    return mask_.expr.add(term);
  }

  std::optional<int> conversion(const Expr::Term& term) {
    const std::optional<Magnitude> size = magnitude_at(term.args[0]);
    if (!size || (term.type != DType::boolean && (term.type != lanes_ || is_leaf(term.args[0])))) return std::nullopt;
    largest = max(largest, size->small);
    const int number = as_float(term.args[0]), zero = mask_.expr.add_constant(Tensor::scalar(lanes_, 0));
    if (term.type == DType::boolean) return logic(Fn::invert, {logic(Fn::equal, {number, zero})});
    // Adding 0 turns a negative 0 into the integer's.
    return mask_.expr.add({Fn::add, lanes_, {number, zero}});
  }

  std::optional<int> comparison(const Expr::Term& term) {
    if (term.fn != Fn::equal && term.fn != Fn::less && term.fn != Fn::less_equal) return std::nullopt;
    const std::optional<Magnitude> a = magnitude_at(term.args[0]), b = magnitude_at(term.args[1]);
    if (!a || !b) return std::nullopt;
    if (a->is_large && b->is_large) return comparison_by_parts(term);
    largest = max(largest, a->is_large || b->is_large ? a->small + b->small : max(a->small, b->small));
    return logic(term.fn, {as_float(term.args[0]), as_float(term.args[1])});
  }

  /// From the lowest bits up: each part decides unless it is equal.
  std::optional<int> comparison_by_parts(const Expr::Term& term) {
    Values rests;
    for (const int arg : term.args) {
      if (old_.terms[arg].fn != Fn::operand) return std::nullopt;
      rests.push_back(mask_.operands[old_.terms[arg].payload]);
    }
    const int width = 8 * static_cast<int>(size_of(rests[0].dtype()));
    int result = 0;
    for (int first = 0; first < width; first += part_bits) {
      std::vector<int> parts;
      for (Value& rest : rests) {
        const Value part = first + part_bits < width ? rest & (((std::int64_t{1} << part_bits) - 1) << first) : rest;
        parts.push_back(mask_.operand(cast(part, lanes_)));
        rest = rest - part;
      }
      if (first == 0) {
        result = logic(term.fn, parts);
        continue;
      }
      result = logic(Fn::both, {logic(Fn::equal, parts), result});
      if (term.fn != Fn::equal) result = logic(Fn::either, {logic(Fn::less, parts), result});
    }
    return result;
  }

  int as_float(int position) {
    const Expr::Term& term = old_.terms[position];
    if (term.type == DType::boolean) return positions_[position];
    if (term.fn == Fn::constant) return mask_.expr.add_constant(Tensor::scalar(lanes_, term.value().double_at(0)));
    if (term.fn == Fn::operand) return mask_.operand(cast(mask_.operands[term.payload], lanes_));
    std::vector<int> args;
    for (const int arg : term.args) args.push_back(as_float(arg));
    return mask_.expr.add({term.fn, lanes_, std::move(args)});
  }

  /// Arithmetic with a large number does not wrap around in floats, and rounds more than once.
  std::optional<Magnitude> magnitude_at(int position) const {
    constexpr int reach = 8;
    const std::optional<Magnitude> size = magnitude(old_, position, mask_.operands, reach);
    return as_written_ && size && size->is_large && !is_leaf(position) ? std::nullopt : size;
  }

  bool is_leaf(int position) const { return old_.terms[position].args.empty(); }
  int logic(Fn fn, std::vector<int> args) { return mask_.expr.add({fn, DType::boolean, std::move(args)}); }

  Mask& mask_;
  Expr old_;
  DType lanes_;
  bool as_written_;
  std::vector<int> positions_;  ///< Of the old terms in the new expression.
};

}  // namespace

Dim convert_integers(Mask& mask, DType lanes, const Target& target) {
  return IntegerConverter(mask, lanes, target.as_written).largest;
}

}  // namespace sofie
