// The part of a header that is the model's own.
#pragma once

#include "emitters/unit.hpp"

namespace sofie {

/// The struct Outputs.
void write_outputs(CodeWriter& out, const Interface& interface);

/// The namespace `detail`: the weights and their loading, a Session's memory, and a run.
void write_model(CodeWriter& out, Unit& unit);

/// The class Session, and the rest of what users call.
void write_session(CodeWriter& out, const Unit& unit);

/// "rt::Input<float, 2>"
std::string port_type(std::string_view kind, const Interface::Port& port);

}  // namespace sofie
