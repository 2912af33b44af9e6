// Turns a regular expression into the tables that runtime_templates/text/automaton.hpp walks. So generated code needs
// no library, takes a fixed time per character, and can run on a GPU.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace sofie::regex {

struct Automaton {
  std::vector<std::int64_t> class_starts, moves;
};

/// Throws for a pattern that is wrong, not supported, or whose tables would be too large.
Automaton compile(std::string_view pattern);

}  // namespace sofie::regex
