// Keeps a program's macros, such as I of <complex.h> or Qt's slots, out of generated code.
#pragma once

#include <string>
#include <string_view>

namespace sofie {

/// The code between lines that set aside each of its names that a program may have defined, and that restore them.
///
/// Its #if blocks must be complete. It may include standard headers; a user's files, which may need the macros, belong
/// before it. Up to its last #include it may use the system's macros, such as SEEK_SET. After that every name that
/// starts with a capital is taken for its own, since a model's input may be called EOF.
std::string shield_from_macros(std::string_view code);

}  // namespace sofie
