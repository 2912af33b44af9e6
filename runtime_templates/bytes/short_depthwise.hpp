// A depthwise convolution from bytes to bytes, for the windows of window/overlapping.hpp and in its patches.
//
// Pixels and weights are shorts from which their zero points have been taken, so a vector has twice the channels that
// it has of floats, and an instruction multiplies two neighbouring taps.
#pragma once

#include "runtime_templates/bytes/requantise.hpp"
#include "runtime_templates/simd/shorts.hpp"
#include "runtime_templates/window/overlapping.hpp"

namespace sofie_runtime {

namespace short_depthwise_detail {

using overlapping_detail::Patch;

/// As much of a rule of window/channelwise.hpp as it takes to find the patches.
template <class T>
struct Layer {
  using Result = std::uint8_t;

  T filler;
  const float* weights;  ///< A row of shorts for each tap.
  Requantisation how;

  static bool ignores_fillers(const Worker& /*worker*/, const Window& /*window*/) { return true; }
};

template <class V>
SOFIE_INLINE V in_both_halves(int number) {
  return V::from_bits((static_cast<std::uint32_t>(number) & 0xffffU) * 0x10001U);
}

/// The channels of one vector of shorts, and what their Requantisation has for them.
template <class V>
struct Channels {
  Index first, count;
  V whole_bias[2], scale[2], bias[2];

  SOFIE_INLINE Channels(const Requantisation& how, Index first_channel, Index channels)
      : first(first_channel), count(channels) {
    arrange(whole_bias, how.whole_bias);
    arrange(scale, how.scale);
    arrange(bias, how.finish.bias != nullptr ? PerColumn<float>{how.finish.bias, 1} : how.scale);
  }

 private:
  template <class Number>
  SOFIE_INLINE void arrange(V (&to)[2], const PerColumn<Number>& numbers) const {
    to[0] = numbers.template load<V>(first, lesser(count, V::lanes));
    to[1] = count > V::lanes ? numbers.template load<V>(first + V::lanes, count - V::lanes) : to[0];
    if constexpr (V::lanes > 4) {
      const V low = to[0];
      to[0] = shuffled<PlaceOfSum<0>>(low, to[1]);
      to[1] = shuffled<PlaceOfSum<1>>(low, to[1]);
    }
  }
};

template <int taps, int stride>
struct Kernel {
  /// Each pixel is loaded once, and meets the one before it in all the windows in which they are such a pair.
  template <bool is_fused, int height, class V, class T>
  SOFIE_INLINE static void add_row(V (&sums)[height][2], const T* const* pixels, const V (&weights)[taps + 1],
                                   const Channels<V>& channels, const V& less_zero_point) {
    constexpr int span = (height - 1) * stride + taps;
    V before = 0.0F, x = 0.0F;
    SOFIE_UNROLL
    for (int i = 0; i <= span; ++i, before = x) {
      if (i < span) {
        widen_to_shorts(x, pixels[i] + channels.first, channels.count);
        x = pairs_add(x, less_zero_point);
      }
      SOFIE_UNROLL
      for (int t = 0; t < taps; t += 2) {
        const int start = i - 1 - t, r = start / stride;
        if (start < 0 || start % stride != 0 || r >= height) continue;
        if (t + 1 < taps) {
          add_products<true, is_fused>(sums[r], before, weights[t], x, weights[t + 1]);
        } else {
          add_products<false, is_fused>(sums[r], before, weights[t], x, weights[t + 1]);
        }
      }
    }
  }

  /// Some neighbouring positions of a line.
  template <class T>
  struct Tile {
    const T* const* pixels;
    Range rows;  ///< Of the window, without those of padding.
    std::uint8_t* y;
    Index y_step, positions;
  };

  template <bool is_fused, int height, class V, class T>
  SOFIE_INLINE static void convolve(const Patch<T>& patch, const Layer<T>& layer, const Channels<V>& channels,
                                    const Tile<T>& tile) {
    V sums[height][2];
    SOFIE_UNROLL
    for (int i = 0; i < 2 * height; ++i) sums[i / 2][i % 2] = channels.whole_bias[i % 2];
    const char* next =
        reinterpret_cast<const char*>(layer.weights) + 2 * (tile.rows.first * taps * patch.channels + channels.first);
    const T* const* pixels = tile.pixels;
    for (Index row = tile.rows.first; row < tile.rows.last; ++row, pixels += patch.span) {
      V weights[taps + 1];
      SOFIE_UNROLL
      for (int t = 0; t < taps; ++t, next += 2 * patch.channels) weights[t] = load_words<V>(next);
      weights[taps] = 0.0F;
      add_row<is_fused>(sums, pixels, weights, channels, in_both_halves<V>(-layer.filler));
    }

    const Finish& finish = layer.how.finish;
    const auto for_each_sum = [&](const auto& f) SOFIE_INLINE_LAMBDA {
      SOFIE_UNROLL
      for (int i = 0; i < 2 * height; ++i) sums[i / 2][i % 2] = f(sums[i / 2][i % 2], i % 2);
    };
    for_each_sum([&](const V& sum, int half)
                     SOFIE_INLINE_LAMBDA { return bits_to_number(sum) * channels.scale[half]; });
    if (finish.bias != nullptr)
      for_each_sum([&](const V& x, int half) SOFIE_INLINE_LAMBDA { return x + channels.bias[half]; });
    for_each_sum([&](const V& x, int)
                     SOFIE_INLINE_LAMBDA { return at_most(at_least(x, V(finish.low)), V(finish.high)); });
    SOFIE_UNROLL
    for (int r = 0; r < height; ++r)
      if (r < tile.positions)
        store_rounded_bytes(tile.y + r * tile.y_step, sums[r], in_both_halves<V>(layer.how.zero_point), channels.count);
  }

  /// AVX-512 has partial vectors. Elsewhere the last vector of channels overlaps the one before it.
  template <bool is_fused>
  struct Of {
    template <class V, class T>
    SOFIE_INLINE static void run(const Patch<T>* of_call, Rows<std::uint8_t> y, const Layer<T>* given) {
      // A patch lists the pixels of whole tiles of seven, and lower tiles must not reach beyond them.
      constexpr int height = V::lanes == widest_vector ? overlapping_detail::height : 4;
      constexpr Index width = 2 * V::lanes;
      const Patch<T> patch = *of_call;
      const Layer<T> layer = *given;
      const Index last_start = round_up(patch.positions, overlapping_detail::height) - height;
      for (Index next = 0; next < patch.channels; next += width) {
        const Channels<V> channels(layer.how, V::lanes == widest_vector ? next : lesser(next, patch.channels - width),
                                   V::lanes == widest_vector ? lesser(width, patch.channels - next) : width);
        for (Index line = 0; line < patch.lines; ++line) {
          const Index top = line * patch.rows_per_line;
          const Range rows{lesser(greater(0, patch.needed.first - top), patch.tap_rows),
                           lesser(patch.tap_rows, patch.needed.last - top)};
          for (Index position = 0; position < patch.positions; position += height) {
            const Index first = lesser(position, last_start);
            const Index result = patch.first_row + line * patch.line_step + first * patch.position_step;
            convolve<is_fused, height>(
                patch, layer, channels,
                Tile<T>{patch.pixels + (top + rows.first) * patch.span + first * stride, rows,
                        y[result] + channels.first, patch.position_step * y.stride, patch.positions - first});
          }
        }
      }
    }
  };

  template <class V, class T>
  SOFIE_INLINE static void run(const Patch<T>* patch, Rows<std::uint8_t> y, const Layer<T>* layer) {
    if constexpr (V::lanes == widest_vector)
      if (extensions_of<V>().byte_dots) return V::template call<Of<true>>(patch, y, layer);
    V::template call<Of<false>>(patch, y, layer);
  }
};

}  // namespace short_depthwise_detail

/// Makes shorts of the weights, less their zero points, and then a vector of zeros.
template <class T>
SOFIE_NOINLINE void pack_short_depthwise(const Worker& /*worker*/, Index taps, Index channels, float* packed,
                                         Grid<const T> weights, PerColumn<std::int32_t> zero_points) {
  char* to = reinterpret_cast<char*>(packed);
  for (Index tap = 0; tap < taps; ++tap)
    for (Index c = 0; c < channels; ++c, to += 2) {
      const auto weight = static_cast<std::int16_t>(weights(tap, c) - zero_points[c]);
      std::memcpy(to, &weight, 2);
    }
  std::memset(to, 0, widest_vector * sizeof(float));
}

/// There are at least `least_short_channels`.
template <int rank, int taps, int stride, class Y, class T>
SOFIE_NOINLINE void short_depthwise_conv(Worker& worker, const Window& window, Range lines, Rows<Y> y, const T* x,
                                         const std::int32_t* zero_point, const float* packed,
                                         const Requantisation& how) {
  using namespace short_depthwise_detail;
  overlapping_detail::slide<rank, Kernel<taps, stride>>(worker, window, lines,
                                                        {reinterpret_cast<std::uint8_t*>(y.data), y.stride}, x,
                                                        Layer<T>{static_cast<T>(*zero_point), packed, how});
}

}  // namespace sofie_runtime
