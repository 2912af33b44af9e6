// The convolution of quantised numbers, as in window/conv.hpp.
#pragma once

#include "runtime_templates/bytes/tiles.hpp"
#include "runtime_templates/window/runs.hpp"

namespace sofie_runtime {

namespace byte_detail {

/// For window/patches.hpp. A copy may change the signedness, which spares the product from staging each patch.
struct Pixels {
  using Element = std::uint8_t;

  std::uint32_t padding, flips;  ///< Words of four equal bytes.
  Index few_channels;            ///< Of the image, if its pixels are filled up. Otherwise 0.

  bool changes_numbers() const { return flips != 0 || few_channels != 0; }

  template <class V>
  SOFIE_INLINE void fill(Element* to, Index count) const {
    if (count > 0) std::memset(to, static_cast<Element>(padding), static_cast<std::size_t>(count));
  }

  template <class V>
  SOFIE_INLINE void copy(const Window& w, Element* to, const Element* from, Index count, Index stride) const {
    const Index channels = w.channels, channel_stride = w.channel_stride;
    if (few_channels != 0) {
      fill_up<V>(to, {from, channel_stride, stride}, count);
    } else if (channel_stride != 1 && channels != 1) {
      for (Index c = 0; c < channels; ++c) copy_each(to + c, channels, from + c * channel_stride, stride, count);
    } else if (stride == channels) {
      copy_run<V>(to, from, count * channels);
    } else {
      for (Index i = 0; i < count; ++i) copy_run<V>(to + i * channels, from + i * stride, channels);
    }
  }

 private:
  template <class V>
  SOFIE_INLINE void fill_up(Element* to, Grid<const Element> planes, Index count) const {
    if constexpr (V::lanes > 1)
      if (planes.step != 1 || count < V::lanes) return fill_up<Scalar>(to, planes, count);
    const Index channels = few_channels;
    const V others = V::from_bits((padding ^ flips) << 8 * channels), flip = V::from_bits(flips);
    for (Index next = 0; next < count; next += V::lanes) {
      const Index i = lesser(next, count - V::lanes);
      V words = others;
      SOFIE_UNROLL
      for (int c = 0; c < 3; ++c) {
        if (c == channels) break;
        V bytes;
        widen_bytes(bytes, &planes(c, i));
        words = bits_or(words, bits_shift_left(bytes, 8 * c));
      }
      store_words(to + 4 * i, bits_xor(words, flip));
    }
  }

  SOFIE_INLINE void copy_each(Element* to, Index to_step, const Element* from, Index from_step, Index count) const {
    const auto flip = static_cast<Element>(flips);
    for (Index i = 0; i < count; ++i) to[i * to_step] = from[i * from_step] ^ flip;
  }

  template <class V>
  SOFIE_INLINE void copy_run(Element* to, const Element* from, Index count) const {
    constexpr Index vector_bytes = 4 * V::lanes;
    if (count < vector_bytes) return copy_each(to, 1, from, 1, count);
    const V flip = V::from_bits(flips);
    for (Index next = 0; next < count; next += vector_bytes) {
      const Index i = lesser(next, count - vector_bytes);
      store_words(to + i, bits_xor(load_words<V>(from + i), flip));
    }
  }
};

}  // namespace byte_detail

/// `packed` has one matrix for each group, of which `outputs` are the columns to take.
template <class Y, class X>
SOFIE_NOINLINE void byte_conv(Worker& worker, Window window, Range lines, Index groups, Range outputs, const Rows<Y>& y,
                              const X* x, const std::int32_t* zero_point, const float* packed,
                              const Requantisation& how) {
  constexpr bool is_signed = ByteDots::takes_signed;
  const std::int32_t zero = *zero_point + (is_signed == std::is_signed_v<X> ? 0 : is_signed ? -128 : 128);
  const byte_detail::Pixels pixels{static_cast<std::uint8_t>(zero) * 0x01010101U,
                                   is_signed == std::is_signed_v<X> ? 0 : sign_bits,
                                   fills_pixels(window.channels, groups) ? window.channels : 0};
  if (pixels.few_channels != 0) window.channels = 4;
  const Index channels = window.channels / groups, columns = outputs.last - outputs.first;
  ProductShape shape{0, window.taps() * channels, columns, outputs.first};
  for_each_band(worker, window, lines, reinterpret_cast<const std::uint8_t*>(x), pixels,
                [&](const Patches<std::uint8_t>& patches, Index row) {
                  ByteRows rows = as_runs(patches, window.taps(), channels);
                  shape.rows = patches.rows;
                  for (Index group = 0; group < groups; ++group, rows.matrix.data += channels)
                    multiply_bytes(worker, shape, Rows<Y>{y[row] + group * columns, y.stride}, {rows, is_signed, zero},
                                   packed + group * packed_bytes_size(shape.depth, columns),
                                   how.from(row, group * columns));
                });
}

}  // namespace sofie_runtime
