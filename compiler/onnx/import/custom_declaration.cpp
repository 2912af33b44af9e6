// Parses the declaration of a custom operator.
#include <algorithm>
#include <cctype>
#include <utility>

#include "compiler/ir/error.hpp"
#include "compiler/onnx/import/custom_operator.hpp"

namespace sofie::onnx {
namespace {

using Operand = CustomOperator::Operand;

class Parser {
 public:
  explicit Parser(const std::string& text) : rest_(text) {}

  CustomOperator parse() {
    op_.name = word("the operator's name", ".-");
    // The attributes are read last, so that symbols are numbered in the order of the function's parameters.
    const std::string_view attributes = accept("<") ? take_through('>') : ">";
    expect("(");
    list(")", [&] { op_.arguments.push_back(operand(false)); });
    const std::string_view after_inputs = std::exchange(rest_, attributes);
    list(">", [&] { op_.arguments.push_back(attribute()); });
    rest_ = after_inputs;
    expect("=>");
    expect("(");
    list(")", [&] { op_.results.push_back(operand(true)); });
    if (op_.results.empty()) throw invalid("an operator needs an output");
    expect("=");
    op_.function = word("the C++ function's name", ":");
    if (!accept("") || !rest_.empty()) throw expected("the end");
    return op_;
  }

 private:
  Error expected(std::string_view what) const {
    return invalid("expected {} {}", what, rest_.empty() ? "at the end" : fmt::format("at '{}'", rest_));
  }

  bool accept(std::string_view token) {
    while (!rest_.empty() && std::isspace(static_cast<unsigned char>(rest_[0])) != 0) rest_.remove_prefix(1);
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) throw expected(fmt::format("'{}'", token));
  }

  std::string_view take_through(char last) {
    const std::string_view taken = rest_.substr(0, std::min(rest_.find(last), rest_.size() - 1) + 1);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string word(std::string_view what, std::string_view also = "") {
    accept("");
    const std::string text(rest_.begin(), std::find_if_not(rest_.begin(), rest_.end(), [&](unsigned char c) {
                             return std::isalnum(c) != 0 || c == '_' || also.find(static_cast<char>(c)) != also.npos;
                           }));
    if (text.empty()) throw expected(what);
    rest_.remove_prefix(text.size());
    return text;
  }

  template <class Item>
  void list(std::string_view closing, const Item& item) {
    if (accept(closing)) return;
    do item();
    while (accept(","));
    expect(closing);
  }

  DType element_type() {
    const std::string name = word("an element type");
    for (int code = 0; code <= static_cast<int>(DType::u64); ++code)
      if (name_of(static_cast<DType>(code)) == name) return static_cast<DType>(code);
    throw invalid("'{}' is not an element type, such as float or int64", name);
  }

  Operand operand(bool is_result) {
    Operand operand{element_type()};
    if (!accept("[")) return operand;
    list("]", [&] {
      if (operand.extents.empty() && !operand.has_leading && accept("...")) {
        operand.has_leading = true;
        symbol("...", is_result);
      } else {
        operand.extents.push_back(is_result ? sum() : atom(false));
      }
    });
    return operand;
  }

  Operand attribute() {
    Operand attribute = operand(false);
    attribute.attribute = word("the attribute's name");
    if ((attribute.dtype != DType::f32 && attribute.dtype != DType::i64) || attribute.extents.size() > 1 ||
        attribute.has_leading)
      throw invalid("the attribute '{}' must be a float or an int64, or a list of them", attribute.attribute);
    return attribute;
  }

  Dim symbol(const std::string& name, bool must_exist) {
    for (const Dim& symbol : op_.symbols)
      if (symbol.atom()->name == name) return symbol;
    if (must_exist) throw invalid("an output has the extent '{}', which no input or attribute has", name);
    return op_.symbols.emplace_back(Dim::symbol(name));
  }

  Dim atom(bool in_result) {
    if (in_result && accept("(")) {
      Dim inner = sum();
      expect(")");
      return inner;
    }
    const std::string text = word("an extent");
    if (text.find_first_not_of("0123456789") != std::string::npos) return symbol(text, in_result);
    if (text.size() > 9) throw invalid("the extent {} is too large", text);
    return std::stoll(text);
  }

  Dim term() {
    for (Dim value = atom(true);;) {
      if (accept("*"))
        value = value * atom(true);
      else if (accept("/"))
        value = floor_div(value, atom(true));
      else
        return value;
    }
  }

  Dim sum() {
    for (Dim value = term();;) {
      if (accept("+"))
        value = value + term();
      else if (accept("-"))
        value = value - term();
      else
        return value;
    }
  }

  std::string_view rest_;
  CustomOperator op_;
};

}  // namespace

CustomOperator parse_custom_operator(const std::string& declaration) { return Parser(declaration).parse(); }

}  // namespace sofie::onnx
