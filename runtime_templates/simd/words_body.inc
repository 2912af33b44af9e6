// The operations on words of one vector type. It follows that type's raw_* functions.

using Pairs = std::uint16_t __attribute__((vector_size(4 * width)));

SOFIE_TARGET inline Vec bits_multiply(const Vec& a, const Vec& b) { return with_bits(a.bits() * b.bits()); }
SOFIE_TARGET inline Vec pairs_add(const Vec& a, const Vec& b) {
  return Vec(reinterpret_cast<Raw>(reinterpret_cast<Pairs>(a.raw) + reinterpret_cast<Pairs>(b.raw)));
}
/// In each word, the sum of the products of the signed halves.
SOFIE_TARGET inline Vec pair_products(const Vec& a, const Vec& b) { return Vec(raw_pair_products(a.raw, b.raw)); }

/// The second and the fourth byte of each word, widened to its halves.
SOFIE_TARGET inline Vec odd_unsigned_bytes(const Vec& x) {
  return Vec(reinterpret_cast<Raw>(reinterpret_cast<Pairs>(x.raw) >> 8));
}
/// Half a vector of bytes, each widened to half a word.
SOFIE_TARGET inline void widen_pairs(Vec& to, const std::int8_t* p) { to.raw = raw_widen_pairs(p); }
