// Keeps quantised tensors as bytes between the layers. No result changes.
//
// Whatever a model does to one byte, between a dequantiser and the last quantiser, has only 256 results. These rules
// make it one map, which a CPU looks up in a table, and drop it if the table shows that it does nothing.
#include <algorithm>
#include <cmath>
#include <map>

#include "compiler/eval/operators.hpp"
#include "compiler/passes/patterns.hpp"
#include "compiler/passes/ranges.hpp"
#include "compiler/passes/rules.hpp"

namespace sofie::rules {

namespace {

/// A tensor, as an elementwise function of one other.
struct FunctionOf {
  Value source;
  Expr expr;

  Value applied_to(Value x) const { return x.graph().add(op::Map{expr}, {x}, Type{expr.root().type, x.shape()}); }
  /// `inner` gives this function's operand.
  FunctionOf after(const FunctionOf& inner) const {
    Expr both = inner.expr;
    return {inner.source, both.rooted_at(both.add_all(expr, {static_cast<int>(both.terms.size()) - 1}))};
  }
};

/// Follows maps back to bytes, or to whatever else they start from.
class Tracer {
 public:
  explicit Tracer(bool passes_tables = false) : passes_tables_(passes_tables) {}

  /// Nothing, if they start from several tensors.
  std::optional<FunctionOf> trace(Value x) && {
    const std::optional<int> result = made_by<op::Map>(x) ? through(x.node()) : std::nullopt;
    return result && source_ ? std::optional(FunctionOf{source_, expr_.rooted_at(*result)}) : std::nullopt;
  }

 private:
  static constexpr std::size_t most_maps = 128;

  std::optional<int> through(const Node& map) {
    if (++maps_ > most_maps) return std::nullopt;
    std::vector<int> operands;
    for (const Value input : map.inputs) {
      const std::optional<int> operand = term_of(input);
      if (!operand) return std::nullopt;
      operands.push_back(*operand);
    }
    return expr_.add_all(map.as<op::Map>()->expr, operands);
  }

  std::optional<int> term_of(Value x) {
    if (const auto known = terms_.find(x); known != terms_.end()) return known->second;
    const auto* map = made_by<op::Map>(x);
    if (map && (!is_byte(x.dtype()) || (passes_tables_ && is_table(map->expr)))) return terms_[x] = through(x.node());
    if (source_) return std::nullopt;
    source_ = x;
    return terms_[x] = expr_.add_operand(0, x.dtype());
  }

  bool passes_tables_;
  Value source_;
  Expr expr_;
  std::map<Value, std::optional<int>> terms_;
  std::size_t maps_ = 0;
};

std::optional<FunctionOf> function_of_bytes(Value x, bool passes_tables = false) {
  const std::optional<FunctionOf> f = Tracer(passes_tables).trace(x);
  return f && is_byte(f->source.dtype()) ? f : std::nullopt;
}

bool gives_bytes(Node& node) { return node.is<op::Map>() && is_byte(node.types[0].dtype) && is_live(node.result()); }

Rewrite join_function_of_byte(Node& node, Context& /*context*/) {
  if (!gives_bytes(node)) return no_match();
  const std::optional<FunctionOf> nearest = function_of_bytes(node.result());
  if (nearest && eval::table_of(nearest->expr) == eval::every_byte(nearest->source.dtype())) return nearest->source;
  const std::optional<FunctionOf> furthest = function_of_bytes(node.result(), true), f = furthest ? furthest : nearest;
  return f && node.inputs != Values{f->source} ? f->applied_to(f->source) : no_match();
}

/// If x only rearranges a function of bytes, that function of the rearranged bytes.
std::optional<FunctionOf> with_bytes_moved(Value x) {
  const Node& node = x.node();
  if (!node.is_view() && !node.is<op::Gather>()) return function_of_bytes(x);
  std::optional<FunctionOf> f = with_bytes_moved(source(x));
  if (!f) return std::nullopt;
  Values inputs = node.inputs;
  inputs[0] = f->source;
  f->source = node.graph->add(node.op, inputs, Type{inputs[0].dtype(), x.shape()});
  return f;
}

/// Whether no greater byte gives less, or a zero of the other sign.
bool keeps_order(const FunctionOf& f) {
  std::vector<double> results = eval::table_of(f.expr).doubles();
  if (f.source.dtype() == DType::i8) std::rotate(results.begin(), results.begin() + 128, results.end());
  const auto is_wrong = [](double a, double b) { return !(a < b) && (a != b || std::signbit(a) != std::signbit(b)); };
  return std::ranges::adjacent_find(results, is_wrong) == results.end();
}

/// The same for maxima. That of nothing but padding is then the lowest byte's, which `quantiser` must not tell apart.
std::optional<FunctionOf> with_bytes_pooled(Value x, const FunctionOf& quantiser) {
  const auto* pool = made_by<op::Pool>(x);
  const auto* fold = made_by<op::Reduce>(x);
  if ((pool ? pool->reduction : fold ? fold->reduction : Reduction::sum) != Reduction::maximum) return std::nullopt;
  std::optional<FunctionOf> f = with_bytes_moved(source(x));
  if (!f || !keeps_order(*f)) return std::nullopt;
  const auto of_nothing = [](const FunctionOf& g) {
    return eval::mapped(g.expr, {eval::neutral_element(Reduction::maximum, g.source.dtype())}, {});
  };
  if (of_nothing(quantiser) != of_nothing(quantiser.after(*f))) return std::nullopt;
  f->source = x.graph().add(x.node().op, {f->source}, Type{f->source.dtype(), x.shape()});
  return f;
}

Rewrite move_bytes(Node& node, Context& context) {
  const std::optional<FunctionOf> quantiser = gives_bytes(node) ? Tracer().trace(node.result()) : std::nullopt;
  if (!quantiser || !is_float(quantiser->source.dtype())) return no_match();
  const Value x = quantiser->source;
  if (const auto* join = made_by<op::Concat>(x); join && context.is_private(x)) {
    Values parts;
    for (const Value part : x.node().inputs) parts.push_back(quantiser->applied_to(part));
    return concat(parts, join->axis);
  }
  std::optional<FunctionOf> f = with_bytes_pooled(x, *quantiser);
  if (!f) f = with_bytes_moved(x);
  return f ? quantiser->after(*f).applied_to(f->source) : no_match();
}

/// A sum with 1.5 * 2^23 rounds whatever is below 2^22, and the clamp hides what it does to the rest.
Rewrite round_by_adding(Node& node, Context& /*context*/) {
  constexpr double rounder = 0x1.8p23, largest_shift = 1 << 16;
  const auto* map = node.as<op::Map>();
  const std::optional<int> clamped = map && !is_table(map->expr) ? clamped_to_byte(map->expr) : std::nullopt;
  if (!clamped) return no_match();
  Expr expr = map->expr;
  const Expr::Term shifted = expr.terms[*clamped];
  const bool has_shift = shifted.fn == Fn::add;
  const Expr::Term rounded = has_shift ? expr.terms[shifted.args[0]] : shifted;
  const Interval shift = has_shift ? Ranges().of(Quantity(node, shifted.args[1])) : Interval{0, 0};
  if (rounded.fn != Fn::round_even || shift.magnitude() > largest_shift) return no_match();

  const auto plus = [&](int a, int b) { return expr.add({Fn::add, DType::f32, {a, b}}); };
  const auto number = [&](double value) { return expr.add_constant(Tensor::scalar(DType::f32, value)); };
  const bool is_constant = !has_shift || expr.terms[shifted.args[1]].fn == Fn::constant;
  const bool is_whole = is_constant && shift.low == std::round(shift.low);
  int result = plus(plus(rounded.args[0], number(rounder)), number((is_whole ? shift.low : 0) - rounder));
  if (!is_whole) result = plus(result, shifted.args[1]);

  const Expr::Term cast = map->expr.root(), high = expr.terms[cast.args[0]], low = expr.terms[high.args[0]];
  for (Expr::Term step : {low, high, cast}) {
    step.args[0] = result;
    result = expr.add(step);
  }
  return node.graph->add(op::Map{expr.rooted_at(result)}, node.inputs, node.types[0]);
}

}  // namespace

Rules byte_functions() { return {{"join a function of one byte", join_function_of_byte}, {"move bytes", move_bytes}}; }

Rules quick_quantisers() { return {{"round by adding", round_by_adding}}; }

}  // namespace sofie::rules
