// The parts of a header that only a model with states has. For any other, these write nothing.
#pragma once

#include "emitters/header/session_writer.hpp"
#include "emitters/routine/routine_writer.hpp"

namespace sofie {

void write_state_members(CodeWriter& context, Unit& unit);

// The statements of a run, in order.

/// Gives the states' symbols their values, but for those that are `known` from the inputs.
void write_state_checks(RoutineWriter& run, std::set<Dim> known);
void open_states(RoutineWriter& run);
void propose_states(RoutineWriter& run);

/// In a member of the Session that has made a run, once nothing more can fail.
void commit_states(CodeWriter& body, const SessionWriter& session, const Unit& unit);
void write_reset(SessionWriter& session, const Unit& unit);

}  // namespace sofie
