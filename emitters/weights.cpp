#include "emitters/weights.hpp"

#include "emitters/routine_writer.hpp"

namespace sofie {

void write_weights(CodeWriter& out, Unit& unit) {
  if (unit.is_cuda()) unit.runtime.require("cuda/weights.hpp");
  if (unit.has_weight_file()) unit.runtime.require("session/shared_weights.hpp");
  const std::string file = unit.has_weight_file() ? "File& file" : "";
  if (unit.has_weight_file()) {
    const bool is_text = unit.options.weights == WeightStorage::dat;
    unit.runtime.require(is_text ? "weights/dat.hpp" : "weights/safetensors.hpp");
    out.line("using File = rt::{};", is_text ? "DatFile" : "SafetensorsFile");
    out.blank();
  }
  out.line("/// In the layouts that the kernels read. All Sessions share them.");
  out.open("struct Weights");
  out.line("explicit Weights({});", file);
  out.blank();
  int count = 0;
  for (const Buffer& buffer : unit.program.buffers) {
    if (buffer.kind != Buffer::Kind::weight) continue;
    out.line("{}* w{};", cpp_type(buffer.dtype), buffer.slot);
    ++count;
  }
  if (count > 0) out.line("{}::Memory memory[{}];", unit.target_namespace(), count);
  out.close("};");
  out.blank();

  const std::unique_ptr<RoutineWriter> writer = make_routine_writer(unit, false);
  RoutineWriter& loader = *writer;
  const Strings parts = loader.write(unit.program.prepare.steps);
  loader.out().open("void run()");
  loader.start_loading();
  for (const std::string& part : parts) loader.out().line("{}();", part);
  loader.finish_loading();
  loader.out().close();
  out.line("/// Does all that depends on the weights alone.");
  out.open("struct Loader");
  const std::string arena = write_lifetimes(out, "scratch", unit.program.prepare.scratch);
  out.line("explicit Loader(Weights& to{}) : weights(to){} {{}}", file.empty() ? "" : ", File& from",
           file.empty() ? "" : ", file(from)");
  out.blank();
  out.line("Weights& weights;");
  if (!file.empty()) out.line("{};", file);
  out.line("{}::Worker worker;", unit.target_namespace());
  out.line("{}::Arena scratch{{{}}};", unit.target_namespace(), arena);
  loader.close_struct(out);
  out.open("inline Weights::Weights({})", file);
  out.line("const rt::FloatMode mode;");
  out.line("Loader(*this{}).run();", file.empty() ? "" : ", file");
  out.close();
  out.blank();
}

void write_constructors(SessionWriter& session, const Unit& unit) {
  Declaration from_file{.comment = "",
                        .result = "",
                        .name = "Session",
                        .parameters = {{"const std::string&", "weight_file"}},
                        .specifier = "explicit"};
  Declaration by_default{.comment = "", .result = "", .name = "Session"};
  if (unit.has_weight_file()) {
    by_default.initializers = fmt::format("Session({})", string_literal(unit.options.weight_file_name()));
    session.define(by_default);
    session.define(from_file,
                   fmt::format("weights_ = rt::shared_weights<detail::Weights, detail::File>(weight_file, \"{}\"{});",
                               unit.fingerprint, unit.is_cuda() ? ", rt::gpu::current_device()" : ""));
    return;
  }
  CodeWriter& out = session.open(by_default);
  if (!unit.is_cuda()) out.line("static const detail::Weights weights;");
  out.line("weights_ = {};", unit.is_cuda() ? "rt::gpu::embedded_weights<detail::Weights>()" : "&weights");
  session.close();
  from_file.comment = "The weights are embedded, so the file is not read.";
  from_file.initializers = "Session()";
  session.define(from_file, "static_cast<void>(weight_file);");
}

std::string weights_pointer(Unit& unit) {
  if (!unit.has_weight_file()) return "const detail::Weights*";
  unit.standard_headers.insert("memory");
  return "std::shared_ptr<const detail::Weights>";
}

}  // namespace sofie
