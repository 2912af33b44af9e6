#include "emitters/model.hpp"

#include <algorithm>

#include "emitters/cpu/cpu_routine_writer.hpp"
#include "emitters/cuda/cuda_routine_writer.hpp"

namespace sofie {

namespace {

void write_members(CodeWriter& out, RoutineWriter& routine) {
  for (const std::string& member : routine.members()) out.line("{}", member);
  out.blank();
  out.paste(routine.out().text());
  out.close("};");
  out.blank();
}

void write_weights(CodeWriter& out, Unit& unit) {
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
  write_members(out, loader);
  out.open("inline Weights::Weights({})", file);
  if (unit.options.reproducible) out.line("rt::check_float_mode();");
  out.line("Loader(*this{}).run();", file.empty() ? "" : ", file");
  out.close();
  out.blank();
}

void write_workspace(CodeWriter& out, RoutineWriter& run) {
  Unit& unit = run.unit();
  out.line("/// What a Session keeps to itself.");
  out.open("struct Workspace");
  const std::string scratch = write_lifetimes(out, "scratch", unit.program.run.scratch);
  out.line("{}::Arena scratch{{{}}};", unit.target_namespace(), scratch);
  run.write_workers(out);
  out.line("{}::OutputMemory outputs[{}];", unit.target_namespace(), unit.program.output_slots());
  if (unit.is_random) {
    unit.require_for_target("random_keys.hpp");
    out.line("{}::RandomKeys random;", unit.target_namespace());
  }
  if (unit.options.profile) {
    unit.require_for_target("profile.hpp");
    out.list("static constexpr const char* steps[] = {", unit.timed_steps, "};");
    out.line("{}::Profile profile{{steps, {}}};", unit.target_namespace(), unit.timed_steps.size());
  }
  out.close("};");
  out.blank();
}

void write_input_checks(RoutineWriter& run, const Strings& arguments) {
  const std::vector<Interface::Port>& inputs = run.unit().interface.inputs;
  Strings pointers;
  for (int i = 0; i < std::ssize(inputs); ++i) {
    for (const Interface::Dimension& dimension : inputs[i].introduces)
      run.out().line("{} = {}.extent({});", run.symbol(dimension.symbol), arguments[i], dimension.axis);
    // The inputs are the first buffers.
    run.out().list(fmt::format("{} = {}.checked(", pointers.emplace_back(run.buffer(i)), arguments[i]),
                   {string_literal(inputs[i].name), string_literal(to_string(inputs[i].type.shape)),
                    braced(run.dims(inputs[i].type.shape))},
                   ");");
  }
  if (!inputs.empty())
    for (const int output : run.unit().program.outputs)
      run.out().list(fmt::format("workspace.outputs[{}].protect({{", run.unit().program.buffers[output].slot), pointers,
                     "});");
}

void write_entry(RoutineWriter& run, const Strings& parts) {
  Unit& unit = run.unit();
  CodeWriter& out = run.out();
  Strings arguments, parameters, results;
  for (const Interface::Port& input : unit.interface.inputs)
    parameters.push_back(
        fmt::format("const {}& {}", port_type("Input", input), arguments.emplace_back(run.local("input"))));
  run.start_function();
  out.list("Outputs operator()(", parameters, ") {");
  out.indent();
  if (unit.options.reproducible) out.line("rt::check_float_mode();");
  write_input_checks(run, arguments);
  run.start_run();
  if (unit.options.profile) out.line("workspace.profile.start_run();");
  for (const std::string& part : parts) out.line("{}();", part);
  out.line("scratch.settle();");
  run.finish_run();
  for (std::size_t i = 0; i < unit.program.outputs.size(); ++i) {
    const Type& type = unit.interface.outputs[i].type;
    const std::string data = run.buffer(unit.program.outputs[i]);
    results.push_back(braced({data, braced(run.dims(type.shape))}));
  }
  out.list("return {", results, "};");
  out.close();
}

std::unique_ptr<RoutineWriter> write_run(CodeWriter& out, Unit& unit) {
  std::unique_ptr<RoutineWriter> writer = make_routine_writer(unit, unit.options.profile);
  RoutineWriter& run = *writer;
  write_entry(run, run.write(unit.program.run.steps));
  out.line("/// One run of the model.");
  out.open("struct Run");
  out.line("Run(const Weights& shared, Workspace& own) : weights(shared), workspace(own) {{}}");
  out.blank();
  out.line("const Weights& weights;");
  out.line("Workspace& workspace;");
  out.line("{}::Arena& scratch = workspace.scratch;", unit.target_namespace());
  out.line("{}::Worker& worker = workspace.{};", unit.target_namespace(),
           unit.is_cuda() ? "worker" : "threads.first()");
  write_members(out, run);
  return writer;
}

}  // namespace

std::unique_ptr<RoutineWriter> make_routine_writer(Unit& unit, bool is_timed) {
  if (unit.is_cuda()) return std::make_unique<CudaRoutineWriter>(unit, is_timed);
  return std::make_unique<CpuRoutineWriter>(unit, is_timed);
}

std::string port_type(std::string_view kind, const Interface::Port& port) {
  return fmt::format("rt::{}<{}, {}>", kind, cpp_type(port.type.dtype), port.type.shape.size());
}

void write_outputs(CodeWriter& out, const Interface& interface) {
  out.open("struct Outputs");
  for (const Interface::Port& output : interface.outputs)
    out.line("{} {};", port_type("Output", output), output.identifier);
  out.close("};");
  out.blank();
}

void write_model(CodeWriter& out, Unit& unit) {
  for (const char* file : {"core/half.hpp", "session/tensors.hpp", "session/rehearsal.hpp"}) unit.runtime.require(file);
  unit.require_for_target("worker.hpp");
  if (unit.is_cuda()) unit.runtime.require("cuda/weights.hpp");
  if (unit.options.reproducible) unit.runtime.require("session/float_mode.hpp");
  if (!unit.derivatives.empty()) unit.runtime.require("session/adjoints.hpp");
  if (unit.has_weight_file()) unit.runtime.require("session/shared_weights.hpp");

  CodeWriter structs;
  write_weights(structs, unit);
  // The Workspace comes first, but depends on what the runs turn out to need.
  CodeWriter runs;
  const std::unique_ptr<RoutineWriter> writer = write_run(runs, unit);
  for (const auto& [derivative, part] : unit.derivatives) {
    runs.line("namespace {} {{\n", name_of(derivative));
    write_outputs(runs, part->interface);
    write_run(runs, *part);
    runs.line("}}  // namespace {}\n", name_of(derivative));
  }
  write_workspace(structs, *writer);
  structs.paste(runs.text());

  out.line("namespace detail {{");
  out.blank();
  out.line("using rt::Index;");
  if (!unit.functions.definitions().empty()) out.line("namespace fn = rt::fn;");
  if (unit.constants.has_bytes()) out.line("inline const char* weight_bytes();");
  out.blank();
  out.paste(unit.functions.definitions());
  out.paste(structs.text());
  out.line("}}  // namespace detail");
  out.blank();
}

}  // namespace sofie
