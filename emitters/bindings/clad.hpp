// The functions through which Clad differentiates `doInfer`.
#pragma once

#include "emitters/header/unit.hpp"

namespace sofie {

/// They follow the model's namespace.
void write_clad_derivatives(CodeWriter& out, const Unit& unit, const std::string& inline_namespace);

}  // namespace sofie
