// The operations on words of one vector type. It follows that type's raw_pair_products.

using SignedPairs = std::int16_t __attribute__((vector_size(4 * width)));
using Pairs = std::uint16_t __attribute__((vector_size(4 * width)));

SOFIE_TARGET inline Vec bits_multiply(const Vec& a, const Vec& b) { return with_bits(a.bits() * b.bits()); }
SOFIE_TARGET inline Vec pairs_add(const Vec& a, const Vec& b) {
  return Vec(reinterpret_cast<Raw>(reinterpret_cast<Pairs>(a.raw) + reinterpret_cast<Pairs>(b.raw)));
}
/// In each word, the sum of the products of the signed halves.
SOFIE_TARGET inline Vec pair_products(const Vec& a, const Vec& b) { return Vec(raw_pair_products(a.raw, b.raw)); }

// Two of each word's bytes, widened to its halves.
SOFIE_TARGET inline Vec even_signed_bytes(const Vec& x) {
  return Vec(reinterpret_cast<Raw>(reinterpret_cast<SignedPairs>(reinterpret_cast<Pairs>(x.raw) << 8) >> 8));
}
SOFIE_TARGET inline Vec odd_signed_bytes(const Vec& x) {
  return Vec(reinterpret_cast<Raw>(reinterpret_cast<SignedPairs>(x.raw) >> 8));
}
SOFIE_TARGET inline Vec odd_unsigned_bytes(const Vec& x) {
  return Vec(reinterpret_cast<Raw>(reinterpret_cast<Pairs>(x.raw) >> 8));
}
