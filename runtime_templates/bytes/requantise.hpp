// What is done to each integer sum of a product of bytes before it is stored.
#pragma once

#include "runtime_templates/product/finish.hpp"
#include "runtime_templates/simd/words.hpp"

namespace sofie_runtime {

/// Numbers of 32 bits: one for each column, or with a step of 0 one for all.
template <class T>
struct PerColumn {
  const T* data;
  Index step;

  const T& operator[](Index column) const { return data[column * step]; }
  PerColumn from(Index column) const { return {data + column * step, step}; }

  /// The lanes after `count` repeat the first.
  template <class V>
  SOFIE_INLINE V load(Index column, Index count) const {
    if (step != 0 && count == V::lanes) return load_words<V>(data + column);
    const V first = V::from_bits(word_at(data + column * step));
    return step == 0 ? first : select(V::first_lanes(count), load_words<V>(data + column, count), first);
  }
};

/// In this order: add the whole bias, which is all for a result of int32. Convert to float, multiply by the scale and
/// finish, which is all for a result of floats. Round to even, and add the zero point.
///
/// A result of bytes has no addend, and a clamp that keeps it within its type.
struct Requantisation {
  PerColumn<std::int32_t> whole_bias;
  PerColumn<float> scale;
  Finish finish;
  std::int32_t zero_point = 0;

  Requantisation from(Index row, Index column) const {
    return {whole_bias.from(column), scale.from(column), finish.from(row, column), zero_point};
  }
};

/// Requantises sums of `count` columns, which are one vector at most.
template <class V, class Y>
class Requantiser {
 public:
  /// `offset` is added to each sum.
  SOFIE_INLINE Requantiser(const Requantisation& how, Index column, Index count, const V& offset)
      : finish_(how.finish.from(0, column)),
        count_(count),
        offset_(bits_add(offset, how.whole_bias.load<V>(column, count))),
        scale_(how.scale.load<V>(column, count)),
        bias_(finish_.bias != nullptr ? load_padded<V>(finish_.bias, count) : V::from_bits(0x80000000U)),
        low_(finish_.low),
        high_(finish_.high),
        zero_point_(V::from_bits(static_cast<std::uint32_t>(how.zero_point))) {}

  SOFIE_INLINE void store(Y* to, const V& sums, [[maybe_unused]] Index row) const {
    const V whole = bits_add(sums, offset_);
    if constexpr (std::is_same_v<Y, std::int32_t>) {
      store_words(to, whole, count_);
    } else {
      V x = bits_to_number(whole) * scale_ + bias_;
      if constexpr (std::is_same_v<Y, float>) {
        if (finish_.addend.data != nullptr) x = x + load_padded<V>(finish_.addend[row], count_);
        store_some(to, finish_.clamps() ? at_most(at_least(x, low_), high_) : x, count_);
      } else {
        // The sum has the nearest integer in its lowest bits.
        store_low_bytes(to, bits_add(at_most(at_least(x, low_), high_) + V(0x1.8p23F), zero_point_), count_);
      }
    }
  }

 private:
  Finish finish_;
  Index count_;
  V offset_, scale_, bias_, low_, high_, zero_point_;
};

}  // namespace sofie_runtime
