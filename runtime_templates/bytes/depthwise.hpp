// The depthwise convolution of quantised numbers, by the kernels for floats.
//
// It takes the layers that short_depthwise.hpp does not. Floats hold every sum of `most_depthwise_taps`
// products exactly. Pixels are multiplied as they are, padding is the zero point, and its share comes off at the end.
#pragma once

#include "runtime_templates/bytes/requantise.hpp"
#include "runtime_templates/window/overlapping.hpp"

namespace sofie_runtime {

namespace byte_depthwise_detail {

template <class Y, class T>
struct Weighted {
  using Result = Y;
  static constexpr bool sums_weights = true;

  T filler;
  Rows<const float> weights;
  Requantisation how;

  template <class V>
  struct Results {
    Requantiser<V, Y> requantiser;

    SOFIE_INLINE void store(Y* to, const V& sums, Index row) const {
      requantiser.store(to, truncated_to_bits(sums), row);
    }
  };

  static bool ignores_fillers(const Worker& /*worker*/, const Window& /*window*/) { return true; }
  template <class V>
  SOFIE_INLINE static V start() {
    return 0.0F;
  }
  template <class V, class Lanes>
  SOFIE_INLINE static V pixel(const T* p, Lanes lanes) {
    return numbers_of_bytes<V>(p, lanes.template size<V>());
  }
  template <class V, class Lanes>
  SOFIE_INLINE V weight(Index tap, Index channel, Lanes lanes) const {
    return lanes.template load<V>(weights[tap] + channel);
  }
  template <class V>
  SOFIE_INLINE static V add(const V& sum, const V& x, const V& weight) {
    return fma(x, weight, sum);
  }
  template <class Sums, class V, class Places, class Lanes>
  SOFIE_INLINE Results<V> finish_tile(Sums& /*sums*/, const V& total_weight, const Places& /*rows*/, Index channel,
                                      Lanes lanes) const {
    const V share = truncated_to_bits(total_weight * V(static_cast<float>(-filler)));
    return {{how, channel, lanes.template size<V>(), share}};
  }
};

}  // namespace byte_depthwise_detail

/// Makes floats of the weights, less their zero points.
template <class T>
SOFIE_NOINLINE void pack_depthwise_bytes(const Worker& /*worker*/, Index taps, Index channels, float* packed,
                                         Grid<const T> weights, PerColumn<std::int32_t> zero_points) {
  for (Index tap = 0; tap < taps; ++tap)
    for (Index c = 0; c < channels; ++c) *packed++ = static_cast<float>(weights(tap, c) - zero_points[c]);
}

template <class Y, class T>
SOFIE_NOINLINE void byte_depthwise_conv(Worker& worker, const Window& window, Range lines, Rows<Y> y, const T* x,
                                        const std::int32_t* zero_point, const float* packed,
                                        const Requantisation& how) {
  const byte_depthwise_detail::Weighted<Y, T> rule{static_cast<T>(*zero_point), {packed, window.channels}, how};
  channelwise_detail::slide(worker, window, lines, y, x, rule);
}

/// For the windows of window/overlapping.hpp. The addend is not y.
template <int rank, int taps, int stride, class Y, class T>
SOFIE_NOINLINE void overlapping_byte_depthwise_conv(Worker& worker, const Window& window, Range lines, Rows<Y> y,
                                                    const T* x, const std::int32_t* zero_point, const float* packed,
                                                    const Requantisation& how) {
  const byte_depthwise_detail::Weighted<Y, T> rule{static_cast<T>(*zero_point), {packed, window.channels}, how};
  overlapping_detail::slide<rank, overlapping_detail::Kernel<taps, stride>>(worker, window, lines, y, x, rule);
}

}  // namespace sofie_runtime
