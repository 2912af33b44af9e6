// Clad's rules for `doInfer` take its parameters, and then a derivative for each of them. They need no header of
// Clad's.
#include "emitters/bindings/clad.hpp"

#include <algorithm>
#include <functional>
#include <set>

namespace sofie {

namespace {

using Port = Interface::Port;

class CladRules {
 public:
  CladRules(CodeWriter& out, const Unit& unit)
      : out_(out), interface_(unit.interface), session_("::SOFIE_" + unit.options.name + "::Session") {
    parameters_.push_back({"const " + session_ + "&", "session", session_ + "*", "", Omitted::if_global});
    for (const Port& input : interface_.inputs) {
      for (const Interface::Dimension& dimension : input.introduces) add_size(dimension.identifier, "");
      const std::string change = add_tensor(input.identifier, input.type.dtype, "const ");
      const std::string shape = braced(extents_of(input));
      arguments_.push_back(braced({input.identifier, shape}));
      if (is_float(input.type.dtype)) {
        inputs_.push_back({change, shape});
      } else {
        parameters_.back().omitted = Omitted::if_constant;
      }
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
    open("doInfer_pullback", [](const RuleParameter& parameter) { return parameter.adjoint; });
    if (needs_shapes_) out_.list("const auto result = session.run(", arguments_, ");");
    Strings arguments = arguments_;
    for (const Seed& output : outputs_) arguments.push_back(braced({output.change, output.shape}));
    out_.list(fmt::format("const auto {} = session.pullback(", changes_), arguments, ");");
    for (const Seed& output : outputs_) out_.line("rt::clear({}, {});", output.change, output.shape);
    for (std::size_t i = 0; i < inputs_.size(); ++i)
      out_.line("rt::add_to({}, {}.{});", inputs_[i].change, changes_, pullback.outputs[i].identifier);
    close();

    write_pullback_without({Omitted::if_global});
    if (inputs_.size() == interface_.inputs.size()) return;
    write_pullback_without({Omitted::if_constant});
    write_pullback_without({Omitted::if_global, Omitted::if_constant});
  }

  void write_pushforward(const Interface& pushforward) {
    open("doInfer_pushforward", [](const RuleParameter& parameter) { return parameter.type; });
    Strings arguments = arguments_;
    for (const Seed& input : inputs_)
      arguments.push_back(braced({fmt::format("rt::or_zeros({}, {}).data()", input.change, input.shape), input.shape}));
    out_.list(fmt::format("const auto {} = session.pushforward(", changes_), arguments, ");");
    out_.list("doInfer(", parameter_names(), ");");
    for (std::size_t i = 0; i < outputs_.size(); ++i)
      out_.line("{}.{}.copy_to({});", changes_, pushforward.outputs[i].identifier, outputs_[i].change);
    close();
  }

 private:
  /// When Clad passes no adjoint for an argument. Without an overload that fits, it would differentiate the kernels.
  enum class Omitted { never, if_global, if_constant };

  /// One of doInfer's. `change` names its derivative, if that is used.
  struct RuleParameter {
    std::string type, name, adjoint, change;
    Omitted omitted = Omitted::never;
  };
  struct Seed {
    std::string change, shape;
  };

  void add_size(const std::string& name, const std::string& reference) {
    parameters_.push_back({"std::size_t" + reference, name, "std::size_t*", ""});
  }

  std::string add_tensor(const std::string& name, DType dtype, const std::string& qualifier) {
    const std::string pointer = cpp_type(dtype) + "*";
    parameters_.push_back({qualifier + pointer, name, pointer, is_float(dtype) ? names_.claim("d_" + name) : ""});
    return parameters_.back().change;
  }

  Strings extents_of(const Port& port) const {
    Strings extents;
    for (const Dim& extent : port.type.shape) extents.push_back(interface_.identifier_of(extent));
    return extents;
  }

  /// Where the model computes an extent, it is run to find out.
  std::string shape_of(const Port& output) {
    const Strings extents = extents_of(output);
    if (std::find(extents.begin(), extents.end(), "") == extents.end()) return braced(extents);
    needs_shapes_ = true;
    return fmt::format("result.{}.shape()", output.identifier);
  }

  Strings parameter_names() const {
    Strings names;
    for (const RuleParameter& parameter : parameters_) names.push_back(parameter.name);
    return names;
  }

  void write_pullback_without(const std::set<Omitted>& omitted) {
    open("doInfer_pullback",
         [&](const RuleParameter& parameter) { return omitted.contains(parameter.omitted) ? "" : parameter.adjoint; });
    Strings arguments = parameter_names();
    for (const RuleParameter& parameter : parameters_)
      arguments.push_back(parameter.change.empty() ? "nullptr" : parameter.change);
    out_.list("doInfer_pullback(", arguments, ");");
    close();
  }

  /// `type_of` gives the type of a parameter's derivative, or nothing if it has none.
  void open(const std::string& function, const std::function<std::string(const RuleParameter&)>& type_of) {
    Strings all;
    for (const RuleParameter& each : parameters_) all.push_back("[[maybe_unused]] " + each.type + " " + each.name);
    for (const RuleParameter& each : parameters_)
      if (const std::string type = type_of(each); !type.empty())
        all.push_back(each.change.empty() ? type : type + " " + each.change);
    out_.list("inline void " + function + "(", all, ") {");
    out_.indent();
  }

  void close() {
    out_.close();
    out_.blank();
  }

  CodeWriter& out_;
  const Interface& interface_;
  std::string session_;
  Names names_ = interface_.names;
  std::string changes_ = names_.claim("changes");
  std::vector<RuleParameter> parameters_;
  Strings arguments_;  ///< Of `run`.
  std::vector<Seed> inputs_, outputs_;
  bool needs_shapes_ = false;
};

bool has_half(const std::vector<Port>& ports) {
  return std::any_of(ports.begin(), ports.end(), [](const Port& port) { return is_half(port.type.dtype); });
}

}  // namespace

void write_clad_derivatives(CodeWriter& out, const Unit& unit, const std::string& inline_namespace) {
  if (unit.derivatives.empty() || !unit.interface.is_direct() || has_half(unit.interface.inputs) ||
      has_half(unit.interface.outputs))
    return;
  const std::string outer = "clad::custom_derivatives::SOFIE_" + unit.options.name;
  out.line("// Clad finds these by their names, and uses them wherever it meets doInfer.");
  out.line("namespace {} {{\ninline namespace {} {{\n", outer, inline_namespace);
  out.line("namespace rt = ::{};", unit.runtime.name_space());
  out.line("namespace std = ::std;  // Clad has one of its own.\n");
  CladRules rules(out, unit);
  rules.write_pullback(unit.derivatives.at(Derivative::pullback)->interface);
  rules.write_pushforward(unit.derivatives.at(Derivative::pushforward)->interface);
  out.line("}}  // namespace {}\n}}  // namespace {}\n", inline_namespace, outer);
}

}  // namespace sofie
