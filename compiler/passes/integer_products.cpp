// Takes the integer products of quantised models on the float kernels, exactly.
//
// A float holds every whole number up to 2^24. So a product whose partial sums provably stay below that has no rounding
// error in any order. One that might not is cut into parts that do, and those are added as integers.
#include <algorithm>
#include <cmath>

#include "compiler/passes/patterns.hpp"
#include "compiler/passes/ranges.hpp"
#include "compiler/passes/rules.hpp"

namespace sofie::rules {

namespace {

constexpr double exact_limit = 1 << 24;

/// An integer tensor as floats.
struct Whole {
  Value floats;
  Interval range;
};

class Converter {
 public:
  explicit Converter(Context& context) : context_(context) {}

  std::optional<Whole> convert(Value x, int depth = 8) {
    std::optional<Whole> result = depth == 0 ? std::nullopt : convert_node(x, depth - 1);
    return result && result->range.magnitude() <= exact_limit ? result : std::nullopt;
  }

  /// The largest that a partial sum can be, in units of the left side's magnitude.
  double column_weight(const Whole& weights, int summed_axes) {
    const Shape& shape = weights.floats.shape();
    const std::optional<Tensor> known = context_.known.tensor(weights.floats);
    const auto terms = static_cast<double>(product({shape.end() - 1 - summed_axes, shape.end() - 1}).bounds().high);
    if (!known || known->size() == 0 || summed_axes + 1 < std::ssize(shape)) return terms * weights.range.magnitude();
    std::vector<double> sums(known->shape().back());
    std::size_t position = 0;
    for (const float weight : known->as<float>()) sums[position++ % sums.size()] += std::abs(weight);
    return *std::max_element(sums.begin(), sums.end());
  }

  static int summed_axes(const Node& product) { return product.is<op::Conv>() ? product.inputs[1].rank() - 1 : 1; }

  static Value exact_product(const Node& node, Value x, Value weights) {
    Op op = node.op;
    (node.is<op::Conv>() ? std::get<op::Conv>(op).finish : std::get<op::MatMul>(op).finish).is_exact = true;
    return node.graph->add(op, {x, weights}, Type{DType::f32, node.types[0].shape});
  }

 private:
  std::optional<Whole> convert_node(Value x, int depth) {
    const Node& node = x.node();
    if (!is_integer(x.dtype())) return std::nullopt;
    if (const auto* known = node.as<op::Constant>(); known && known->value.size() > 0) {
      const std::vector<double> values = known->value.doubles();
      const auto [low, high] = std::minmax_element(values.begin(), values.end());
      return Whole{cast(x, DType::f32), {*low, *high}};
    }
    if (node.is_view()) {
      const std::optional<Whole> inner = convert(source(x), depth);
      if (!inner) return std::nullopt;
      return Whole{node.graph->add(node.op, {inner->floats}, Type{DType::f32, x.shape()}), inner->range};
    }
    if (size_of(x.dtype()) == 1)
      return Whole{cast(x, DType::f32), x.dtype() == DType::u8 ? Interval{0, 255} : Interval{-128, 127}};
    if (x.dtype() != DType::i32) return std::nullopt;
    if (const auto* map = node.as<op::Map>()) return convert_map(node, map->expr, depth);
    if (!is_product(x) || !context_.is_private(x)) return std::nullopt;
    const std::optional<Whole> left = convert(node.inputs[0], depth),
                               right = left ? convert(node.inputs[1], depth) : std::nullopt;
    if (!right) return std::nullopt;
    const double bound = left->range.magnitude() * column_weight(*right, summed_axes(node));
    return Whole{exact_product(node, left->floats, right->floats), {-bound, bound}};
  }

  std::optional<Whole> convert_map(const Node& node, const Expr& expr, int depth) {
    const Fn fn = expr.root().fn;
    if (fn != Fn::cast && fn != Fn::add && fn != Fn::subtract) return std::nullopt;
    std::vector<Whole> operands;
    for (const int arg : expr.root().args) {
      const Expr::Term& term = expr.terms[arg];
      if (!term.args.empty()) return std::nullopt;
      const std::optional<Whole> operand =
          convert(term.fn == Fn::operand ? node.inputs[term.payload] : constant(*node.graph, term.value()), depth);
      if (!operand) return std::nullopt;
      operands.push_back(*operand);
    }
    if (fn == Fn::cast) return operands[0];
    const Interval a = operands[0].range, b = operands[1].range;
    return Whole{apply(fn, {operands[0].floats, operands[1].floats}), fn == Fn::add ? a + b : a - b};
  }

  Context& context_;
};

/// Where the integers end as floats anyway, they never need to be integers.
Rewrite stay_in_floats(Node& node, Context& context) {
  const auto operands = match(node.result(), Fn::cast);
  if (!operands || !(*operands)[0].value || (*operands)[0].value.dtype() != DType::i32) return no_match();
  const Value x = (*operands)[0].value;
  const std::optional<Whole> whole = is_live(x) ? Converter(context).convert(x) : std::nullopt;
  return whole ? whole->floats : no_match();
}

/// An int32 bias from a weight file may be too large for a float, but its last byte and the rest are not. Adding the
/// byte is exact, and adding the rest then rounds once, as the cast would.
Rewrite add_unread_bias_in_floats(Node& node, Context& context) {
  constexpr int byte = 256;
  const auto operands = match(node.result(), Fn::cast);
  const Value total = operands ? (*operands)[0].value : Value();
  const auto* map = total && total.dtype() == DType::i32 ? made_by<op::Map>(total) : nullptr;
  if (!map || map->expr.root().fn != Fn::add || map->expr.terms.size() != 3 || total.node().inputs.size() != 2)
    return no_match();
  for (const int side : {0, 1}) {
    const Value sums = total.node().inputs[side], term = total.node().inputs[1 - side];
    const Value bias = made_by<op::Broadcast>(term) ? source(term) : term;
    if (bias.node().stage != Stage::weights_loaded || !is_live(sums)) continue;
    const std::optional<Whole> whole = Converter(context).convert(sums);
    if (!whole || whole->range.magnitude() + byte > exact_limit) continue;
    const Value low = apply(Fn::modulo, {bias, byte});
    const Value partial = whole->floats + cast(low, DType::f32);
    return partial + cast(bias - low, DType::f32);
  }
  return no_match();
}

Rewrite multiply_in_exact_parts(Node& node, Context& context) {
  if (!is_product(node.result()) || node.types[0].dtype != DType::i32) return no_match();
  Converter converter(context);
  const std::optional<Whole> x = converter.convert(node.inputs[0]), weights = converter.convert(node.inputs[1]);
  if (!x || !weights) return no_match();
  if (x->range.magnitude() * converter.column_weight(*weights, Converter::summed_axes(node)) <= exact_limit)
    return cast(Converter::exact_product(node, x->floats, weights->floats), DType::i32);

  const auto* conv = node.as<op::Conv>();
  const std::int64_t depth = weights->floats.dim(-2).constant().value_or(0);
  const double per_channel =
      x->range.magnitude() * weights->range.magnitude() * static_cast<double>(conv ? tap_count(conv->window) : 1);
  const auto step = static_cast<std::int64_t>(exact_limit / per_channel);
  if (depth == 0 || step == 0 || depth > 64 * step || (conv && conv->groups > 1))
    return declined("its sums could exceed what a float holds exactly");
  Value total;
  for (std::int64_t first = 0; first < depth; first += step) {
    const std::int64_t count = std::min(step, depth - first);
    const Value part = cast(
        Converter::exact_product(node, slice(x->floats, -1, first, count), slice(weights->floats, -2, first, count)),
        DType::i32);
    total = total ? total + part : part;
  }
  return total;
}

}  // namespace

Rules whole_floats() {
  return {{"keep whole numbers in floats", stay_in_floats},
          {"add an unread bias in floats", add_unread_bias_in_floats}};
}

Rules integer_products() { return {{"multiply in exact parts", multiply_in_exact_parts}}; }

}  // namespace sofie::rules
