// A hint that memory will soon be read.
#pragma once

#include "runtime_templates/core/base.hpp"

namespace sofie_runtime {

/// The level that a line is brought to. The values are the builtin's.
enum class Cache { first = 3, second = 2 };

/// Nothing need lie at the address.
template <Cache cache>
SOFIE_INLINE void prefetch([[maybe_unused]] const void* address) {
#if !SOFIE_GEN_REFERENCE
#if defined(SOFIE_GNU_VECTORS)
  __builtin_prefetch(address, 0, static_cast<int>(cache));
#endif
#endif
}

}  // namespace sofie_runtime
