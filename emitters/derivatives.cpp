#include "emitters/derivatives.hpp"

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
    if (unit.is_cuda()) write_on_device(out, name_of(derivative), part->interface, parameters, arguments);
  }
}

}  // namespace sofie
