// Reads weights that are embedded in the header.
#pragma once

#include "runtime_templates/core/base.hpp"

namespace sofie_runtime {

/// The bytes are copied, since they may not be read as anything but characters. Out of line, or the compiler would
/// spend its time on doing that copy itself.
SOFIE_NOINLINE inline void load_bytes(void* to, const char* from, std::size_t count) { std::memcpy(to, from, count); }

}  // namespace sofie_runtime
