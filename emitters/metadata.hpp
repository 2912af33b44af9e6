// The functions that give a program the model's metadata_props.
#pragma once

#include "emitters/session_writer.hpp"
#include "emitters/unit.hpp"

namespace sofie {

void write_metadata(SessionWriter& session, const Unit& unit);

}  // namespace sofie
