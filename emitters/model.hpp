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

/// In the class Session: the twin of one of its methods that works on a CUDA stream.
void write_on_device(CodeWriter& out, std::string_view method, const Interface& interface, Strings parameters,
                     const Strings& arguments);

/// "rt::Input<float, 2>"
std::string port_type(std::string_view kind, const Interface::Port& port);

}  // namespace sofie
