#include "emitters/derivatives.hpp"

#include <algorithm>

#include "emitters/model.hpp"

namespace sofie {

namespace {

using Port = Interface::Port;

std::string_view description_of(Derivative derivative) {
  switch (derivative) {
    case Derivative::pullback:
      return "The gradient, by each floating-point input, of the sum of the outputs times their cotangents.";
    case Derivative::pushforward:
      return "The derivative of each floating-point output, as the inputs move along their tangents.";
    case Derivative::value_and_gradient:
      return "The results of `run` and then those of `pullback`, from one pass.";
    case Derivative::hessian_vector_product:
      break;
  }
  return "The derivative of each result of `pullback`, as the inputs move along their tangents.";
}

/// Clad's rules for `doInfer` take its parameters, and then a derivative for each of them.
class CladRules {
 public:
  CladRules(CodeWriter& out, const Unit& unit)
      : out_(out), interface_(unit.interface), session_("::SOFIE_" + unit.options.name + "::Session") {
    for (const Port& input : interface_.inputs) {
      for (const Interface::Dimension& dimension : input.introduces) add_size(dimension.identifier, "");
      Strings extents;
      for (const Dim& extent : input.type.shape) extents.push_back(interface_.identifier_of(extent));
      const std::string change = add_tensor(input.identifier, input.type.dtype, "const ");
      arguments_.push_back(braced({input.identifier, braced(extents)}));
      if (is_float(input.type.dtype)) inputs_.push_back({change, braced(extents)});
    }
    for (const Port& output : interface_.outputs) {
      const std::string name = names_.claim(output.identifier), change = add_tensor(name, output.type.dtype, "");
      if (is_float(output.type.dtype)) outputs_.push_back({change, shape_of(output)});
      for (const Dim& extent : output.type.shape)
        if (interface_.depends_on_data(extent)) add_size(names_.claim(name + "_extent"), "&");
    }
  }

  void write_pullback(const Interface& pullback) {
    out_.line("/// Adds to the inputs' adjoints. It clears those of the outputs, which doInfer overwrites.");
    open("doInfer_pullback", session_ + "*", &Parameter::adjoint);
    if (needs_shapes_) out_.list("const auto result = " + mutable_session() + ".run(", arguments_, ");");
    out_.list(fmt::format("const auto {} = {}.pullback(", changes_, mutable_session()), with_changes(outputs_), ");");
    for (const Seed& output : outputs_) out_.line("rt::clear({}, {});", output.change, output.shape);
    for (std::size_t i = 0; i < inputs_.size(); ++i)
      out_.line("rt::add_to({}, {}.{});", inputs_[i].change, changes_, pullback.outputs[i].identifier);
    out_.close();
  }

  void write_pushforward(const Interface& pushforward) {
    open("doInfer_pushforward", "const " + session_ + "&", &Parameter::tangent);
    out_.list(fmt::format("const auto {} = {}.pushforward(", changes_, mutable_session()), with_changes(inputs_), ");");
    Strings arguments{"session"};
    for (const Parameter& parameter : parameters_) arguments.push_back(parameter.name);
    out_.list("doInfer(", arguments, ");");
    for (std::size_t i = 0; i < outputs_.size(); ++i)
      out_.line("{}.{}.copy_to({});", changes_, pushforward.outputs[i].identifier, outputs_[i].change);
    out_.close();
  }

 private:
  /// One of doInfer's, with the types of its derivatives.
  struct Parameter {
    std::string type, name, adjoint, tangent, change;
  };
  struct Seed {
    std::string change, shape;
  };

  void add_size(const std::string& name, const std::string& reference) {
    parameters_.push_back({"std::size_t" + reference, name, "std::size_t*", "std::size_t" + reference, ""});
  }

  std::string add_tensor(const std::string& name, DType dtype, const std::string& qualifier) {
    const std::string pointer = cpp_type(dtype) + "*", change = is_float(dtype) ? names_.claim("d_" + name) : "";
    parameters_.push_back({qualifier + pointer, name, pointer, qualifier + pointer, change});
    return change;
  }

  /// Where the model computes an extent, it is run to find out.
  std::string shape_of(const Port& output) {
    Strings extents;
    for (const Dim& extent : output.type.shape) extents.push_back(interface_.identifier_of(extent));
    if (std::find(extents.begin(), extents.end(), "") == extents.end()) return braced(extents);
    needs_shapes_ = true;
    return fmt::format("result.{}.shape()", output.identifier);
  }

  void open(const std::string& function, const std::string& of_session, std::string Parameter::*type) {
    Strings all{"const " + session_ + "& session"};
    for (const Parameter& each : parameters_) all.push_back("[[maybe_unused]] " + each.type + " " + each.name);
    all.push_back(of_session);
    for (const Parameter& each : parameters_)
      all.push_back(each.*type + (each.change.empty() ? "" : " " + each.change));
    out_.list("inline void " + function + "(", all, ") {");
    out_.indent();
  }

  /// All that a call writes is `mutable`.
  std::string mutable_session() const { return fmt::format("const_cast<{}&>(session)", session_); }

  Strings with_changes(const std::vector<Seed>& seeds) const {
    Strings arguments = arguments_;
    for (const Seed& seed : seeds) arguments.push_back(braced({seed.change, seed.shape}));
    return arguments;
  }

  CodeWriter& out_;
  const Interface& interface_;
  std::string session_;
  Names names_ = interface_.names;
  std::string changes_ = names_.claim("changes");
  std::vector<Parameter> parameters_;
  Strings arguments_;  ///< Of `run`.
  std::vector<Seed> inputs_, outputs_;
  bool needs_shapes_ = false;
};

bool has_half(const std::vector<Port>& ports) {
  return std::any_of(ports.begin(), ports.end(), [](const Port& port) { return is_half(port.type.dtype); });
}

}  // namespace

void write_derivative_methods(CodeWriter& out, const Unit& unit) {
  for (const auto& [derivative, part] : unit.derivatives) {
    Strings parameters, arguments;
    for (const Port& input : part->interface.inputs)
      parameters.push_back(
          fmt::format("const {}& {}", port_type("Input", input), arguments.emplace_back(input.identifier)));
    out.line("/// {}", description_of(derivative));
    out.list(fmt::format("detail::{0}::Outputs {0}(", name_of(derivative)), parameters, ") {");
    out.indent();
    out.list(fmt::format("return detail::{}::Run(*weights_, workspace_)(", name_of(derivative)), arguments, ");");
    out.close();
    out.blank();
  }
}

void write_clad_derivatives(CodeWriter& out, const Unit& unit, const std::string& inline_namespace) {
  if (unit.derivatives.empty() || has_half(unit.interface.inputs) || has_half(unit.interface.outputs)) return;
  out.line("// Clad finds these by their names, and uses them wherever it meets doInfer.");
  out.line("namespace clad::custom_derivatives::SOFIE_{} {{\ninline namespace {} {{\n", unit.options.name,
           inline_namespace);
  out.line("namespace rt = ::{};\n", unit.runtime.name_space());
  CladRules rules(out, unit);
  rules.write_pullback(unit.derivatives.at(Derivative::pullback)->interface);
  out.blank();
  rules.write_pushforward(unit.derivatives.at(Derivative::pushforward)->interface);
  out.line("\n}}  // namespace {}\n}}  // namespace clad::custom_derivatives::SOFIE_{}\n", inline_namespace,
           unit.options.name);
}

}  // namespace sofie
