// The 16-bit floats, conversions between element types, and the emulated fma.
#include <cmath>
#include <random>
#include <vector>

#include "runtime_templates/kernels/map.hpp"
#include "tests/support/catch.hpp"

namespace {

using sofie_runtime::BFloat16;
using sofie_runtime::bit_cast;
using sofie_runtime::convert;
using sofie_runtime::Float16;

constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

template <class Half>
constexpr int mantissa_bits = std::is_same_v<Half, Float16> ? 10 : 7;

template <class Half>
constexpr int infinity_bits = 0x7fff >> mantissa_bits<Half> << mantissa_bits<Half>;

/// The value of a positive pattern by the format's definition. Infinity's pattern gives the next power of two.
template <class Half>
double value_of(int bits) {
  constexpr int m = mantissa_bits<Half>, bias = (1 << (14 - m)) - 1;
  const int exponent = bits >> m, fraction = bits % (1 << m);
  return exponent == 0 ? std::ldexp(fraction, 1 - bias - m) : std::ldexp(fraction + (1 << m), exponent - bias - m);
}

template <class Half>
float widen(int bits) {
  return static_cast<float>(Half{static_cast<std::uint16_t>(bits)});
}

bool same(float a, float b) {
  return std::isnan(a) ? std::isnan(b) : bit_cast<std::uint32_t>(a) == bit_cast<std::uint32_t>(b);
}

bool fma_agrees(float a, float b, float c) { return same(sofie_runtime::emulated_fma(a, b, c), std::fma(a, b, c)); }

struct Unchanged {
  template <class V>
  SOFIE_INLINE static V apply(const V& x) {
    return x;
  }
};

/// How many elements a map converts to other bits than `convert` does, on all of this machine's instruction sets.
template <class To, class From>
int differences_in_vectors(const std::vector<From>& x) {
  namespace rt = sofie_runtime;
  int differences = 0;
  for (const rt::Isa isa : {rt::Isa::baseline, rt::Isa::avx2, rt::Isa::avx512}) {
    rt::Worker worker;
    worker.isa = std::min(isa, rt::best_isa());
    std::vector<To> y(x.size());
    rt::map<Unchanged, To>(worker, 1, static_cast<rt::Index>(x.size()), {}, {y.data(), 0},
                           rt::Dense<From>{x.data(), 0});
    using Bits = std::conditional_t<sizeof(To) == 2, std::uint16_t, std::uint32_t>;
    for (std::size_t i = 0; i < x.size(); ++i) differences += bit_cast<Bits>(y[i]) != bit_cast<Bits>(convert<To>(x[i]));
  }
  return differences;
}

}  // namespace

TEMPLATE_TEST_CASE("vectors of 16-bit floats are converted as single ones are", "[numbers]", Float16, BFloat16) {
  std::vector<TestType> halves;
  for (int bits = 0; bits < 0x10000; ++bits) halves.push_back({static_cast<std::uint16_t>(bits)});
  CHECK(differences_in_vectors<float>(halves) == 0);

  // Every value and tie of either format is a multiple of 2^12.
  std::vector<float> floats;
  for (std::uint32_t high = 0; high < 1U << 20; ++high)
    for (const std::uint32_t low : {0U, 1U, 0xfffU}) floats.push_back(bit_cast<float>(high << 12 | low));
  CHECK(differences_in_vectors<TestType>(floats) == 0);
}

TEMPLATE_TEST_CASE("every 16-bit float widens to its value", "[numbers]", Float16, BFloat16) {
  for (int bits = 0; bits < 0x8000; ++bits) {
    const float beyond = bits == infinity_bits<TestType> ? infinity : not_a_number;
    const float want = bits < infinity_bits<TestType> ? static_cast<float>(value_of<TestType>(bits)) : beyond;
    REQUIRE((same(widen<TestType>(bits), want) && same(widen<TestType>(bits | 0x8000), -want)));
  }
}

TEMPLATE_TEST_CASE("narrowing to 16 bits rounds once, ties to even", "[numbers]", Float16, BFloat16) {
  const auto gives = [](double x, int bits) {
    return TestType::nearest(x).bits == bits && TestType::nearest(-x).bits == (bits | 0x8000);
  };
  for (int bits = 0; bits < infinity_bits<TestType>; ++bits) {
    const double value = value_of<TestType>(bits), tie = (value + value_of<TestType>(bits + 1)) / 2;
    CAPTURE(bits);
    REQUIRE((gives(value, bits) && gives(tie, bits + bits % 2)));
    REQUIRE((gives(std::nextafter(tie, 0.0), bits) && gives(std::nextafter(tie, 1e300), bits + 1)));
  }
  CHECK(gives(5e-324, 0));
  CHECK(gives(1e300, infinity_bits<TestType>));
  CHECK(gives(infinity, infinity_bits<TestType>));
  CHECK(std::isnan(static_cast<float>(TestType::nearest(not_a_number))));
}

TEMPLATE_TEST_CASE("a float becomes a wide integer by truncating and saturating", "[numbers]", std::int32_t,
                   std::uint32_t, std::int64_t, std::uint64_t) {
  using Limits = std::numeric_limits<TestType>;
  const float too_large = std::ldexp(1.0F, Limits::digits), largest = std::nextafter(too_large, 0.0F);
  CHECK(convert<TestType>(2.9F) == 2);
  CHECK(convert<TestType>(-0.9) == 0);
  CHECK(convert<TestType>(-2.9F) == static_cast<TestType>(Limits::is_signed ? -2 : 0));
  CHECK(convert<TestType>(not_a_number) == 0);
  CHECK(convert<TestType>(largest) == static_cast<TestType>(largest));
  CHECK(convert<TestType>(too_large) == Limits::max());
  CHECK(convert<TestType>(1e300) == Limits::max());
  CHECK(convert<TestType>(-too_large) == Limits::lowest());
  CHECK(convert<TestType>(-infinity) == Limits::lowest());
}

TEST_CASE("narrow integers take the low bits", "[numbers]") {
  CHECK(convert<std::uint8_t>(300.5F) == 44);
  CHECK(convert<std::uint8_t>(-1.0) == 255);
  CHECK(convert<std::int8_t>(200) == -56);
  CHECK(convert<std::int16_t>(not_a_number) == 0);
  CHECK(convert<std::int32_t>(std::int64_t{0x100000005}) == 5);
}

TEST_CASE("only zero converts to false", "[numbers]") {
  CHECK_FALSE(convert<bool>(-0.0F));
  CHECK_FALSE(convert<bool>(Float16{0x8000}));
  CHECK(convert<bool>(0.25));
  CHECK(convert<bool>(not_a_number));
  CHECK(convert<bool>(256));
}

TEST_CASE("16-bit floats convert to and from other types", "[numbers]") {
  CHECK(convert<Float16>(2049).bits == 0x6800);
  CHECK(convert<Float16>(true).bits == 0x3c00);
  CHECK(convert<Float16>(BFloat16{0x4780}).bits == 0x7c00);
  CHECK(convert<BFloat16>(Float16{0xc100}).bits == 0xc020);
  CHECK(convert<std::int32_t>(Float16{0xc100}) == -2);
  CHECK(convert<double>(Float16{1}) == 0x1p-24);
}

TEST_CASE("the emulated fma gives the bits of the real one", "[numbers]") {
  SECTION("special values") {
    const float values[] = {0.0F,  -0.0F,           0x1p-149F,        -0x1p-126F, 0.5F,      1.0F,
                            -1.0F, 0x1.fffffep127F, -0x1.fffffep127F, infinity,   -infinity, not_a_number};
    for (const float a : values) {
      for (const float b : values) {
        for (const float c : values) {
          CAPTURE(a, b, c);
          REQUIRE(fma_agrees(a, b, c));
        }
      }
    }
  }
  SECTION("sums just beside a tie, which rounding to double would put on it") {
    for (const float c : {0x1.000002p0F, 0x1.000004p0F, -0x1.000002p0F, -0x1.000004p0F}) {
      CHECK(fma_agrees(0x1.000002p0F, 0x1.fffffcp-25F, c));
    }
    CHECK(fma_agrees(0x1.000002p-75F, 0x1.fffffcp-76F, 0x1.000004p-127F));
  }
  SECTION("random values, and sums that cancel") {
    std::mt19937 random(1);
    const auto any = [&] { return bit_cast<float>(static_cast<std::uint32_t>(random())); };
    int wrong = 0;
    for (int i = 0; i < 500000; ++i) {
      const float a = any(), b = any(), c = any();
      wrong += !fma_agrees(a, b, c) + !fma_agrees(a, b, -a * b);
    }
    CHECK(wrong == 0);
  }
}
