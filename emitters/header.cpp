#include "emitters/header.hpp"

#include <algorithm>

#include "compiler/ir/hash.hpp"
#include "emitters/clad.hpp"
#include "emitters/describe.hpp"
#include "emitters/dimension_tables.hpp"
#include "emitters/model.hpp"
#include "emitters/session.hpp"

namespace sofie {

namespace {

/// The model's names that look like macros, such as EOF. A program may have defined them.
std::set<std::string> possible_macros(const Interface& interface) {
  std::set<std::string> names;
  for (const auto* ports : {&interface.inputs, &interface.outputs})
    for (const Interface::Port& port : *ports) names.insert(port.identifier);
  for (const Interface::Dimension& dimension : interface.dimensions()) names.insert(dimension.identifier);
  std::erase_if(names, [](const std::string& name) { return name[0] < 'A' || name[0] > 'Z'; });
  return names;
}

std::string model_text(Unit& unit) {
  CodeWriter out;
  out.line("namespace rt = ::{};", unit.runtime.name_space());
  out.line("using rt::BFloat16;");
  out.line("using rt::Float16;");
  out.blank();
  write_result_types(out, unit);
  write_dimension_tables(out, unit);
  write_model(out, unit);
  SessionWriter session(unit.options.split);
  write_session(session, unit);
  out.paste(session.header.text());
  if (unit.constants.has_bytes()) {
    out.line("namespace detail {{");
    unit.constants.write(out);
    out.line("}}  // namespace detail");
    out.blank();
  }
  return out.text();
}

}  // namespace

std::string write_header(Unit& unit) {
  const std::string model = model_text(unit), name = "SOFIE_" + unit.options.name;
  // Two libraries in one process may each hold a different model of this name.
  const std::string version = Hash().add(name).add(model).hex();
  const std::set<std::string> macros = possible_macros(unit.interface);

  CodeWriter out;
  write_introduction(out, unit.interface, unit.program, unit.options, unit.has_weight_file());
  out.line("#ifndef SOFIE_MODEL_{0}\n#define SOFIE_MODEL_{0}\n", version);
  for (const std::string& file : unit.options.includes) out.line("#include \"{}\"", file);
  out.paste(unit.runtime.opening());
  out.blank();
  for (const std::string& file : unit.standard_headers) out.line("#include <{}>", file);
  out.blank();
  for (const std::string& macro : macros) out.line("#pragma push_macro(\"{0}\")\n#undef {0}", macro);
  out.line("\nnamespace {} {{\ninline namespace model_{} {{\n", name, version);
  out.paste(model);
  out.line("}}  // namespace model_{}\n}}  // namespace {}\n", version, name);
  out.line("namespace TMVA_{0} = {0};\n", name);
  write_clad_derivatives(out, unit, "model_" + version);
  for (const std::string& macro : macros) out.line("#pragma pop_macro(\"{}\")", macro);
  out.paste(unit.runtime.closing());
  out.line("#endif");
  return out.text();
}

}  // namespace sofie
