#include "emitters/header/session.hpp"

#include "runtime_templates/weights/sofie_name.hpp"

namespace sofie {

namespace {

/// Returns whether an extent is symbolic.
bool write_tables(CodeWriter& out, Names& names, std::string_view kind, const std::vector<Interface::Port>& ports) {
  bool is_dynamic = false;
  Strings tables;
  for (const Interface::Port& port : ports) {
    Strings extents;
    for (const Dim& extent : port.type.shape) {
      is_dynamic = is_dynamic || !extent.is_constant();
      extents.push_back(extent.is_constant()
                            ? fmt::format("{{SingleDim::Kind::Static, {}, {{}}}}", extent)
                            : fmt::format("{{SingleDim::Kind::Symbolic, 0, {}}}", string_literal(to_string(extent))));
    }
    const std::string table = names.claim("dim_" + sofie_runtime::sofie_name(port.name));
    out.list(fmt::format("inline constexpr std::array<SingleDim, {}> {}{{{{", extents.size(), table), extents, "}};");
    tables.push_back(braced({extents.empty() ? "nullptr" : table + ".data()", fmt::format("{}", extents.size())}));
  }
  out.list(fmt::format("inline constexpr std::array<TensorDims, {}> {}TensorDims{{{{", tables.size(), kind), tables,
           "}};");
  return is_dynamic;
}

}  // namespace

void write_dimension_tables(CodeWriter& out, Unit& unit) {
  unit.require_for_interface("session/dimension_tables.hpp");
  Names names;
  out.line("// The shapes, as ROOT SOFIE describes them.");
  out.line("using rt::SingleDim;");
  out.line("using rt::TensorDims;");
  const bool inputs_vary = write_tables(out, names, "input", unit.interface.inputs);
  const bool outputs_vary = write_tables(out, names, "output", unit.interface.outputs);
  out.line("inline constexpr bool hasDynamicInputTensors = {}, hasDynamicOutputTensors = {};", inputs_vary,
           outputs_vary);
  out.blank();
}

}  // namespace sofie
