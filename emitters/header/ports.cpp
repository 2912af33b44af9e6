#include "emitters/header/ports.hpp"

#include <fmt/ranges.h>

#include <map>

namespace sofie {

namespace {

using Port = Interface::Port;
using Part = Encoding::Part;

std::string wrapped_if(bool condition, std::string_view wrapper, const std::string& type) {
  return condition ? fmt::format("{}<{}>", wrapper, type) : type;
}

}  // namespace

std::string owned_element(const Port& port) {
  return port.encoding.holds_strings() ? "std::string" : cpp_type(port.type.dtype);
}

std::string viewed_element(const Port& port) {
  return port.encoding.holds_strings() ? "std::string_view" : cpp_type(port.type.dtype);
}

std::string input_type(const Port& port) {
  return wrapped_if(port.encoding.is_optional, "rt::OptionalInput",
                    fmt::format("rt::{}Input<{}, {}>", port.encoding.is_sequence ? "Sequence" : "", owned_element(port),
                                port.type.shape.size()));
}

std::string output_type(const Port& port) {
  const Encoding& encoding = port.encoding;
  const std::size_t rank = port.type.shape.size();
  const std::string tensor = encoding.holds_strings() ? fmt::format("rt::StringOutput<{}>", rank)
                             : encoding.is_packed()   ? fmt::format("rt::PackedOutput<{}>", rank)
                                                      : fmt::format("rt::Output<{}, {}>", viewed_element(port), rank);
  return wrapped_if(encoding.is_optional, "rt::OptionalOutput",
                    wrapped_if(encoding.is_sequence, "rt::SequenceOutput", tensor));
}

std::string shape_type(const Port& port) {
  const std::string extents = fmt::format("std::array<std::size_t, {}>", port.type.shape.size());
  return wrapped_if(port.encoding.is_optional, "std::optional",
                    wrapped_if(port.encoding.is_sequence, "std::vector", extents));
}

Strings write_inlets_and_outlets(CodeWriter& workspace, Unit& unit) {
  Strings members;
  const auto write = [&](const std::vector<Port>& ports, std::string_view type, std::string_view stem, auto element) {
    for (std::size_t i = 0; i < ports.size(); ++i) {
      if (ports[i].encoding.is_direct()) continue;
      unit.runtime.require("session/encodings.hpp");
      workspace.line("rt::{}<{}, {}, {}> {};", type, element(ports[i]), ports[i].type.shape.size(),
                     ports[i].encoding.bits, members.emplace_back(fmt::format("{}{}", stem, i)));
    }
  };
  write(unit.interface.inputs, "Inlet", "inlet", owned_element);
  write(unit.interface.outputs, "Outlet", "outlet", viewed_element);
  return members;
}

Strings spread_inputs(RoutineWriter& run, const Strings& given) {
  Strings tensors;
  for (std::size_t i = 0; i < given.size(); ++i) {
    const Port& input = run.unit().interface.inputs[i];
    if (input.encoding.is_direct()) {
      tensors.push_back(given[i]);
      continue;
    }
    run.out().list(
        fmt::format("workspace.inlet{}.take(", i),
        {given[i], string_literal(input.name), string_literal(to_string(input.type.shape)), input.fixed_extents()},
        ");");
    const std::map<Part, std::string_view> members{{Part::elements, input.encoding.is_sequence ? "padded" : "tensor"},
                                                   {Part::extents, "extents"},
                                                   {Part::text, "text"},
                                                   {Part::is_present, "is_present"}};
    for (const Part part : input.encoding.parts())
      tensors.push_back(fmt::format("workspace.inlet{}.{}()", i, members.at(part)));
  }
  return tensors;
}

Strings gather_outputs(RoutineWriter& run) {
  const Unit& unit = run.unit();
  Strings results;
  for (const Port& output : unit.interface.outputs) {
    const Encoding& encoding = output.encoding;
    std::map<Part, std::string> data;
    for (std::size_t next = output.first_tensor; const Part part : encoding.parts())
      data[part] = run.buffer(unit.program.outputs[next++]);
    Strings extents = run.dims(unit.graph.main.results[output.first_tensor].shape());
    if (encoding.is_direct()) {
      results.push_back(braced({data[Part::elements], braced(extents)}));
      continue;
    }

    Strings arguments{data[Part::elements]};
    if (encoding.is_sequence) {
      arguments.push_back(extents[0]);
      extents.erase(extents.begin());
    }
    arguments.push_back(braced(extents));
    if (encoding.is_sequence) arguments.push_back(data[Part::extents]);
    if (encoding.fixed_text) define_text(run.out(), data[Part::text] = run.local("text"), *encoding.fixed_text);
    if (encoding.holds_strings())
      arguments.push_back(braced({data[Part::text], encoding.fixed_text ? "true" : "false"}));
    const std::string content = fmt::format("workspace.outlet{}.{}({})", results.size(),
                                            encoding.is_sequence ? "sequence" : "tensor", fmt::join(arguments, ", "));
    results.push_back(encoding.is_optional ? braced({"*" + data[Part::is_present] + " != 0", content}) : content);
  }
  return results;
}

}  // namespace sofie
