// As many doubles as a Vec has floats. It follows vector_body.inc in the same namespace.

struct Wide {
  static constexpr int lanes = width;
  using Half = double __attribute__((vector_size(4 * width)));
  using Whole = double __attribute__((vector_size(8 * width)));

  Half low, high;

  Wide() = default;
  SOFIE_TARGET Wide(double x) : low(x - Half{}), high(low) {}
  SOFIE_TARGET Wide(Half first, Half second) : low(first), high(second) {}
  SOFIE_TARGET Wide(const Wide& other) : low(other.low), high(other.high) {}  // NOLINT(modernize-use-equals-default)
  Wide& operator=(const Wide&) = default;

  SOFIE_TARGET static Wide load(const double* p) {
    Half first, second;
    __builtin_memcpy(&first, p, sizeof first);
    __builtin_memcpy(&second, p + lanes / 2, sizeof second);
    return {first, second};
  }
  SOFIE_TARGET void store(double* p) const {
    const Half first = low, second = high;
    __builtin_memcpy(p, &first, sizeof first);
    __builtin_memcpy(p + lanes / 2, &second, sizeof second);
  }
};

SOFIE_TARGET inline Wide pinned(const Wide& a) {
  return {reinterpret_cast<Wide::Half>(raw_opaque(reinterpret_cast<Raw>(a.low))),
          reinterpret_cast<Wide::Half>(raw_opaque(reinterpret_cast<Raw>(a.high)))};
}
SOFIE_TARGET inline Wide kept_apart(const Wide& sum) { return fast_math ? pinned(sum) : sum; }
SOFIE_TARGET inline Wide operator+(const Wide& a, const Wide& b) {
  return kept_apart({a.low + b.low, a.high + b.high});
}
SOFIE_TARGET inline Wide operator-(const Wide& a, const Wide& b) {
  return kept_apart({a.low - b.low, a.high - b.high});
}
SOFIE_TARGET inline Wide operator*(const Wide& a, const Wide& b) { return pinned({a.low * b.low, a.high * b.high}); }
SOFIE_TARGET inline Wide operator/(const Wide& a, const Wide& b) { return pinned({a.low / b.low, a.high / b.high}); }

SOFIE_TARGET inline Wide widened(const Vec& x) {
  const Wide::Whole whole = __builtin_convertvector(x.raw, Wide::Whole);
  return Wide::load(reinterpret_cast<const double*>(&whole));
}
SOFIE_TARGET inline Vec narrowed(const Wide& x) {
  Wide::Whole whole;
  x.store(reinterpret_cast<double*>(&whole));
  return Vec(__builtin_convertvector(whole, Raw));
}
