// What --grad adds to the part of a header that users call.
#pragma once

#include "emitters/unit.hpp"

namespace sofie {

/// Inside the class Session: `pullback` and its kin.
void write_derivative_methods(CodeWriter& out, const Unit& unit);

/// After the model's namespace: the functions through which Clad differentiates `doInfer`.
void write_clad_derivatives(CodeWriter& out, const Unit& unit, const std::string& inline_namespace);

}  // namespace sofie
