#include "compiler/onnx/ops/arithmetic/einsum_equation.hpp"

#include <algorithm>
#include <set>

#include "compiler/ir/error.hpp"

namespace sofie::onnx {
namespace {

/// Ellipses line up at their ends, so their axes are numbered from there.
constexpr Label last_of_ellipsis = 128;

std::vector<std::string> split_at_commas(const std::string& text) {
  std::vector<std::string> parts(1);
  for (const char c : text) {
    if (c == ',') {
      parts.emplace_back();
    } else {
      parts.back() += c;
    }
  }
  return parts;
}

/// An ellipsis in the term stands for this many axes.
Subscripts expand(const std::string& term, std::ptrdiff_t ellipsis_rank) {
  const std::size_t ellipsis = term.find("...");
  Subscripts labels;
  for (std::size_t i = 0; i < term.size(); ++i) {
    if (i == ellipsis) {
      for (std::ptrdiff_t axis = ellipsis_rank; axis-- > 0;) labels += static_cast<Label>(last_of_ellipsis + axis);
      i += 2;
    } else if ((term[i] >= 'a' && term[i] <= 'z') || (term[i] >= 'A' && term[i] <= 'Z')) {
      labels += static_cast<Label>(term[i]);
    } else {
      throw invalid("'{}' is not made of letters and at most one ellipsis", term);
    }
  }
  return labels;
}

/// The ellipsis, then the letters that occur once, in the order of their codes.
Subscripts implicit_output(const std::multiset<Label>& used, std::ptrdiff_t ellipsis_rank) {
  Subscripts output = expand("...", ellipsis_rank);
  for (const Label label : used)
    if (label < last_of_ellipsis && used.count(label) == 1) output += label;
  return output;
}

}  // namespace

Equation parse_equation(const std::string& text, const std::vector<int>& ranks) try {
  std::string compact = text;
  std::erase(compact, ' ');
  const std::size_t arrow = compact.find("->");
  const std::vector<std::string> terms = split_at_commas(compact.substr(0, arrow));
  if (terms.size() != ranks.size())
    throw invalid("it has {} operands, but the node has {} inputs", terms.size(), ranks.size());

  Equation equation;
  std::multiset<Label> used;
  std::ptrdiff_t ellipsis_rank = 0;
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const std::ptrdiff_t unnamed = ranks[i] - std::ssize(expand(terms[i], 0));
    const Subscripts& labels = equation.inputs.emplace_back(expand(terms[i], unnamed));
    if (std::ssize(labels) != ranks[i]) throw invalid("'{}' does not fit an input with {} axes", terms[i], ranks[i]);
    used.insert(labels.begin(), labels.end());
    ellipsis_rank = std::max(ellipsis_rank, unnamed);
  }

  equation.output = arrow == std::string::npos ? implicit_output(used, ellipsis_rank)
                                               : expand(compact.substr(arrow + 2), ellipsis_rank);
  for (const Label label : equation.output) {
    if (!used.contains(label)) throw invalid("no operand has the label '{}'", static_cast<char>(label));
    if (std::ranges::count(equation.output, label) > 1)
      throw invalid("the output repeats the label '{}'", static_cast<char>(label));
  }
  return equation;
} catch (const Error& error) {
  throw error.within(fmt::format("equation '{}'", text));
}

}  // namespace sofie::onnx
