// One vector type. The enclosing namespace gives `width`, `register_count`, the types Number, Raw, Bits and Signed, the
// raw_* functions, and SOFIE_TARGET, which names the instruction set.
//
// The hand-written copy constructors make calls pass these structs in memory, so code without the instruction set
// may hold them, inlined or not.

struct Mask {
  Signed raw;

  SOFIE_TARGET explicit Mask(Signed x) : raw(x) {}
  SOFIE_TARGET Mask(const Mask& other) : raw(other.raw) {}  // NOLINT(modernize-use-equals-default)
  Mask& operator=(const Mask&) = default;
};

struct Wide;  // Only for floats.

struct Vec {
  static constexpr int lanes = width, registers = register_count;
  using Number = SOFIE_VECTOR_NAMESPACE::Number;
  using Mask = SOFIE_VECTOR_NAMESPACE::Mask;
  using Wide = SOFIE_VECTOR_NAMESPACE::Wide;

  Raw raw;

  Vec() = default;
  SOFIE_TARGET Vec(Number x) : raw(x - Raw{}) {}
  SOFIE_TARGET explicit Vec(Raw x) : raw(x) {}
  SOFIE_TARGET Vec(const Vec& other) : raw(other.raw) {}  // NOLINT(modernize-use-equals-default)
  // By default, gcc would copy it in pieces of 8 or 16 bytes.
  SOFIE_TARGET Vec& operator=(const Vec& other) {  // NOLINT(modernize-use-equals-default, cert-oop54-cpp)
    raw = other.raw;
    return *this;
  }

  SOFIE_TARGET static Vec from_bits(BitsOf<Number> bits) {
    return Vec(reinterpret_cast<Raw>(hidden_bits(bits) + Bits{}));
  }
  SOFIE_TARGET static Vec load(const Number* p) {
    Raw x;
    __builtin_memcpy(&x, p, sizeof x);
    return Vec(x);
  }
  /// Reads `count` numbers, 0 <= count <= lanes, and nothing after them. The other lanes are zero.
  SOFIE_TARGET static Vec load(const Number* p, Index count) { return Vec(raw_load(p, static_cast<int>(count))); }
  SOFIE_TARGET static Mask first_lanes(Index count) { return Mask(raw_lane_numbers() < static_cast<int>(count)); }
  SOFIE_TARGET static Vec lane_numbers() { return Vec(__builtin_convertvector(raw_lane_numbers(), Raw)); }
  SOFIE_TARGET void store(Number* p) const {
    const Raw x = raw;
    __builtin_memcpy(p, &x, sizeof x);
  }
  SOFIE_TARGET void store(Number* p, Index count) const { raw_store(p, raw, static_cast<int>(count)); }
  SOFIE_TARGET Number first() const { return raw[0]; }
  SOFIE_TARGET Bits bits() const { return reinterpret_cast<Bits>(raw); }

  /// Compiles `Kernel::run<Vec>` for this instruction set, as one function.
  template <class Kernel, class... Args>
  SOFIE_TARGET __attribute__((noinline, flatten)) static void call(Args... args) {
    Kernel::template run<Vec>(args...);
  }
};

SOFIE_TARGET inline Vec pinned(const Vec& a) { return Vec(raw_opaque(a.raw)); }
SOFIE_TARGET inline Raw raw_kept_apart(Raw sum) { return fast_math ? raw_opaque(sum) : sum; }
SOFIE_TARGET inline Vec operator+(const Vec& a, const Vec& b) { return Vec(raw_kept_apart(a.raw + b.raw)); }
SOFIE_TARGET inline Vec operator-(const Vec& a, const Vec& b) { return Vec(raw_kept_apart(a.raw - b.raw)); }
SOFIE_TARGET inline Vec operator*(const Vec& a, const Vec& b) { return Vec(raw_opaque(a.raw * b.raw)); }
// A division by a power of two may be compiled as a product, and under `fast_math` any division as an estimate.
SOFIE_TARGET inline Vec operator/(const Vec& a, const Vec& b) {
  return Vec(fast_math ? raw_quotient(a.raw, b.raw) : raw_opaque(a.raw / b.raw));
}
SOFIE_TARGET inline Vec operator-(const Vec& a) { return Vec(-a.raw); }
SOFIE_TARGET inline Vec fma(const Vec& a, const Vec& b, const Vec& c) { return Vec(raw_fma(a.raw, b.raw, c.raw)); }
SOFIE_TARGET inline Vec sqrt(const Vec& a) { return Vec(raw_sqrt(a.raw)); }

// As in C, putting a NaN in order raises the invalid flag, and testing it for equality does not.
SOFIE_TARGET inline Mask operator<(const Vec& a, const Vec& b) { return Mask(a.raw < b.raw); }
SOFIE_TARGET inline Mask operator<=(const Vec& a, const Vec& b) { return Mask(a.raw <= b.raw); }
SOFIE_TARGET inline Mask operator>(const Vec& a, const Vec& b) { return Mask(a.raw > b.raw); }
SOFIE_TARGET inline Mask operator>=(const Vec& a, const Vec& b) { return Mask(a.raw >= b.raw); }
SOFIE_TARGET inline Mask operator==(const Vec& a, const Vec& b) { return Mask(a.raw == b.raw); }
SOFIE_TARGET inline Mask operator!=(const Vec& a, const Vec& b) { return Mask(a.raw != b.raw); }
SOFIE_TARGET inline Mask operator!(const Mask& a) { return Mask(~a.raw); }
SOFIE_TARGET inline Mask operator!=(const Mask& a, const Mask& b) { return Mask(a.raw ^ b.raw); }
SOFIE_TARGET inline Mask both(const Mask& a, const Mask& b) { return Mask(a.raw & b.raw); }
SOFIE_TARGET inline Mask either(const Mask& a, const Mask& b) { return Mask(a.raw | b.raw); }
/// Bit i tells whether lane i is set.
SOFIE_TARGET inline unsigned lane_bits(const Mask& mask) { return raw_lane_bits(mask.raw); }
SOFIE_TARGET inline Vec select(const Mask& mask, const Vec& yes, const Vec& no) {
  return Vec(mask.raw ? yes.raw : no.raw);
}
/// `x`, unless the limit is strictly beyond it; so a NaN in `x` stays.
SOFIE_TARGET inline Vec at_least(const Vec& x, const Vec& low) { return Vec(raw_larger(low.raw, x.raw)); }
SOFIE_TARGET inline Vec at_most(const Vec& x, const Vec& high) { return Vec(raw_smaller(high.raw, x.raw)); }
/// The same, without the invalid flag for a NaN in `x`. The limit must be a number.
SOFIE_TARGET inline Vec quietly_at_least(const Vec& x, const Vec& low) {
  return Vec(raw_quietly_larger(low.raw, x.raw));
}
SOFIE_TARGET inline Vec quietly_at_most(const Vec& x, const Vec& high) {
  return Vec(raw_quietly_smaller(high.raw, x.raw));
}

// Integer arithmetic on the lanes' bit patterns.
SOFIE_TARGET inline Vec with_bits(Bits bits) { return Vec(reinterpret_cast<Raw>(bits)); }
SOFIE_TARGET inline Vec bits_and(const Vec& a, const Vec& b) { return with_bits(a.bits() & b.bits()); }
SOFIE_TARGET inline Vec bits_or(const Vec& a, const Vec& b) { return with_bits(a.bits() | b.bits()); }
SOFIE_TARGET inline Vec bits_xor(const Vec& a, const Vec& b) { return with_bits(a.bits() ^ b.bits()); }
SOFIE_TARGET inline Vec bits_add(const Vec& a, const Vec& b) { return with_bits(a.bits() + b.bits()); }
SOFIE_TARGET inline Vec bits_sub(const Vec& a, const Vec& b) { return with_bits(a.bits() - b.bits()); }
SOFIE_TARGET inline Vec bits_shift_left(const Vec& a, int n) { return with_bits(a.bits() << n); }
/// Copies the sign bit in.
SOFIE_TARGET inline Vec bits_shift_right(const Vec& a, int n) {
  return Vec(reinterpret_cast<Raw>(reinterpret_cast<Signed>(a.raw) >> n));
}
/// As signed integers. That is the order of floats without a sign, with NaN last, and it raises no flag.
SOFIE_TARGET inline Mask bits_less(const Vec& a, const Vec& b) {
  return Mask(reinterpret_cast<Signed>(a.raw) < reinterpret_cast<Signed>(b.raw));
}
SOFIE_TARGET inline Vec bits_lesser(const Vec& a, const Vec& b) {
  const auto x = reinterpret_cast<Signed>(a.raw), y = reinterpret_cast<Signed>(b.raw);
  return Vec(reinterpret_cast<Raw>(x < y ? x : y));
}
SOFIE_TARGET inline Vec bits_greater(const Vec& a, const Vec& b) {
  const auto x = reinterpret_cast<Signed>(a.raw), y = reinterpret_cast<Signed>(b.raw);
  return Vec(reinterpret_cast<Raw>(x > y ? x : y));
}
/// Adds one to the integers of the lanes that are set.
SOFIE_TARGET inline Vec bits_counted(const Vec& count, const Mask& mask) {
  // AVX-512 has masks of single bits, and the others have -1 in each lane that is set.
  if constexpr (sizeof(Raw) == 64) return with_bits(mask.raw ? count.bits() + 1 : count.bits());
  return with_bits(count.bits() - reinterpret_cast<Bits>(mask.raw));
}
/// The bit pattern, read as a signed integer.
SOFIE_TARGET inline Vec bits_to_number(const Vec& a) {
  return Vec(__builtin_convertvector(reinterpret_cast<Signed>(a.raw), Raw));
}

/// Stores the lanes whose bits are set, side by side, and returns their number. May write a whole vector.
SOFIE_TARGET inline int store_chosen(const Vec& x, unsigned bits, Number* p) {
  return raw_store_chosen(x.raw, bits, p);
}

// gcc widens bytes lane by lane, unless it is by way of these.
using Shorts = std::int16_t __attribute__((vector_size(2 * width)));
using Ints = std::int32_t __attribute__((vector_size(4 * width)));

/// `lanes` integers of at most 32 bits, as numbers.
template <class T>
SOFIE_TARGET inline void load_integers(Vec& to, const T* p) {
  typedef T Narrow __attribute__((vector_size(width * sizeof(T))));  // NOLINT(modernize-use-using): gcc needs typedef
  Narrow x;
  __builtin_memcpy(&x, p, sizeof x);
  if constexpr (sizeof(T) == 1) {
    to.raw = __builtin_convertvector(__builtin_convertvector(__builtin_convertvector(x, Shorts), Ints), Raw);
  } else {
    to.raw = __builtin_convertvector(__builtin_convertvector(x, Ints), Raw);
  }
}

/// Each lane as `convert` would store it.
template <class T>
SOFIE_TARGET inline void store_integers(const Vec& from, T* p) {
  typedef T Narrow __attribute__((vector_size(width * sizeof(T))));  // NOLINT(modernize-use-using): gcc needs typedef
  const Raw x = from.raw, inside = ((x >= -0x1p31F) & (x < 0x1p31F)) ? x : Raw{};
  const Signed limit = ((x >= 0x1p31F) & 0x7fffffff) | ((x < -0x1p31F) & (-0x7fffffff - 1));
  const Narrow narrow =
      __builtin_convertvector(__builtin_convertvector(inside, Ints) | __builtin_convertvector(limit, Ints), Narrow);
  __builtin_memcpy(p, &narrow, sizeof narrow);
}

/// Lane i of the result is lane `Pattern::source(i)` of a and b laid end to end.
template <class Pattern, int... lane>
SOFIE_TARGET inline Vec shuffle(Pattern /*pattern*/, const Vec& a, const Vec& b,
                                std::integer_sequence<int, lane...> /*lanes*/) {
#if defined(__clang__)
  return Vec(__builtin_shufflevector(a.raw, b.raw, Pattern::source(lane)...));
#else
  return Vec(__builtin_shuffle(a.raw, b.raw, Signed{Pattern::source(lane)...}));
#endif
}
