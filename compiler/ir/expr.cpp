#include "compiler/ir/expr.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

namespace sofie {

Tensor Expr::Term::value() const {
  Tensor tensor(type, {});
  std::memcpy(tensor.bytes().data(), &payload, size_of(type));
  return tensor;
}

int Expr::add(Term term) {
  const auto position = std::find(terms.begin(), terms.end(), term) - terms.begin();
  if (position == std::ssize(terms)) terms.push_back(std::move(term));
  return static_cast<int>(position);
}

int Expr::add_constant(const Tensor& tensor) {
  Term term{Fn::constant, tensor.dtype()};
  std::memcpy(&term.payload, tensor.bytes().data(), size_of(term.type));
  return add(term);
}

int Expr::add_all(const Expr& other, const std::vector<int>& operands) {
  std::vector<int> positions;
  for (Term term : other.terms) {
    for (int& arg : term.args) arg = positions[arg];
    positions.push_back(term.fn == Fn::operand ? operands.at(term.payload) : add(term));
  }
  return positions.back();
}

Expr Expr::rooted_at(int position) const {
  std::vector<bool> needed(position + 1);
  needed[position] = true;
  for (int i = position; i >= 0; --i)
    if (needed[i])
      for (const int arg : terms[i].args) needed[arg] = true;

  Expr kept;
  std::vector<int> positions(position + 1);
  for (int i = 0; i <= position; ++i) {
    if (!needed[i]) continue;
    positions[i] = static_cast<int>(kept.terms.size());
    kept.terms.push_back(terms[i]);
    for (int& arg : kept.terms.back().args) arg = positions[arg];
  }
  return kept;
}

std::string to_string(const Expr& expr) {
  std::vector<int> uses(expr.terms.size());
  for (const Expr::Term& term : expr.terms)
    for (const int arg : term.args) ++uses[arg];

  std::string definitions;
  std::vector<std::string> texts;
  for (const Expr::Term& term : expr.terms) {
    std::vector<std::string_view> args;
    for (const int arg : term.args) args.emplace_back(texts[arg]);
    const bool is_cast = term.fn == Fn::cast || term.fn == Fn::bit_cast;
    std::string text = fmt::format("{}{}({})", name_of(term.fn), is_cast ? fmt::format("<{}>", name_of(term.type)) : "",
                                   fmt::join(args, ", "));
    if (term.fn == Fn::operand) {
      text = fmt::format("${}", term.payload);
    } else if (term.fn == Fn::constant) {
      text = is_float(term.type) ? fmt::format("{:g}", term.value().double_at(0))
                                 : fmt::format("{}", term.value().int_at(0));
    } else if (uses[texts.size()] > 1) {
      definitions += fmt::format("t{} = {}; ", texts.size(), text);
      text = fmt::format("t{}", texts.size());
    }
    texts.push_back(std::move(text));
  }
  return definitions + texts.back();
}

bool is_vectorisable(const Expr& expr, DType lanes) {
  const auto is_native = [&](DType type) { return type == lanes || type == DType::boolean; };
  const auto fits = [&](const Expr::Term& term) {
    if (term.fn == Fn::operand) return true;
    if (term.fn != Fn::cast)
      return term.fn != Fn::bit_cast && is_native(term.type) &&
             std::all_of(term.args.begin(), term.args.end(), [&](int arg) { return is_native(expr.terms[arg].type); });
    const Expr::Term& from = expr.terms[term.args[0]];
    if (!is_native(from.type)) return term.type == lanes && (from.fn == Fn::operand || is_half(from.type));
    return is_native(term.type) || (is_half(term.type) && lanes == DType::f32) || &term == &expr.root();
  };
  return std::all_of(expr.terms.begin(), expr.terms.end(), fits) &&
         std::any_of(expr.terms.begin(), expr.terms.end(),
                     [&](const Expr::Term& term) { return term.type == lanes || term.fn >= Fn::both; });
}

std::optional<DType> lane_type(const Expr& expr) {
  for (const DType lanes : {DType::f32, DType::f64})
    if (is_vectorisable(expr, lanes)) return lanes;
  return std::nullopt;
}

bool is_table(const Expr& expr) {
  const std::vector<DType> operands = operand_types(expr);
  return operands.size() == 1 && is_byte(operands[0]) && is_byte(expr.root().type);
}

std::optional<int> clamped_to_byte(const Expr& expr) {
  const Expr::Term& root = expr.root();
  if (root.fn != Fn::cast || !is_byte(root.type)) return std::nullopt;
  const double lowest = is_unsigned(root.type) ? 0 : -128;
  int position = root.args[0];
  for (const Fn side : {Fn::at_most, Fn::at_least}) {
    const Expr::Term& clamp = expr.terms[position];
    if (clamp.fn != side || clamp.type != DType::f32 || expr.terms[clamp.args[1]].fn != Fn::constant)
      return std::nullopt;
    const double limit = expr.terms[clamp.args[1]].value().double_at(0);
    if (!(limit >= lowest && limit <= lowest + 255)) return std::nullopt;
    position = clamp.args[0];
  }
  return position;
}

std::vector<DType> operand_types(const Expr& expr) {
  std::vector<DType> types;
  for (const Expr::Term& term : expr.terms) {
    if (term.fn != Fn::operand) continue;
    types.resize(std::max<std::size_t>(types.size(), term.payload + 1));
    types[term.payload] = term.type;
  }
  return types;
}

bool is_costly(const Expr& expr) {
  return std::ranges::any_of(expr.terms, [](const Expr::Term& term) { return is_costly(term.fn); });
}

}  // namespace sofie
