// The model's own code, which users do not call.
#pragma once

#include "emitters/header/unit.hpp"

namespace sofie {

/// The namespace `detail`: the weights and their loading, a Session's memory, and a run.
void write_model(CodeWriter& out, Unit& unit);

}  // namespace sofie
