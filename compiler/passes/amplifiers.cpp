#include "compiler/passes/amplifiers.hpp"

#include <cmath>

namespace sofie {

namespace {

/// An edge is safe from this far away. To be above 0 is not enough: after Relu and an epsilon of 1e-8, noise of 1e-6
/// still changes a quotient a hundredfold.
constexpr double safe_distance = 1.0 / 16;
/// A divisor below this makes noise in the dividend as large as a result. The root of a normalisation's epsilon is not.
constexpr double tiny_divisor = 1.0 / 1024;

bool is_comparison(Quantity x) { return x.fn() == Fn::equal || x.fn() == Fn::less || x.fn() == Fn::less_equal; }

/// Whether the two sides of a selection meet where its condition changes, as in LeakyRelu and Elu.
bool is_seamless(Quantity select, Ranges& ranges) {
  const std::vector<Quantity> args = select.args(), compared = args[0].args();
  if (!is_comparison(args[0]) || args[0].fn() == Fn::equal) return false;
  for (const int side : {0, 1}) {
    if (args[1] == compared[side] && args[2] == compared[1 - side]) return true;
    const Interval threshold = compared[side].is_live() ? Interval{} : ranges.of(compared[side]);
    if (!threshold.is_point()) continue;
    Ranges there(8);
    there.assume(compared[1 - side], threshold);
    if (there.of(args[1]).is_point() && there.of(args[1]) == there.of(args[2])) return true;
  }
  return false;
}

/// As the count of valid pixels under a window, plus an epsilon: where that is tiny, the dividend is often exactly 0.
bool divides_by_tiny(Quantity x, Ranges& ranges) {
  return x.fn() == Fn::divide && x.args()[1].is_live() && ranges.of(x.args()[1]).distance_from(0) < tiny_divisor;
}

bool is_tiny_reciprocal(Quantity x, Ranges& ranges) { return divides_by_tiny(x, ranges) && !x.args()[0].is_live(); }

/// As in Clip(count * 1e6, 0, 1) or Sigmoid(x / 1e-6), which are steps in all but name.
bool is_steep(Quantity x, int arg, Ranges& ranges) {
  const Quantity other = x.args()[1 - arg];
  if (other.is_live()) return false;
  if (x.fn() == Fn::divide) return arg == 0 && ranges.of(other).magnitude() < tiny_divisor;
  return ranges.of(other).distance_from(0) > 1 / tiny_divisor;
}

bool is_sum(Quantity x) { return x.fn() == Fn::add || x.fn() == Fn::subtract; }

/// Whether adding `other` rounds `x` coarsely, as (x + 1.5 * 2^23) - 1.5 * 2^23 does to an integer.
bool rounds_by_adding(Quantity x, Quantity other, Ranges& ranges) {
  if (other.is_live()) return false;
  if (ranges.of(other).distance_from(0) > large_addend) return true;

  // A tensor that is large only in places may be a mask, so it takes two in a row.
  const std::optional<Quantity> first = fixed_addend(x.underlying());
  if (!first) return false;
  const Quantity second = other.underlying();
  const auto is_large_in_places = [&](Quantity y) {
    return std::isfinite(ranges.of(y).magnitude()) && ranges.of(y).magnitude() > large_addend;
  };
  // Of the weights of a file, only the pattern can be seen: one weight twice, or two single numbers.
  const auto is_single_weight = [](Quantity y) {
    return y.node().is<op::Parameter>() && product(y.node().types[0].shape) == 1;
  };
  return (is_large_in_places(*first) && is_large_in_places(second)) ||
         (*first == second && second.node().is<op::Parameter>()) ||
         (is_single_weight(*first) && is_single_weight(second));
}

std::vector<Amplified> amplified_floats(Quantity term, Ranges& ranges) {
  const std::vector<Quantity> args = term.args();
  std::vector<Amplified> found;
  const auto note_if = [&](bool holds, int arg, std::string_view by) {
    if (holds) found.push_back({args[arg], by});
  };
  const auto nears = [&](int arg, double edge) {
    return args[arg].is_live() && ranges.of(args[arg]).distance_from(edge) < safe_distance;
  };
  switch (term.fn()) {
    case Fn::cast:
      note_if(!is_float(term.dtype()), 0, "a cast to integer or bool");
      break;
    case Fn::bit_cast:
    case Fn::floor:
    case Fn::ceil:
    case Fn::round_even:
      note_if(true, 0, "a rounding or a quantiser");
      break;
    case Fn::sign:
      note_if(true, 0, "a sign");
      break;
    case Fn::remainder:
    case Fn::modulo:
      for (const int arg : {0, 1}) note_if(true, arg, "a remainder");
      break;
    case Fn::add:
    case Fn::subtract:
      for (const int arg : {0, 1})
        note_if(rounds_by_adding(args[arg], args[1 - arg], ranges), arg, "a sum that may be meant to round");
      break;
    case Fn::multiply:
      for (const int arg : {0, 1}) {
        note_if(is_tiny_reciprocal(args[1 - arg].underlying(), ranges), arg, "a division by what may be near 0");
        note_if(is_steep(term, arg, ranges), arg, "a large factor");
      }
      break;
    case Fn::divide:
      note_if(divides_by_tiny(term, ranges), 0, "a division by what may be near 0");
      note_if(is_steep(term, 0, ranges), 0, "a tiny divisor");
      note_if(nears(1, 0), 1, "a divisor that may be near 0");
      break;
    case Fn::sqrt:
      note_if(nears(0, 0), 0, "a root of what may be near 0");
      break;
    case Fn::log:
    case Fn::log1p:
      note_if(nears(0, term.fn() == Fn::log ? 0 : -1), 0, "a logarithm of what may be near 0");
      break;
    case Fn::pow: {
      const Interval exponent = ranges.of(args[1]);
      const bool is_polynomial = exponent.is_point() && exponent.low >= 0 && exponent.low == std::floor(exponent.low);
      note_if(!is_polynomial && nears(0, 0), 0, "a power of what may be near 0");
      note_if(!(ranges.of(args[0]).low > 0), 1, "the exponent of what may not be positive");
      break;
    }
    case Fn::asin:
    case Fn::acos:
    case Fn::atanh:
    case Fn::acosh:
      note_if(nears(0, 1) || nears(0, -1), 0, "an inverse function of what may be near 1 or -1");
      break;
    case Fn::tan:
      note_if(true, 0, "a tangent, which has poles");
      break;
    default:
      break;
  }
  return found;
}

}  // namespace

std::optional<Quantity> fixed_addend(Quantity sum) {
  std::vector<Quantity> terms = is_sum(sum) ? sum.args() : std::vector<Quantity>{};
  const Node& product = sum.node();
  if ((product.is<op::MatMul>() || product.is<op::Conv>()) && product.inputs.size() > 2) terms = {product.inputs[2]};
  for (const Quantity arg : terms)
    if (!arg.is_live()) return arg.underlying();
  return std::nullopt;
}

std::vector<Amplified> amplified_by(Quantity term, Ranges& ranges) {
  const std::vector<Quantity> args = term.args();
  if (args.empty() || (term.fn() == Fn::select && is_seamless(term, ranges))) return {};
  if (is_float(args[0].dtype())) return amplified_floats(term, ranges);
  std::vector<Amplified> found;
  for (const Quantity arg : args)
    for (const Amplified& each : decided_by_use(arg)) found.push_back(each);
  return found;
}

std::vector<Amplified> decided_by_use(Quantity x) {
  if (is_comparison(x)) return {{x.args()[0], "a comparison"}, {x.args()[1], "a comparison"}};
  if (x.node().is<op::TopK>() && x.index() == 1) return {{x.node().inputs[0], "a ranking, which may have ties"}};
  return {};
}

}  // namespace sofie
