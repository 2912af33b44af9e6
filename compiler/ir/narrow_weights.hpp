// The form in which a product's weights are stored in fewer than 32 bits. Their value is float all the same, so a pass
// need not know of it, and a reader that has no kernel for it gets floats when the weights are loaded.
#pragma once

#include <optional>

#include "compiler/ir/value.hpp"

namespace sofie {

/// A [depth, columns] matrix, or a reshape of one.
struct NarrowWeights {
  /// Fewer fit in a cache as floats, where decoding them would only cost time.
  static constexpr std::int64_t least_count = 32 * 1024;

  Value codes;  ///< float16 or bfloat16; or uint8, which stand for (code - zero point) * scale.
  std::int64_t bits = 16;
  Value scales{}, zero_points{};  ///< float and uint8 [blocks, columns]
  std::int64_t block = 0;         ///< The number of rows that share those.
};

/// The float matrix.
Value widen(const NarrowWeights& weights);
/// What `widen` has made the value of, if it has, and there are enough of them.
std::optional<NarrowWeights> narrow_form(Value weights);

}  // namespace sofie
