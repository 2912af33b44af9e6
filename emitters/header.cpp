#include "emitters/header.hpp"

#include "compiler/ir/hash.hpp"
#include "emitters/clad.hpp"
#include "emitters/describe.hpp"
#include "emitters/dimension_tables.hpp"
#include "emitters/macro_shield.hpp"
#include "emitters/model.hpp"
#include "emitters/session.hpp"

namespace sofie {

namespace {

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

  CodeWriter code;
  code.paste(unit.runtime.opening());
  code.blank();
  for (const std::string& file : unit.standard_headers) code.line("#include <{}>", file);
  code.line("\nnamespace {} {{\ninline namespace model_{} {{\n", name, version);
  code.paste(model);
  code.line("}}  // namespace model_{}\n}}  // namespace {}\n", version, name);
  code.line("namespace TMVA_{0} = {0};\n", name);
  write_clad_derivatives(code, unit, "model_" + version);
  code.paste(unit.runtime.closing());

  CodeWriter out;
  write_introduction(out, unit.interface, unit.program, unit.options, unit.has_weight_file());
  out.line("#ifndef SOFIE_MODEL_{0}\n#define SOFIE_MODEL_{0}\n", version);
  for (const std::string& file : unit.options.includes) out.line("#include \"{}\"", file);
  out.paste(shield_from_macros(code.text()));
  out.line("#endif");
  return out.text();
}

}  // namespace sofie
