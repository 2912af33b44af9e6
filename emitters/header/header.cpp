#include "emitters/header/header.hpp"

#include "compiler/ir/hash.hpp"
#include "emitters/bindings/clad.hpp"
#include "emitters/header/describe.hpp"
#include "emitters/header/model.hpp"
#include "emitters/header/session.hpp"
#include "emitters/text/macro_shield.hpp"

namespace sofie {

namespace {

/// What each file has inside the model's namespace.
struct Contents {
  explicit Contents(Unit& unit) {
    const bool is_split = unit.options.split;
    header.line("namespace rt = ::{};", unit.runtime.name_space());
    header.line("using rt::BFloat16;");
    header.line("using rt::Float16;");
    header.blank();
    write_result_types(header, unit);
    write_dimension_tables(header, unit);
    if (is_split) header.paste("namespace detail {\nstruct Weights;\nstruct Context;\n}  // namespace detail\n\n");

    CodeWriter& hidden = is_split ? source : header;
    write_model(hidden, unit);
    SessionWriter session(is_split);
    write_session(session, unit);
    write_metadata(session, unit);
    header.paste(session.header.text());
    source.paste(session.source.text());
    hidden.line("namespace detail {{");
    hidden.open("inline void check_build()");
    unit.runtime.write_build_check(hidden);
    hidden.close();
    if (unit.constants.has_bytes()) unit.constants.write(hidden);
    hidden.line("}}  // namespace detail\n");
  }

  CodeWriter header, source;
};

class Frame {
 public:
  explicit Frame(Unit& unit) : unit_(unit), contents_(unit) {}

  std::string header() const {
    const bool is_split = unit_.options.split;
    const RuntimeText& runtime = is_split ? unit_.pools->light_runtime : unit_.runtime;
    CodeWriter code;
    code.paste(runtime.opening());
    code.blank();
    for (const std::string& file : unit_.standard_headers) code.line("#include <{}>", file);
    if (is_split && unit_.is_cuda()) code.line("#include <cuda_runtime.h>");
    enclose(code, contents_.header);
    if (is_split) code.line("extern {}", hidden_context());
    code.line("namespace TMVA_{0} = {0};\n", name_);
    write_clad_derivatives(code, unit_, "model_" + version_);
    code.paste(runtime.closing());

    CodeWriter out;
    write_introduction(out, unit_);
    out.line("#ifndef SOFIE_MODEL_{0}\n#define SOFIE_MODEL_{0}\n", version_);
    if (!is_split) include_custom_operators(out);
    out.paste(shield_from_macros(code.text()));
    out.line("#endif");
    return out.text();
  }

  File source() const {
    CodeWriter code;
    code.paste(unit_.runtime.opening());
    enclose(code, contents_.source);
    code.line("{}", hidden_context());
    code.paste(unit_.runtime.closing());

    const std::string header_name = unit_.options.header_name();
    const std::string mark = fmt::format("// The kernels and weights of {}, by sofie-gen.", comment_text(header_name));
    CodeWriter out;
    out.line("{}\n#include \"{}\"\n#ifndef SOFIE_MODEL_{}", mark, header_name, version_);
    out.line("#error \"the header is of another model or other options: generate both files again\"\n#endif\n");
    include_custom_operators(out);
    out.paste(shield_from_macros(code.text()));
    return {unit_.options.name + unit_.options.source_suffix(), out.text(), mark};
  }

 private:
  void enclose(CodeWriter& out, const CodeWriter& contents) const {
    out.line("\nnamespace {} {{\ninline namespace model_{} {{\n", name_, version_);
    out.paste(contents.text());
    out.line("}}  // namespace model_{}\n}}  // namespace {}\n", version_, name_);
  }

  void include_custom_operators(CodeWriter& out) const {
    for (const std::string& file : unit_.options.includes) out.line("#include \"{}\"", file);
  }

  std::string hidden_context() const {
    return fmt::format("template class {}::Hidden<{}::model_{}::detail::Context>;", unit_.runtime.name_space(), name_,
                       version_);
  }

  const Unit& unit_;
  Contents contents_;
  std::string name_ = "SOFIE_" + unit_.options.name;
  /// Two libraries in one process may each hold a different model of this name.
  std::string version_ = Hash().add(name_).add(contents_.header.text()).add(contents_.source.text()).hex();
};

}  // namespace

Code write_code(Unit& unit) {
  const Frame frame(unit);
  return {frame.header(), unit.options.split ? std::optional(frame.source()) : std::nullopt};
}

}  // namespace sofie
