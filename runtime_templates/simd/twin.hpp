// Two vectors as one of twice the width, which takes each step on both before the next.
//
// A function such as the sigmoid is one long chain of steps that wait for each other. A processor looks too few
// instructions ahead to start on the next vector meanwhile, unless the instructions of both alternate.
#pragma once

#include "runtime_templates/simd/scalar.hpp"

namespace sofie_runtime {

template <class M>
struct TwinMask {
  M low, high;
};

template <class V>
struct Twin {
  static constexpr int lanes = 2 * V::lanes;
  using Half = V;
  using Number = NumberOf<V>;
  using Mask = TwinMask<typename V::Mask>;

  V low, high;

  Twin() = default;
  SOFIE_INLINE Twin(Number x) : low(x), high(low) {}
  SOFIE_INLINE Twin(const V& first, const V& second) : low(first), high(second) {}

  SOFIE_INLINE static Twin from_bits(BitsOf<Number> bits) { return {V::from_bits(bits), V::from_bits(bits)}; }
  SOFIE_INLINE static Twin load(const Number* p) { return {V::load(p), V::load(p + V::lanes)}; }
  SOFIE_INLINE void store(Number* p) const {
    low.store(p);
    high.store(p + V::lanes);
  }
};

template <class V>
inline constexpr bool is_twin = false;
template <class V>
inline constexpr bool is_twin<Twin<V>> = true;

/// With AVX2 on Zen 2, four vectors at a time are 15 to 25% faster than one, and eight gain little more. Vectors of
/// 16 bytes stay single, for the sake of compile time.
template <class V>
using Interleaved = std::conditional_t<sizeof(V) == 64, Twin<V>, std::conditional_t<sizeof(V) == 32, Twin<Twin<V>>, V>>;

/// Lets a number stand for a twin, by keeping the parameter out of deduction.
template <class V>
using TwinOrNumber = const std::common_type_t<Twin<V>>&;

// NOLINTBEGIN(bugprone-macro-parentheses)
#define SOFIE_OF_ONE(Type, name)                              \
  template <class V, class... Same>                           \
  SOFIE_INLINE Type<V> name(const Type<V>& a, Same... same) { \
    return {name(a.low, same...), name(a.high, same...)};     \
  }
#define SOFIE_OF_TWO(Result, name)                               \
  template <class V>                                             \
  SOFIE_INLINE Result name(const Twin<V>& a, const Twin<V>& b) { \
    return {name(a.low, b.low), name(a.high, b.high)};           \
  }
#define SOFIE_OPERATOR(Result, sign)                                       \
  template <class V>                                                       \
  SOFIE_INLINE Result operator sign(const Twin<V>& a, TwinOrNumber<V> b) { \
    return {a.low sign b.low, a.high sign b.high};                         \
  }                                                                        \
  template <class V>                                                       \
  SOFIE_INLINE Result operator sign(NumberOf<V> a, const Twin<V>& b) {     \
    return Twin<V>(a) sign b;                                              \
  }
// NOLINTEND(bugprone-macro-parentheses)

SOFIE_OF_ONE(Twin, pinned)
SOFIE_OF_ONE(Twin, sqrt)
SOFIE_OF_ONE(Twin, bits_shift_left)
SOFIE_OF_ONE(Twin, bits_shift_right)
SOFIE_OF_ONE(Twin, bits_to_number)
SOFIE_OF_TWO(Twin<V>, at_least)
SOFIE_OF_TWO(Twin<V>, at_most)
SOFIE_OF_TWO(Twin<V>, quietly_at_least)
SOFIE_OF_TWO(Twin<V>, quietly_at_most)
SOFIE_OF_TWO(Twin<V>, bits_and)
SOFIE_OF_TWO(Twin<V>, bits_or)
SOFIE_OF_TWO(Twin<V>, bits_xor)
SOFIE_OF_TWO(Twin<V>, bits_add)
SOFIE_OF_TWO(Twin<V>, bits_sub)
SOFIE_OF_TWO(Twin<V>, bits_lesser)
SOFIE_OF_TWO(typename Twin<V>::Mask, bits_less)
SOFIE_OPERATOR(Twin<V>, +)
SOFIE_OPERATOR(Twin<V>, -)
SOFIE_OPERATOR(Twin<V>, *)
SOFIE_OPERATOR(Twin<V>, /)
SOFIE_OPERATOR(typename Twin<V>::Mask, <)
SOFIE_OPERATOR(typename Twin<V>::Mask, <=)
SOFIE_OPERATOR(typename Twin<V>::Mask, ==)
SOFIE_OPERATOR(typename Twin<V>::Mask, !=)

#undef SOFIE_OF_ONE
#undef SOFIE_OF_TWO
#undef SOFIE_OPERATOR

template <class V>
SOFIE_INLINE Twin<V> operator-(const Twin<V>& a) {
  return {-a.low, -a.high};
}

template <class V>
SOFIE_INLINE Twin<V> fma(const Twin<V>& a, const Twin<V>& b, const Twin<V>& c) {
  return {fma(a.low, b.low, c.low), fma(a.high, b.high, c.high)};
}

template <class V>
SOFIE_INLINE Twin<V> select(const typename Twin<V>::Mask& mask, const Twin<V>& yes, const Twin<V>& no) {
  return {select(mask.low, yes.low, no.low), select(mask.high, yes.high, no.high)};
}

template <class M>
SOFIE_INLINE TwinMask<M> operator!(const TwinMask<M>& a) {
  return {!a.low, !a.high};
}

template <class M>
SOFIE_INLINE TwinMask<M> operator!=(const TwinMask<M>& a, const TwinMask<M>& b) {
  return {a.low != b.low, a.high != b.high};
}

template <class M>
SOFIE_INLINE TwinMask<M> both(const TwinMask<M>& a, const TwinMask<M>& b) {
  return {both(a.low, b.low), both(a.high, b.high)};
}

template <class M>
SOFIE_INLINE TwinMask<M> either(const TwinMask<M>& a, const TwinMask<M>& b) {
  return {either(a.low, b.low), either(a.high, b.high)};
}

}  // namespace sofie_runtime
