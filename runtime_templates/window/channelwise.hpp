// Windows that keep the channels apart: depthwise convolution and pooling. Each result takes its taps in order.
#pragma once

#include "runtime_templates/kernels/reductions.hpp"
#include "runtime_templates/product/finish.hpp"
#include "runtime_templates/window/patches.hpp"

namespace sofie_runtime {

namespace channelwise_detail {

struct Weighted {
  static constexpr float filler = 0;
  Rows<const float> weights;
  Finish finish;

  template <class V>
  SOFIE_INLINE V weight(Index tap, Index channel, Index count) const {
    return load_some<V>(weights[tap] + channel, count);
  }
  template <class V>
  SOFIE_INLINE static V add(const V& sum, const V& x, const V& weight) {
    return fma(x, weight, sum);
  }
  template <class V>
  SOFIE_INLINE V result(const V& sum, Index row, Index channel, Index count) const {
    return finish.after_bias(sum + finish.bias_at<V>(channel, count), row, channel, count);
  }
};

template <class R>
struct Pooled {
  static constexpr float filler = R::template identity<float>;

  template <class V>
  SOFIE_INLINE V weight(Index /*tap*/, Index /*channel*/, Index /*count*/) const {
    return 1.0F;
  }
  template <class V>
  SOFIE_INLINE static V add(const V& sum, const V& x, const V& /*weight*/) {
    return R::combine(sum, x);
  }
  template <class V>
  SOFIE_INLINE V result(const V& sum, Index /*row*/, Index /*channel*/, Index /*count*/) const {
    return sum;
  }
};

/// Takes several positions at once, which share each weight. Past the last position, that one is repeated.
struct Kernel {
  template <class V, class Rule>
  SOFIE_INLINE static void run(const Patches* of_band, Index taps, Index channels, Rows<float> y, Rule rule) {
    constexpr int height = V::lanes * V::registers <= 64 ? 2 : 7;
    const Patches patches = *of_band;
    for (Index first = 0; first < patches.rows; first += height) {
      const float* from[height];
      SOFIE_UNROLL
      for (int r = 0; r < height; ++r) from[r] = patches.data + patches.positions[lesser(first + r, patches.rows - 1)];
      for_each_vector<V>(channels, [&](Index channel, Index count) SOFIE_INLINE_LAMBDA {
        V sums[height];
        SOFIE_UNROLL
        for (int r = 0; r < height; ++r) sums[r] = Rule::filler;
        for (Index tap = 0; tap < taps; ++tap) {
          const V weight = rule.template weight<V>(tap, channel, count);
          const Index offset = patches.taps[tap] + channel;
          SOFIE_UNROLL
          for (int r = 0; r < height; ++r) sums[r] = Rule::add(sums[r], load_some<V>(from[r] + offset, count), weight);
        }
        SOFIE_UNROLL
        for (int r = 0; r < height; ++r)
          sums[r] = rule.result(sums[r], lesser(first + r, patches.rows - 1), channel, count);
        SOFIE_UNROLL
        for (int r = 0; r < height; ++r) store_some(y[lesser(first + r, patches.rows - 1)] + channel, sums[r], count);
      });
    }
  }
};

inline constexpr Index band_floats = 16 * 1024;

}  // namespace channelwise_detail

/// The weights have a row of channels per tap.
SOFIE_NOINLINE inline void depthwise_conv(Worker& worker, const Window& window, Range lines, Rows<float> y,
                                          const float* x, Rows<const float> weights, const Finish& finish = {}) {
  using namespace channelwise_detail;
  for_each_band(worker, window, lines, x, 0.0F, band_floats, 1, [&](const Patches& patches, Index row) {
    dispatch<Kernel>(worker.isa, &patches, window.taps(), window.channels, Rows<float>{y[row], y.stride},
                     Weighted{weights, finish.from(row, 0)});
  });
}

template <class R>
SOFIE_NOINLINE void pool(Worker& worker, const Window& window, Range lines, Rows<float> y, const float* x) {
  using namespace channelwise_detail;
  for_each_band(worker, window, lines, x, Pooled<R>::filler, band_floats, 1, [&](const Patches& patches, Index row) {
    dispatch<Kernel>(worker.isa, &patches, window.taps(), window.channels, Rows<float>{y[row], y.stride}, Pooled<R>{});
  });
}

}  // namespace sofie_runtime
