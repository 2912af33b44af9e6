// The part of a header that holds the weights, loads them and hands them to a Session.
#pragma once

#include "emitters/session_writer.hpp"
#include "emitters/unit.hpp"

namespace sofie {

/// In the namespace `detail`: the structs Weights and Loader.
void write_weights(CodeWriter& out, Unit& unit);

/// Those that say where the weights come from.
void write_constructors(SessionWriter& session, const Unit& unit);

/// The type of the Session's member `weights_`.
std::string weights_pointer(Unit& unit);

}  // namespace sofie
