// What users call: Session with `run` and `infer`, and the free `doInfer`.
#include <fmt/ranges.h>

#include <algorithm>

#include "emitters/derivatives.hpp"
#include "emitters/model.hpp"

namespace sofie {

namespace {

using Port = Interface::Port;

/// ROOT SOFIE's convention: each symbolic dimension comes just before the first input that uses it.
Strings infer_parameters(const Interface& interface) {
  Strings parameters;
  for (const Port& input : interface.inputs) {
    for (const Interface::Dimension& dimension : input.introduces)
      parameters.push_back("std::size_t " + dimension.identifier);
    parameters.push_back(fmt::format("const {}* {}", cpp_type(input.type.dtype), input.identifier));
  }
  return parameters;
}

Strings run_arguments(const Interface& interface) {
  Strings arguments;
  for (const Port& input : interface.inputs) {
    Strings extents;
    for (const Dim& extent : input.type.shape) extents.push_back(interface.identifier_of(extent));
    arguments.push_back(braced({input.identifier, braced(extents)}));
  }
  return arguments;
}

void open_function(CodeWriter& out, const std::string& head, const Strings& parameters, const std::string& tail = "") {
  out.list(head + "(", parameters, ")" + tail + " {");
  out.indent();
}

void close_function(CodeWriter& out) {
  out.close();
  out.blank();
}

void write_constructors(CodeWriter& out, const Unit& unit) {
  if (unit.has_weight_file()) {
    out.line("Session() : Session({}) {{}}", string_literal(unit.options.weight_file_name()));
    out.line("explicit Session(const std::string& weight_file)");
    out.line("    : weights_(rt::shared_weights<detail::Weights, detail::File>(weight_file, \"{}\"{})) {{}}",
             unit.fingerprint, unit.is_cuda() ? ", rt::gpu::current_device()" : "");
  } else {
    out.open("Session()");
    if (!unit.is_cuda()) out.line("static const detail::Weights weights;");
    out.line("weights_ = {};", unit.is_cuda() ? "rt::gpu::embedded_weights<detail::Weights>()" : "&weights");
    out.close();
    out.line("/// The weights are embedded, so the file is not read.");
    out.line("explicit Session(const std::string& /*weight_file*/) : Session() {{}}");
  }
  out.blank();

  const std::vector<Interface::Dimension> dimensions = unit.interface.dimensions();
  if (dimensions.empty()) return;
  // A loop could run for ever on made-up data.
  bool can_rehearse = true;
  for_each_node(unit.graph.main, [&](const Node& node) {
    if (const auto* loop = node.as<op::Loop>()) can_rehearse = can_rehearse && !loop->conditional;
  });
  Strings parameters{"const std::string& weight_file"}, arguments;
  for (const Interface::Dimension& dimension : dimensions)
    parameters.push_back(fmt::format("{}std::size_t {}{}", can_rehearse ? "" : "[[maybe_unused]] ",
                                     dimension.identifier, parameters.size() > 1 ? " = 1" : ""));
  out.line("/// The dimensions are no limit. They only say how much memory to take now, by a run on zeros.");
  open_function(out, "Session", parameters, " : Session(weight_file)");
  if (can_rehearse) {
    for (const Port& input : unit.interface.inputs) {
      Strings extents;
      for (const Dim& extent : input.type.shape) extents.push_back(unit.interface.identifier_of(extent));
      arguments.push_back(
          fmt::format("rt::Zeros<{}, {}>({})", cpp_type(input.type.dtype), extents.size(), braced(extents)));
    }
    out.list("rt::rehearse([&] { run(", arguments, "); });");
    if (unit.is_random) out.line("seed(0);");
    if (unit.options.profile) out.line("reset_profile();");
  }
  close_function(out);
}

void write_infer(CodeWriter& out, const Interface& interface) {
  Strings types, vectors;
  for (const Port& output : interface.outputs) {
    types.push_back(fmt::format("std::vector<{}>", cpp_type(output.type.dtype)));
    vectors.push_back(fmt::format("result.{}.to_vector()", output.identifier));
  }
  const bool is_uniform = std::equal(types.begin() + 1, types.end(), types.begin());
  out.line("/// As `run`, in ROOT SOFIE's convention. The results are copies.");
  const std::string type = types.size() == 1 ? types[0]
                           : is_uniform      ? "std::vector<" + types[0] + ">"
                                             : fmt::format("std::tuple<{}>", fmt::join(types, ", "));
  open_function(out, type + " infer", infer_parameters(interface));
  out.list("const Outputs result = run(", run_arguments(interface), ");");
  out.list(types.size() == 1 ? "return " : "return {", vectors, types.size() == 1 ? ";" : "};");
  close_function(out);
}

void write_run_device(CodeWriter& out, const Interface& interface, const Strings& parameters,
                      const Strings& arguments) {
  write_on_device(out, "run", interface, parameters, arguments);
  out.line("/// Waits for the stream, and throws if a `run_device` has met an index that is out of range.");
  out.line("void synchronize(cudaStream_t stream) {{ workspace_.worker.wait_for(stream); }}");
  out.blank();
}

/// Templates, so that they cost no compile time unless they are used.
void write_visitors(CodeWriter& out, const Interface& interface) {
  Strings inputs, outputs;
  for (const Port& input : interface.inputs) {
    Strings extents;
    for (const Dim& extent : input.type.shape) extents.push_back(std::to_string(extent.constant().value_or(-1)));
    inputs.push_back(fmt::format("{}(nullptr, {})", port_type("Input", input), braced(extents)));
  }
  for (const Port& output : interface.outputs) outputs.push_back("outputs." + output.identifier);
  out.line("/// For code that serves any model: calls `visit` with each input's type and shape. -1 is symbolic.");
  out.line("template <class Visit>");
  open_function(out, "static auto visit_inputs", {"const Visit& visit"});
  out.list("return visit(", inputs, ");");
  close_function(out);
  out.line("template <class Visit>");
  open_function(out, "static auto visit_outputs", {"const Outputs& outputs", "const Visit& visit"});
  out.list("return visit(", outputs, ");");
  close_function(out);
}

void write_controls(CodeWriter& out, const Unit& unit) {
  const auto method = [&](std::string_view comment, std::string_view definition) {
    out.line("/// {}", comment);
    out.line("{}", definition);
  };
  if (unit.options.threads) {
    method("Large steps are shared among this many threads, the caller's included. No result depends on it.",
           "void set_threads(int count) { workspace_.threads.set(count); }");
    method("As `set_threads`, on the caller's pool: `f(n, task)` must call task(0) to task(n - 1) and wait for them.",
           "void set_parallel_for(int count, rt::ParallelFor f) { workspace_.threads.set(count, std::move(f)); }");
  }
  if (unit.is_random)
    method("Restarts the random operators' sequence.",
           "void seed(std::uint64_t value) { workspace_.random.state = value; }");
  if (unit.options.profile) {
    method("A table of the time that each step has taken.",
           "std::string profile_report() const { return workspace_.profile.report(); }");
    out.line("void reset_profile() {{ workspace_.profile.reset(); }}");
  }
  out.line("/// What this Session holds for scratch tensors and results. The shared weights are not counted.");
  out.open("std::size_t memory_bytes() const");
  out.line("std::size_t bytes = workspace_.scratch.size() + workspace_.{}.size();",
           unit.is_cuda() ? "worker" : "threads");
  out.line("for (const auto& output : workspace_.outputs) bytes += output.size();");
  out.line("return bytes;");
  close_function(out);
}

/// Returns its parameters.
Strings write_do_infer(CodeWriter& out, const Interface& interface, bool hides_from_clad) {
  Names names = interface.names;
  Strings parameters = infer_parameters(interface), statements;
  parameters.insert(parameters.begin(), "const Session& session");
  for (const Port& output : interface.outputs) {
    const std::string name = names.claim(output.identifier);
    parameters.push_back(fmt::format("{}* {}", cpp_type(output.type.dtype), name));
    statements.push_back(fmt::format("result.{}.copy_to({});", output.identifier, name));
    for (std::size_t axis = 0; axis < output.type.shape.size(); ++axis) {
      if (!interface.depends_on_data(output.type.shape[axis])) continue;
      const std::string extent = names.claim(fmt::format("{}_extent{}", name, axis));
      parameters.push_back("std::size_t& " + extent);
      statements.push_back(fmt::format("{} = result.{}.shape()[{}];", extent, output.identifier, axis));
    }
  }
  const auto write_body = [&] {
    out.list("const Outputs result = detail::Run(*session.weights_, session.workspace_)(", run_arguments(interface),
             ");");
    for (const std::string& statement : statements) out.line("{}", statement);
  };
  if (hides_from_clad) {
    out.line("/// Clad analyses all that doInfer calls except constructors, and would crash on the kernels.");
    out.open("struct Inference");
    open_function(out, "Inference", parameters);
    write_body();
    out.close();
    out.close("};");
    out.blank();
  }
  out.line(
      "/// As `infer`, into the caller's memory, which must be large enough. It does write the Session's scratch "
      "memory.");
  open_function(out, "inline void doInfer", parameters);
  Strings arguments;
  for (const std::string& parameter : parameters) arguments.push_back(parameter.substr(parameter.rfind(' ') + 1));
  hides_from_clad ? out.list("const struct Inference result(", arguments, ");") : write_body();
  close_function(out);
  return parameters;
}

void write_labels(CodeWriter& out, const Unit& unit) {
  for (const Labels& labels : unit.graph.labels) {
    Strings items;
    for (const std::int64_t number : labels.numbers) items.push_back(to_string(Dim(number)));
    for (const std::string& text : labels.strings) items.push_back(string_literal(text));
    for (const Port& output : unit.interface.outputs) {
      if (output.name != labels.output) continue;
      out.line("/// What the columns of `{}` stand for.", output.identifier);
      out.list(fmt::format("inline constexpr std::array<{}, {}> {}_labels{{",
                           labels.strings.empty() ? "std::int64_t" : "const char*", items.size(), output.identifier),
               items, "};");
      out.blank();
    }
  }
}

}  // namespace

void write_on_device(CodeWriter& out, std::string_view method, const Interface& interface, Strings parameters,
                     const Strings& arguments) {
  Names names = interface.names;
  const std::string stream = names.claim("stream");
  parameters.insert(parameters.begin(), "cudaStream_t " + stream);
  out.line("/// As `{}`, with inputs and results in device memory. It only adds work to the stream, unless", method);
  out.line("/// the top of this file says otherwise, and allocates only if a tensor is larger than before.");
  open_function(out, fmt::format("auto {}_device", method), parameters);
  out.line("const rt::gpu::OnStream {}(workspace_.worker, {});", names.claim("scope"), stream);
  out.list(fmt::format("return this->{}(", method), arguments, ");");
  close_function(out);
}

void write_session(CodeWriter& out, const Unit& unit) {
  CodeWriter do_infer;
  const Strings do_infer_parameters = write_do_infer(do_infer, unit.interface, unit.options.derivatives);
  Strings parameters, arguments;
  for (const Port& input : unit.interface.inputs)
    parameters.push_back(
        fmt::format("const {}& {}", port_type("Input", input), arguments.emplace_back(input.identifier)));

  write_labels(out, unit);
  out.line("/// Use one per thread. A copy shares the weights, and nothing else.");
  out.line("class Session {{");
  out.line(" public:");
  out.indent();
  write_constructors(out, unit);
  out.line(
      "/// Each argument is {{data, {{extents...}}}}. The results are valid until the next call, and may be its "
      "inputs.");
  open_function(out, "Outputs run", parameters);
  out.list("return detail::Run(*weights_, workspace_)(", arguments, ");");
  close_function(out);
  if (unit.is_cuda()) write_run_device(out, unit.interface, parameters, arguments);
  write_infer(out, unit.interface);
  write_derivative_methods(out, unit);
  write_visitors(out, unit.interface);
  write_controls(out, unit);
  out.paste(" private:\n");
  out.list("friend void doInfer(", do_infer_parameters, ");");
  if (unit.options.derivatives) out.line("friend struct Inference;");
  out.blank();
  out.line("{} weights_;",
           unit.has_weight_file() ? "std::shared_ptr<const detail::Weights>" : "const detail::Weights*");
  out.line("mutable detail::Workspace workspace_;");
  out.close("};");
  out.blank();
  out.paste(do_infer.text());
}

}  // namespace sofie
