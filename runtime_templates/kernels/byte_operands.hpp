// Lets maps and row programs read and write 8-bit integers about as fast as floats.
#pragma once

#include "runtime_templates/simd/bytes.hpp"
#include "runtime_templates/simd/twin.hpp"

namespace sofie_runtime {

/// Stands in for `Dense<T>`.
template <class T>
struct DenseBytes {
  const T* data;
  Index stride;

  template <class V>
  SOFIE_INLINE V load(Index i, Index count) const {
    if (count == V::lanes) return numbers_of_bytes<V>(data + i);
    return select(V::first_lanes(count), numbers_of_bytes<V>(data + i, count), V(static_cast<float>(data[i])));
  }
};

/// The type of a result of either sign that the function has clamped to the range of a byte, so it needs no guard.
enum class ClampedByte : std::uint8_t {};

inline ClampedByte* clamped_bytes(void* results) { return static_cast<ClampedByte*>(results); }

template <class V>
SOFIE_INLINE void store_converted(ClampedByte* p, const V& x, Index count) {
  auto* const bytes = reinterpret_cast<std::uint8_t*>(p);
  if (count == V::lanes) return store_low_bytes(bytes, truncated_to_bits(x));
  store_low_bytes(bytes, truncated_to_bits(x), count);
}

/// For kernels/long_map.hpp, which takes four vectors at a time with AVX2.
template <class V>
SOFIE_INLINE void store_all(ClampedByte* p, const Twin<Twin<V>>& x) {
  const V whole[4] = {truncated_to_bits(x.low.low), truncated_to_bits(x.low.high), truncated_to_bits(x.high.low),
                      truncated_to_bits(x.high.high)};
  store_low_bytes(p, whole);
}

}  // namespace sofie_runtime
