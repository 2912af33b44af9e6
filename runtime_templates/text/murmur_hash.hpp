// MurmurHash3 in its 32-bit form, with which scikit-learn's FeatureHasher assigns columns.
#pragma once

#include "runtime_templates/text/handle.hpp"

namespace sofie_runtime {
namespace murmur_detail {

SOFIE_PORTABLE inline std::uint32_t rotated_left(std::uint32_t x, int bits) { return x << bits | x >> (32 - bits); }

/// Of up to four bytes, lowest first.
SOFIE_PORTABLE inline std::uint32_t scrambled_word(const std::uint8_t* bytes, Index count) {
  std::uint32_t word = 0;
  for (Index i = 0; i < count; ++i) word |= static_cast<std::uint32_t>(bytes[i]) << (8 * i);
  return rotated_left(word * 0xcc9e2d51U, 15) * 0x1b873593U;
}

SOFIE_PORTABLE inline std::uint32_t hash_of(const std::uint8_t* bytes, Index size, std::uint32_t hash) {
  const Index whole = size - size % 4;
  for (Index i = 0; i < whole; i += 4) hash = rotated_left(hash ^ scrambled_word(bytes + i, 4), 13) * 5 + 0xe6546b64U;
  hash ^= scrambled_word(bytes + whole, size - whole) ^ static_cast<std::uint32_t>(size);
  hash = (hash ^ hash >> 16) * 0x85ebca6bU;
  hash = (hash ^ hash >> 13) * 0xc2b2ae35U;
  return hash ^ hash >> 16;
}

}  // namespace murmur_detail

SOFIE_PORTABLE inline void murmur_hash(Range items, const Index* x, const std::uint8_t* text, std::uint32_t* hashes,
                                       Index seed) {
  for (Index i = items.first; i < items.last; ++i)
    hashes[i] = murmur_detail::hash_of(text + first_byte(x[i]), byte_count(x[i]), static_cast<std::uint32_t>(seed));
}

}  // namespace sofie_runtime
