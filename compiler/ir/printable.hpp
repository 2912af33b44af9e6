// Makes a model's text safe for a terminal.
#pragma once

#include <string>
#include <string_view>

namespace sofie {

/// Line ends, control characters and bytes that are not UTF-8 become escapes, such as \x1b. All else stays.
std::string printable(std::string_view text);

}  // namespace sofie
