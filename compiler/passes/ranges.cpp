#include "compiler/passes/ranges.hpp"

#include <cmath>

namespace sofie {

namespace {

Interval hull(const Interval& a, const Interval& b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }

Interval absolute(const Interval& x) { return {x.distance_from(0), x.magnitude()}; }

Interval times(const Interval& a, const Interval& b) {
  const auto mul = [](double x, double y) { return x == 0 || y == 0 ? 0 : x * y; };
  const auto [low, high] =
      std::minmax({mul(a.low, b.low), mul(a.low, b.high), mul(a.high, b.low), mul(a.high, b.high)});
  return {low, high};
}

Interval of_function(Quantity x, const std::vector<Interval>& in) {
  const auto rising = [&](double (*f)(double)) { return Interval{f(in[0].low), f(in[0].high)}; };
  switch (x.fn()) {
    case Fn::cast:
      return in[0];
    case Fn::add:
      return in[0] + in[1];
    case Fn::subtract:
      return in[0] - in[1];
    case Fn::multiply:
      return x.args()[0] == x.args()[1] ? times(absolute(in[0]), absolute(in[0])) : times(in[0], in[1]);
    case Fn::divide:
      return in[1].distance_from(0) > 0 ? times(in[0], {1 / in[1].high, 1 / in[1].low}) : Interval{};
    case Fn::pow:
      return in[1] == Interval{2, 2} ? times(absolute(in[0]), absolute(in[0])) : Interval{};
    case Fn::minimum:
    case Fn::at_most:
      return {std::min(in[0].low, in[1].low), std::min(in[0].high, in[1].high)};
    case Fn::maximum:
    case Fn::at_least:
      return {std::max(in[0].low, in[1].low), std::max(in[0].high, in[1].high)};
    case Fn::negate:
      return -in[0];
    case Fn::abs:
      return absolute(in[0]);
    case Fn::select:
      return hull(in[1], in[2]);
    case Fn::sqrt:
      return rising([](double v) { return std::sqrt(std::max(v, 0.0)); });
    case Fn::exp:
      return rising([](double v) { return std::exp(v); });
    case Fn::expm1:
      return rising([](double v) { return std::expm1(v); });
    case Fn::log:
      return rising([](double v) { return std::log(std::max(v, 0.0)); });
    case Fn::log1p:
      return rising([](double v) { return std::log1p(std::max(v, -1.0)); });
    case Fn::tanh:
      return rising([](double v) { return std::tanh(v); });
    case Fn::sigmoid:
      return rising([](double v) { return 1 / (1 + std::exp(-v)); });
    case Fn::erf:
      return rising([](double v) { return std::erf(v); });
    case Fn::softplus:
      return rising([](double v) { return std::max(v, 0.0) + std::log1p(std::exp(-std::abs(v))); });
    default:
      return {};
  }
}

Interval of_elements(const Tensor& tensor) {
  constexpr std::int64_t most_to_read = 1 << 16;
  if (tensor.size() == 0 || tensor.size() > most_to_read) return {};
  const std::vector<double> values = tensor.doubles();
  const auto [low, high] = std::minmax_element(values.begin(), values.end());
  return {*low, *high};
}

}  // namespace

Interval Ranges::of(Quantity x, int reach) {
  if (const auto found = found_.find(x); found != found_.end()) return found->second;
  if (x.fn() == Fn::constant) return of_elements(x.term()->value());
  if (x.dtype() == DType::boolean) return {0, 1};
  if (reach == 0) return {};
  if (is_integer(x.dtype())) return found_[x] = of_integers(x, reach - 1);

  std::vector<Interval> args;
  for (const Quantity arg : x.args()) args.push_back(of(arg, reach - 1));
  const Interval range = x.term() ? of_function(x, args) : of_result(x.node(), reach - 1);
  // Rounding keeps the order of numbers, so the rounded bounds hold for the rounded elements.
  const auto rounded = [&](double bound) { return Tensor::scalar(x.dtype(), bound).double_at(0); };
  return found_[x] = range.low <= range.high ? Interval{rounded(range.low), rounded(range.high)} : Interval{};
}

Interval Ranges::of_integers(Quantity x, int reach) {
  std::vector<Interval> args;
  for (const Quantity arg : x.args()) args.push_back(is_float(arg.dtype()) ? Interval{} : of(arg, reach));
  const Fn fn = x.fn();
  if ((fn >= Fn::minimum && fn <= Fn::at_most) || fn == Fn::select) return of_function(x, args);
  if (fn == Fn::modulo && args[1].low > 0) return {0, args[1].high - 1};

  // Other functions may wrap around, and doubles hold only so many integers.
  const auto is_exact = [](const Interval& range) { return range.magnitude() < 0x1p53; };
  const bool is_followed = fn == Fn::cast || fn == Fn::add || fn == Fn::subtract || fn == Fn::multiply;
  const Interval range = !x.term()                                            ? of_result(x.node(), reach)
                         : is_followed && std::ranges::all_of(args, is_exact) ? of_function(x, args)
                                                                              : Interval{};
  const double count = std::ldexp(1.0, 8 * static_cast<int>(size_of(x.dtype())));
  const Interval of_type = is_unsigned(x.dtype()) ? Interval{0, count - 1} : Interval{-count / 2, count / 2 - 1};
  return is_exact(range) && hull(range, of_type) == of_type ? range : of_type;
}

Interval Ranges::of_result(const Node& node, int reach) {
  if (const auto* check = node.as<op::CheckIndex>())
    return {0, std::max(static_cast<double>(check->extent.bounds().high) - 1, 0.0)};
  if (const auto* constant = node.as<op::Constant>()) return of_elements(constant->value);
  if (node.is_view() || node.is<op::Gather>() || node.is<op::GatherElements>()) return of(node.inputs[0], reach);
  if (const auto* product = node.as<op::MatMul>()) return {product->finish.low, product->finish.high};
  if (const auto* product = node.as<op::Conv>()) return {product->finish.low, product->finish.high};
  if (const auto* fold = node.as<op::Reduce>(); fold && fold->reduction == Reduction::sum) {
    const Bounds count = node.inputs[0].dim(fold->axis).bounds();
    return times(of(node.inputs[0], reach), {static_cast<double>(count.low), static_cast<double>(count.high)});
  }
  if (!node.is<op::Concat>()) return {};
  Interval all = of(node.inputs[0], reach);
  for (const Value part : node.inputs) all = hull(all, of(part, reach));
  return all;
}

}  // namespace sofie
