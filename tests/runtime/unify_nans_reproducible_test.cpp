// One NaN pattern, on each instruction set that this machine has.
#include <cstdint>
#include <vector>

#include "runtime_templates/kernels/unify_nans.hpp"
#include "tests/support/catch.hpp"

using namespace sofie_runtime;

namespace {

/// Puts a lone NaN at each place in turn among infinities, whose bits are the nearest to a NaN's.
template <class T, class Bits>
void check_each_place(Bits negative_infinity, Bits quiet_nan) {
  constexpr std::size_t count = 300;
  for (const Isa isa : {Isa::baseline, Isa::avx2, Isa::avx512}) {
    if (isa > best_isa()) continue;
    Worker worker;
    worker.isa = isa;
    for (std::size_t place = 0; place < count; ++place) {
      std::vector<T> data(count, bit_cast<T>(negative_infinity));
      data[place] = bit_cast<T>(static_cast<Bits>(negative_infinity + 1));
      unify_nans(worker, data.data(), count);

      std::vector<Bits> found(count), expected(count, negative_infinity);
      for (std::size_t i = 0; i < count; ++i) found[i] = bit_cast<Bits>(data[i]);
      expected[place] = quiet_nan;
      REQUIRE(found == expected);
    }
  }
}

}  // namespace

TEST_CASE("any NaN becomes the positive quiet one, and nothing else changes") {
  check_each_place<float, std::uint32_t>(0xff800000, 0x7fc00000);
  check_each_place<double, std::uint64_t>(0xfff0000000000000, 0x7ff8000000000000);
  check_each_place<Float16, std::uint16_t>(0xfc00, 0x7e00);
  check_each_place<BFloat16, std::uint16_t>(0xff80, 0x7fc0);
}
