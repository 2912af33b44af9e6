// With --reproducible the math functions give the same bits everywhere, except for the sign and payload of a NaN.
#include "tests/runtime/math_functions.hpp"
#include "tests/support/catch.hpp"

namespace {

using namespace math_functions;

static_assert(rt::reproducible);

std::uint64_t mix(std::uint64_t hash, double value) {
  hash = (hash ^ (std::isnan(value) ? 1 : rt::bit_cast<std::uint64_t>(value))) * 0x100000001b3;
  return hash ^ hash >> 29;
}

template <class T>
std::uint64_t fingerprint(const std::vector<T>& values, std::uint64_t hash = 0) {
  for (const T value : values) hash = mix(hash, value);
  return hash;
}

template <class Function, class T>
void check_bits_of_scalar(const std::vector<Function>& functions, std::vector<T> x) {
  for (const T value : special_values<T>()) x.push_back(value);
  for (const Function& f : functions) {
    const std::uint64_t scalar = fingerprint(f.run(targets().front(), x));
    for (const Target& target : targets()) {
      INFO(f.name << " on " << target.name);
      CHECK(fingerprint(f.run(target, x)) == scalar);
    }
  }
}

}  // namespace

TEST_CASE("every instruction set gives the bits of Scalar", "[math]") {
  check_bits_of_scalar(float_functions(), float_sweep(0, 1ULL << 32, 65537));
  check_bits_of_scalar(double_functions(), double_samples(500));
}

// These numbers change when a function's arithmetic does, and must not differ between machines or compilers.
TEST_CASE("every machine gives the same bits", "[math]") {
  std::uint64_t floats = 0, doubles = 0;
  const Floats sweep = float_sweep(0, 1ULL << 32, 65537);
  for (const FloatFunction& f : float_functions()) floats = fingerprint(f.run(targets().back(), sweep), floats);
  CHECK(floats == 0x2212b844355829aaU);

  const std::vector<double> samples = double_samples(2000);
  for (const DoubleFunction& f : double_functions()) doubles = fingerprint(f.run(targets().back(), samples), doubles);
  for (std::size_t i = 1; i < samples.size(); ++i)
    doubles = mix(doubles, powers(targets().back(), {samples[i]}, samples[i - 1])[0]);
  CHECK(doubles == 0xe56ac557e3364499U);
}
