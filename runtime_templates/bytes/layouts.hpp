// What the compiler and the CPU's kernels for bytes must agree on.
#pragma once

#include "runtime_templates/product/layouts.hpp"

namespace sofie_runtime {

/// 255 * 255 times as many is below 2^24.
inline constexpr Index most_depthwise_taps = 256;

/// Of bytes/short_depthwise.hpp: as many as AVX2 has shorts.
inline constexpr Index least_short_channels = 16;

/// The rows that follow the weights in each panel of bytes/pack.hpp.
enum class ColumnTerm { centred_sum, paired_products, zero_point, count };

template <class Size>
constexpr Size packed_byte_rows(Size depth) {
  return ceil_div(depth, 4) + static_cast<Index>(ColumnTerm::count);
}

/// Pixels of two or three channels are filled up to a word, so that tiles can read patches in place. The weights have
/// as many channels, and any values in the new ones.
constexpr bool fills_pixels(Index channels, Index groups) { return groups == 1 && (channels == 2 || channels == 3); }

/// In words.
template <class Size>
constexpr Size packed_bytes_size(Size depth, Size columns) {
  return packed_size(packed_byte_rows(depth), columns);
}

}  // namespace sofie_runtime
