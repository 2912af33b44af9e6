// The frame of a header: its comment, guard, runtime and namespaces.
#pragma once

#include <string>

#include "emitters/unit.hpp"

namespace sofie {

std::string write_header(Unit& unit);

}  // namespace sofie
