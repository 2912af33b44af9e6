// Inside a model, a string is an int64 handle: its place and size in a vector of bytes, the text. So whatever moves
// numbers moves strings, on any device. The handle 0 is the empty string in every text.
#pragma once

#include "runtime_templates/core/base.hpp"

namespace sofie_runtime {

inline constexpr Index longest_text = 0x7fffffff;

SOFIE_PORTABLE constexpr Index handle_of(Index first, Index size) { return first << 32 | size; }
SOFIE_PORTABLE constexpr Index first_byte(Index handle) { return handle >> 32; }
SOFIE_PORTABLE constexpr Index byte_count(Index handle) { return handle & longest_text; }

}  // namespace sofie_runtime
