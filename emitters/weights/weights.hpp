// The part of a header that holds the weights, loads them and hands them to a Session.
#pragma once

#include "emitters/header/session_writer.hpp"
#include "emitters/routine/routine_writer.hpp"

namespace sofie {

/// In the namespace `detail`: the structs Weights and Loader.
void write_weights(CodeWriter& out, Unit& unit);

/// Those that the constructors name.
void write_weight_types(CodeWriter& out, Unit& unit);

/// Those that say where the weights come from, with `from_file` and `from_memory`.
void write_constructors(SessionWriter& session, Unit& unit);

/// The arguments by which a Loader asks its file for a tensor: the key, the type and, but for a table, the shape.
Strings stored_tensor(RoutineWriter& loader, const op::Parameter& parameter);
/// The last argument of the file's `read_table`.
std::string table_checker(Unit& unit, const TableCheck& check);

/// The type of the Session's member `weights_`.
std::string weights_pointer(Unit& unit);

}  // namespace sofie
