// The functions that give a program the model's metadata_props.
#pragma once

#include "emitters/header/session_writer.hpp"
#include "emitters/header/unit.hpp"

namespace sofie {

void write_metadata(SessionWriter& session, const Unit& unit);

}  // namespace sofie
