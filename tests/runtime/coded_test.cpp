#include <array>
#include <vector>

#include "runtime_templates/coded/pack.hpp"
#include "tests/support/catch.hpp"

using namespace sofie_runtime;

TEST_CASE("a weight file's 4-bit integer that needs more bits is refused") {
  const Worker worker;
  std::vector<float> packed(coded_layout<NibbleCodes, 0>(1).size(2));
  const std::array<float, 2> scales{1, 1};
  const auto pack = [&](std::array<std::uint8_t, 2> codes, std::array<std::uint8_t, 2> zero_points) {
    pack_coded<NibbleCodes, 0, std::uint8_t>(worker, 1, 2, packed.data(), {0, 1}, {0, 2}, {codes.data(), 2, 1});
    pack_scales<NibbleCodes, 0>(1, 2, packed.data(), {scales.data(), 2, 1}, {zero_points.data(), 2, 1});
  };
  const char* const message = "a tensor of 4-bit integers has a value that needs more bits";
  CHECK_NOTHROW(pack({0, 15}, {15, 0}));
  CHECK_THROWS_WITH(pack({0, 16}, {15, 0}), message);
  CHECK_THROWS_WITH(pack({0, 15}, {16, 0}), message);
}
