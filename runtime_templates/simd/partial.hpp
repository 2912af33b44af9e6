// Loads and stores of up to one vector, and loops that are made of them.
#pragma once

#include <utility>

#include "runtime_templates/simd/dispatch.hpp"

namespace sofie_runtime {

/// 0 < count <= lanes. The other lanes are zero.
template <class V>
SOFIE_INLINE V load_some(const NumberOf<V>* p, Index count) {
  return count == V::lanes ? V::load(p) : V::load(p, count);
}

/// The other lanes repeat the first, so whatever is done to them raises no flag that the first would not.
template <class V>
SOFIE_INLINE V load_padded(const NumberOf<V>* p, Index count) {
  return count == V::lanes ? V::load(p) : select(V::first_lanes(count), V::load(p, count), V(*p));
}

template <class V>
SOFIE_INLINE void store_some(NumberOf<V>* p, const V& x, Index count) {
  if (count == V::lanes) return x.store(p);
  x.store(p, count);
}

/// Calls `f(first, count)` for each vector of a row. In all calls but the last, the count is a constant.
template <class V, class F>
SOFIE_INLINE void for_each_vector(Index length, const F& f) {
  Index first = 0;
  for (; first + V::lanes <= length; first += V::lanes) f(first, Index{V::lanes});
  if (V::lanes > 1 && first < length) f(first, (length - first) & (V::lanes - 1));
}

template <class V>
SOFIE_INLINE void copy_floats(NumberOf<V>* to, const NumberOf<V>* from, Index length) {
  for_each_vector<V>(length, [&](Index i, Index count)
                                 SOFIE_INLINE_LAMBDA { store_some(to + i, load_some<V>(from + i, count), count); });
}

template <class V>
SOFIE_INLINE void fill_floats(NumberOf<V>* to, const V& value, Index length) {
  for_each_vector<V>(length, [&](Index i, Index count) SOFIE_INLINE_LAMBDA { store_some(to + i, value, count); });
}

/// 0, 1, 2 and so on, as the bits of integers.
template <class V>
SOFIE_INLINE V lane_positions() {
  return bits_and(V::lane_numbers() + V(1 / std::numeric_limits<NumberOf<V>>::epsilon()), V::from_bits(0xff));
}

/// The first lane of those that `lane_bits` gave, which must not be none. It is the exponent of that bit alone.
inline Index lowest_bit(unsigned bits) {
  return (bit_cast<std::int32_t>(static_cast<float>(bits & (0U - bits))) >> 23) - 127;
}

template <class Pattern, class V>
SOFIE_INLINE V shuffled(const V& a, const V& b) {
  return shuffle(Pattern{}, a, b, std::make_integer_sequence<int, V::lanes>());
}

}  // namespace sofie_runtime
