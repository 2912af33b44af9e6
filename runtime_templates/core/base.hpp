// What every other part of the runtime needs: the index type, the exception and bit casts.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>

#include "runtime_templates/core/macros.hpp"

namespace sofie_runtime {

#if SOFIE_GEN_REPRODUCIBLE
inline constexpr bool reproducible = true;
#else
inline constexpr bool reproducible = false;
#endif

using Index = std::int64_t;

/// The items [first, last) of a kernel's work.
struct Range {
  Index first, last;
};

/// Everything that a Session throws for a bad input or a bad weight file.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <class To, class From>
To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(static_cast<void*>(&to), &from, sizeof to);
  return to;
}

constexpr Index lesser(Index a, Index b) { return b < a ? b : a; }
constexpr Index greater(Index a, Index b) { return a < b ? b : a; }

/// Rounds towards minus infinity. Sizes are worked out before they are checked, so a zero divisor must be harmless.
constexpr Index floor_div(Index a, Index b) {
  if (b == 0) return 0;
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }
constexpr Index round_up(Index a, Index multiple) { return ceil_div(a, multiple) * multiple; }

}  // namespace sofie_runtime
