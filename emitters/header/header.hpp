// The frame of a header, and of its source file: comment, guard, runtime and namespaces.
#pragma once

#include <optional>
#include <string>

#include "emitters/header/unit.hpp"

namespace sofie {

struct Code {
  std::string header;
  std::optional<File> source;  ///< With --split.
};

Code write_code(Unit& unit);

}  // namespace sofie
