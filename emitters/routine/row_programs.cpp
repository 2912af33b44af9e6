// Row programs as C++, for runtime_templates/kernels/row_program.hpp and its twin under cuda/.
#include <fmt/ranges.h>

#include "compiler/plan/choices.hpp"
#include "emitters/routine/functions.hpp"
#include "emitters/text/text.hpp"

namespace sofie {

namespace {

using Pass = op::RowProgram::Pass;

/// The statements of `apply`, in which pass i has the function f<i>.
Strings statements_of(const Node& node) {
  Strings statements, values;
  for (const Value x : node.inputs) {
    const std::string name = fmt::format("x{}", values.size());
    values.push_back(x.rank() == node.inputs[0].rank() ? name : "rows.numbers(" + name + ")");
  }
  const std::vector<Pass>& passes = node.as<op::RowProgram>()->passes;
  int kept = 0;
  for (const Pass& pass : passes) {
    Strings arguments{fmt::format("f{}", statements.size())};
    for (const int number : pass.operands) arguments.push_back(values[number]);
    const std::string list = fmt::to_string(fmt::join(arguments, ", "));
    if (pass.kind == Pass::elements && &pass == &passes.back()) {
      statements.push_back(fmt::format("rows.store({});", list));
      return statements;
    }
    const std::string call = pass.kind == Pass::elements ? fmt::format("keep({}, {})", kept++, list)
                             : pass.kind == Pass::numbers
                                 ? fmt::format("combine({})", list)
                                 : fmt::format("template fold<rt::{}>({})", reducer(pass.reduction), list);
    values.push_back(fmt::format("v{}", statements.size()));
    statements.push_back(fmt::format("const auto {} = rows.{};", values.back(), call));
  }
  statements.push_back(fmt::format("rows.store_numbers({});", values.back()));
  return statements;
}

}  // namespace

std::string Functions::constants_of(const op::RowProgram& program) {
  Strings functions;
  for (const Pass& pass : program.passes) functions.push_back(constants_of(pass.expr));
  return braced(functions);
}

const std::string& Functions::of_row_program(const Node& node, bool is_for_gpu) {
  const std::vector<Pass>& passes = node.as<op::RowProgram>()->passes;
  CodeWriter body;
  if (node.as<op::RowProgram>()->lanes() == DType::f64) body.line("using Number = double;");
  body.line("static constexpr int kept = {};", std::count_if(passes.begin(), passes.end() - 1, [](const Pass& pass) {
              return pass.kind == Pass::elements;
            }));
  body.line("static constexpr bool gives_rows = {};", passes.back().kind == Pass::elements);
  for (std::size_t i = 0; i < passes.size(); ++i)
    body.line("{} f{};", of(passes[i].expr, operand_types(passes[i].expr), Functor::of_vectors), i);

  Strings types{"class Group"}, parameters{"const Group& rows"};
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    types.push_back(fmt::format("class X{}", i));
    parameters.push_back(fmt::format("const X{0}& x{0}", i));
  }
  body.list("template <", types, ">");
  body.list(is_for_gpu ? "__device__ void apply(" : "SOFIE_INLINE void apply(", parameters, ") const {");
  body.indent();
  for (const std::string& statement : statements_of(node)) body.line("{}", statement);
  body.close();

  const auto [entry, is_new] = programs_.try_emplace(body.text(), fmt::format("RowProgram{}", programs_.size() + 1));
  if (!is_new) return entry->second;
  out_.open("struct {}", entry->second);
  out_.paste(body.text());
  out_.close("};");
  out_.blank();
  return entry->second;
}

}  // namespace sofie
