// Powers of double vectors. The logarithm is taken as a pair, since the exponent magnifies its error.
#pragma once

#include "runtime_templates/math/double_exp_log.hpp"
#include "runtime_templates/math/double_pair.hpp"
#include "runtime_templates/math/pow.hpp"

namespace sofie_runtime::math_detail {

/// For a positive, finite x, and good to some 64 bits. The others give something finite.
template <class V>
SOFIE_INLINE Pair<V> log_as_pair(const V& x) {
  const LogParts<V> parts = split_double(x);
  const Pair<V> below = ordered_sum(2.0, parts.f);
  const V s = parts.f / below.high;
  const Pair<V> back = times(below, s), square = exact_product(s, s);
  const V s_low = pinned(pinned(parts.f - back.high) - back.low) / below.high, z = square.high;
  const Pair<V> cubic = times(square, times(Pair<V>{0x1.5555555555555p-1, 0x1.5555555555555p-55}, s));
  const V rest = z * z * s * log_tail(z) + (cubic.low + (s_low + s_low) * (1.0 + z + z * z));
  const Pair<V> log_m = ordered_sum(s + s, cubic.high), sum = ordered_sum(parts.n * ln2_high, log_m.high);
  return ordered_sum(sum.high, sum.low + log_m.low + parts.n * ln2_low + rest);
}

/// A square has the bits of a * a.
template <class V>
SOFIE_INLINE OfDoubles<V> pow_of_magnitude(const V& a, const V& b, const typename V::Mask& wanted) {
  // With an exponent of 2^64, every base but 1 is out of range.
  const typename V::Mask is_regular = both(both(a != 0.0, bits_less(a, infinite<V>())), bits_less(abs(b), V(0x1p64)));
  const Pair<V> t = times(log_as_pair(a), only_where(is_regular, b));
  const typename V::Mask in_range = both(both(both(wanted, is_regular), b != 2.0), abs(t.high) < 750.0);
  const Exponential<V> e = split_exp<2 * 1023>(only_where(in_range, t.high), only_where(in_range, t.low));
  const Pair<V> head = ordered_sum(1.0, e.r);
  const V power = times_power(head.high + pinned(head.low + e.rest), e.exponent), root = only_where(b == 2.0, a);
  const V extreme = select(bits_less(V(1.0), a) != bits_less(b, V(0.0)), infinite<V>(), V(0.0));
  return select(in_range, power, select(b == 2.0, root * root, extreme));
}

}  // namespace sofie_runtime::math_detail
