// The C++ of a model's inputs and outputs, and of their way to and from a run's plain tensors.
#pragma once

#include "emitters/routine/routine_writer.hpp"

namespace sofie {

/// What a caller holds, and what a result shows: the same, except for std::string and std::string_view.
std::string owned_element(const Interface::Port& port);
std::string viewed_element(const Interface::Port& port);
std::string input_type(const Interface::Port& port);
std::string output_type(const Interface::Port& port);
/// Of an output's member of Shapes.
std::string shape_type(const Interface::Port& port);

/// Declares the Workspace's members for the ports that are not direct, and returns their names.
Strings write_inlets_and_outlets(CodeWriter& workspace, Unit& unit);
/// `given` are the caller's arguments. Returns an rt::Input for each of `Interface::arguments`.
Strings spread_inputs(RoutineWriter& run, const Strings& given);
/// Returns the members of Outputs.
Strings gather_outputs(RoutineWriter& run);

}  // namespace sofie
