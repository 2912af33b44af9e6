#include "emitters/routine/functions.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "compiler/eval/operators.hpp"
#include "emitters/text/text.hpp"

namespace sofie {

namespace {

using Term = Expr::Term;

Strings headers_for(Fn fn, DType type) {
  const bool is_double = type == DType::f64;
  if (fn == Fn::pow && is_double) return {"elementwise/power.hpp", "math/double_pow.hpp"};
  const char* const family = fn == Fn::pow || fn == Fn::remainder || fn == Fn::modulo ? "power"
                             : fn >= Fn::sin && fn <= Fn::atanh ? (is_double ? "double_trigonometry" : "trigonometry")
                             : fn >= Fn::exp && fn <= Fn::gelu  ? (is_double ? "double_activations" : "activations")
                                                                : "arithmetic";
  Strings headers{fmt::format("elementwise/{}.hpp", family)};
  if (is_double) headers.emplace_back("simd/doubles.hpp");
  return headers;
}

/// The compiler can make use of the others: integers as divisors, and zeros.
bool is_member(const Term& term) { return term.fn == Fn::constant && has_vectors(term.type) && term.payload != 0; }

/// With all those constants the same.
Expr pattern_of(Expr expr) {
  for (Term& term : expr.terms)
    if (is_member(term)) term.payload = 1;
  return expr;
}

/// A bool is a mask, and every other value a vector.
struct VectorSpelling {
  static std::string from_stored(const std::string& x, DType type) {
    return type == DType::boolean ? "(" + x + " != V(0.0F))" : x;
  }
  static std::string to_stored(const std::string& x, DType type) {
    return type == DType::boolean ? "fn::to_number<V>(" + x + ")" : x;
  }
  static std::string member(const std::string& name, DType /*type*/) { return "V(" + name + ")"; }
  static std::string constant(const Term& term) {
    return from_stored("V(" + float_literal(static_cast<float>(term.payload)) + ")", term.type);
  }
  static std::string convert(const Term& term, const std::string& x, const Term& from) {
    // A 16-bit float that is neither loaded nor stored is rounded when it is read.
    if (is_half(from.type) && from.fn != Fn::operand)
      return fmt::format("rt::rounded_to<{}>({})", cpp_type(from.type), x);
    return from_stored(to_stored(x, from.type), term.type);
  }
};

/// A bool is a bool, and a float or a double a vector of one lane.
struct ElementSpelling {
  static std::string from_stored(const std::string& x, DType type) {
    if (type == DType::f64) return "rt::ScalarOf<double>(" + x + ")";
    return type == DType::boolean ? "(" + x + " != 0)" : type == DType::f32 ? "rt::Scalar(" + x + ")" : x;
  }
  static std::string to_stored(const std::string& x, DType type) {
    return type == DType::boolean ? "std::uint8_t{" + x + "}" : has_vectors(type) ? x + ".raw" : x;
  }
  static std::string member(const std::string& name, DType type) { return from_stored(name, type); }
  static std::string constant(const Term& term) {
    if (term.type == DType::boolean) return term.payload != 0 ? "true" : "false";
    return from_stored(literal(term.value()), term.type);
  }
  static std::string convert(const Term& term, const std::string& x, const Term& from) {
    if (term.type == DType::boolean) return fmt::format("rt::convert<bool>({})", to_stored(x, from.type));
    return from_stored(fmt::format("rt::{}<{}>({})", term.fn == Fn::cast ? "convert" : "bit_cast", cpp_type(term.type),
                                   to_stored(x, from.type)),
                       term.type);
  }
};

template <class Spelling>
void write_body(CodeWriter& out, const Expr& expr) {
  constexpr std::size_t longest_unnamed = 36;
  std::vector<int> uses(expr.terms.size());
  for (const Term& term : expr.terms)
    for (const int arg : term.args) ++uses[arg];

  Strings texts;
  int named = 0, members = 0;
  for (const Term& term : expr.terms) {
    Strings args;
    for (const int arg : term.args) args.push_back(texts[arg]);
    std::string text;
    if (term.fn == Fn::operand) {
      text = Spelling::from_stored(fmt::format("x{}", term.payload), term.type);
    } else if (is_member(term)) {
      text = Spelling::member(fmt::format("c{}", members++), term.type);
    } else if (term.fn == Fn::constant) {
      text = Spelling::constant(term);
    } else if (term.fn == Fn::cast || term.fn == Fn::bit_cast) {
      text = Spelling::convert(term, args[0], expr.terms[term.args[0]]);
    } else {
      text = fmt::format("fn::{}({})", name_of(term.fn), fmt::join(args, ", "));
    }
    if (&term != &expr.root() && !args.empty() && (uses[texts.size()] > 1 || text.size() > longest_unnamed)) {
      out.line("const auto v{} = {};", ++named, text);
      text = fmt::format("v{}", named);
    }
    texts.push_back(std::move(text));
  }
  out.line("return {};", Spelling::to_stored(texts.back(), expr.root().type));
}

}  // namespace

std::string Functions::constants_of(const Expr& expr) {
  Strings values;
  for (const Term& term : expr.terms)
    if (is_member(term)) values.push_back(literal(term.value()));
  return braced(values);
}

const std::string& Functions::of(const Expr& expr, const std::vector<DType>& operands, Functor form) {
  const auto [entry, is_new] =
      names_.try_emplace({pattern_of(expr), operands, form}, fmt::format("Function{}", names_.size() + 1));
  if (is_new) define(entry->second, expr, operands, form);
  return entry->second;
}

const std::string& Functions::calling(const PortableKernel& kernel) {
  const auto [entry, is_new] = callers_.try_emplace(kernel.name, fmt::format("Kernel{}", callers_.size() + 1));
  if (!is_new) return entry->second;
  runtime_.require("elementwise/arithmetic.hpp");  // Whatever defines functions names their namespace.
  runtime_.require(kernel.header);
  out_.open("struct {}", entry->second);
  out_.line("template <class... Arguments>");
  out_.line("SOFIE_INLINE static void apply(Arguments... arguments) {{ rt::{}(arguments...); }}", kernel.name);
  out_.close("};");
  out_.blank();
  return entry->second;
}

const std::string& Functions::table_of(const Expr& expr) {
  const Tensor results = eval::table_of(expr);
  Strings entries;
  for (const std::uint8_t bits : results.as<std::uint8_t>()) entries.push_back(std::to_string(bits));
  const auto [entry, is_new] = tables_.try_emplace(entries, fmt::format("table{}", tables_.size() + 1));
  if (!is_new) return entry->second;
  runtime_.require("elementwise/arithmetic.hpp");
  out_.list(fmt::format("alignas(64) inline constexpr std::uint8_t {}[] = {{", entry->second), entries, "};");
  out_.blank();
  return entry->second;
}

void Functions::define(const std::string& name, const Expr& expr, const std::vector<DType>& operands, Functor form) {
  runtime_.require("core/convert.hpp");
  if (form == Functor::of_vectors) runtime_.require("simd/halves.hpp");
  for (const Term& term : expr.terms)
    for (const std::string& header : headers_for(term.fn, term.type)) runtime_.require(header);

  Strings parameters;
  for (const DType type : operands) {
    const std::size_t number = parameters.size();
    const auto reads = [&](const Term& term) { return term.fn == Fn::operand && term.payload == number; };
    parameters.push_back(form == Functor::of_vectors ? "const V&" : cpp_type(type));
    if (std::ranges::any_of(expr.terms, reads)) parameters.back() += fmt::format(" x{}", number);
  }
  out_.open("struct {}", name);
  if (form == Functor::of_vectors && lane_type(expr) == DType::f64) out_.line("using Number = double;");
  int members = 0;
  for (const Term& term : expr.terms)
    if (is_member(term)) out_.line("{} c{};", cpp_type(term.type), members++);
  if (form == Functor::of_vectors) out_.line("template <class V>");
  out_.list(fmt::format("SOFIE_INLINE {} apply(", form == Functor::of_vectors ? "V" : cpp_type(expr.root().type)),
            parameters, ") const {");
  out_.indent();
  if (form == Functor::of_vectors) {
    write_body<VectorSpelling>(out_, expr);
  } else {
    write_body<ElementSpelling>(out_, expr);
  }
  out_.close();
  out_.close("};");
  out_.blank();
}

}  // namespace sofie
