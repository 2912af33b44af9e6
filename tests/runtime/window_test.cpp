// What the kernels for windows promise beyond their results.
#include <cfenv>
#include <limits>
#include <vector>

#include "runtime_templates/window/few_outputs.hpp"
#include "runtime_templates/window/overlapping.hpp"
#include "tests/support/catch.hpp"

using namespace sofie_runtime;

TEST_CASE("a convolution with few outputs needs no more memory for a narrower image") {
  const Index channels = GENERATE(4, 64), stride = GENERATE(1, 2), height = 130;
  Worker worker;
  const auto bytes_after = [&](Index width) {
    const Index columns = ceil_div(width, stride), line = width * channels;
    const Window window{
        height * line, channels, 1, {{height, line, height, 3, 1, 1, 1}, {width, channels, columns, 3, stride, 1, 1}}};
    const std::vector<float> x(height * line, 1), weights(9 * channels, 1);
    std::vector<float> y(height * columns);
    few_outputs_conv<1>(worker, window, {0, height}, 1, {y.data(), 1}, x.data(), weights.data());
    CHECK(y.front() == static_cast<float>(2 * lesser(width, 2) * channels));
    return worker.size();
  };
  const std::size_t of_widest = bytes_after(24);
  for (const Index width : {23, 9, 3, 1}) CHECK(bytes_after(width) == of_widest);
}

TEST_CASE("overlapping windows leave alone the pixels that a sweep has not computed yet") {
  constexpr Index length = 20, channels = 8, wanted = 2, taps = 3;
  const Window window{length * channels, channels, 1, {{length, channels, length - taps + 1, taps}}};
  const std::vector<float> weights(taps * channels, 1);
  std::vector<float> x((wanted + taps - 1) * channels, 1), y(wanted * channels);
  x.resize(length * channels, std::numeric_limits<float>::signaling_NaN());
  Worker worker;
  std::feclearexcept(FE_INVALID);
  overlapping_depthwise_conv<1, taps, 1>(worker, window, {0, wanted}, {y.data(), channels}, x.data(),
                                         {weights.data(), channels});
  CHECK(std::fetestexcept(FE_INVALID) == 0);
  CHECK(y == std::vector<float>(y.size(), taps));
}
