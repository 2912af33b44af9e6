#include "compiler/passes/softmax_guards.hpp"

#include <cmath>

#include "compiler/passes/patterns.hpp"

namespace sofie {

namespace {

/// The condition and x of where(condition, 0, x).
std::pair<Value, Value> zeroed_where(Value y) {
  const auto sides = match(y, Fn::select);
  if (!sides || !(*sides)[0].value || (*sides)[1].value || (*sides)[1].number != 0) return {};
  return {(*sides)[0].value, (*sides)[2].value};
}

/// Whether x is `fn` of one input and, if given, of that number.
bool is_function_of_one(Value x, Fn fn, std::optional<double> number = {}) {
  const auto* map = made_by<op::Map>(x);
  if (!map || map->expr.root().fn != fn || map->expr.terms.size() != (number ? 3U : 2U) || x.node().inputs.size() != 1)
    return false;
  return !number || std::ranges::any_of(map->expr.terms, [&](const Expr::Term& term) {
    return term.fn == Fn::constant && term.value().double_at(0) == *number;
  });
}

/// A truth value is held as a bool, or as a count that is 0 for false.
struct Truth {
  /// Goes back through all that only reshapes, converts or negates it.
  explicit Truth(Value x) : origin(x) {
    for (;; origin = source(origin)) {
      const bool converts = is_function_of_one(origin, Fn::cast) &&
                            (origin.dtype() == DType::boolean || source(origin).dtype() == DType::boolean);
      const bool is_above_zero = is_function_of_one(origin, Fn::less, 0) && is_zero_first(origin);
      if (is_function_of_one(origin, Fn::equal, 0) ||
          (is_function_of_one(origin, Fn::invert) && origin.dtype() == DType::boolean))
        is_negated = !is_negated;
      else if (!converts && !is_above_zero && !made_by<op::Reshape>(origin))
        return;
    }
  }

  static bool is_zero_first(Value comparison) {
    const Expr& expr = made_by<op::Map>(comparison)->expr;
    return expr.terms[expr.root().args[0]].fn == Fn::constant;
  }

  Value origin;
  bool is_negated = false;
};

/// How the rows of a tensor with that shape were reduced to x.
std::optional<Reduction> reduction_of_rows(Value x, const Shape& shape) {
  const auto* reduce = made_by<op::Reduce>(x);
  return reduce && reduce->axis == x.rank() && source(x).shape() == shape ? std::optional(reduce->reduction)
                                                                          : std::nullopt;
}

bool is_minus_infinity_test(Value x) { return is_function_of_one(x, Fn::equal, -INFINITY); }

/// Whether the condition, with one element for each row of the scores, says that they are all minus infinity.
bool finds_blind_rows(Value condition, Value scores) {
  const Truth row(condition);
  if (is_minus_infinity_test(row.origin)) {
    Value peak = source(row.origin);
    if (made_by<op::Reshape>(peak)) peak = source(peak);
    return !row.is_negated && reduction_of_rows(peak, scores.shape()) == Reduction::maximum && source(peak) == scores;
  }
  const std::optional<Reduction> reduction = reduction_of_rows(row.origin, scores.shape());
  if (!reduction) return false;
  const Truth each(source(row.origin));
  if (!is_minus_infinity_test(each.origin) || source(each.origin) != scores) return false;
  // A narrow count would wrap around.
  const bool is_any =
      reduction == Reduction::maximum || (reduction == Reduction::sum && size_of(row.origin.dtype()) >= 4);
  const bool is_all = reduction == Reduction::minimum || reduction == Reduction::product;
  return each.is_negated == row.is_negated && (row.is_negated ? is_any : is_all);
}

}  // namespace

Value without_nan_guard(Value weights) {
  const auto [condition, x] = zeroed_where(weights);
  return condition && is_function_of_one(condition, Fn::is_nan) && source(condition) == x ? x : Value();
}

Value without_blind_guard(Value weights) {
  const auto [condition, x] = zeroed_where(weights);
  if (!x || !made_by<op::Softmax>(x) || !repeats_along(condition, -1)) return {};
  const Value per_row = source(condition);
  const bool is_aligned = std::equal(x.shape().begin(), x.shape().end() - 1, per_row.shape().begin());
  return is_aligned && finds_blind_rows(per_row, source(x)) ? x : Value();
}

}  // namespace sofie
