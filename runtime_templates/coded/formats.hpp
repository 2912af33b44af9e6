// The formats of a coded matrix. Each stores one code in a panel's row, and loads vector v of them as floats.
//
// Integers are unsigned, and stand for (code - zero point) * scale, rounded once.
#pragma once

#include "runtime_templates/coded/layout.hpp"
#include "runtime_templates/simd/widening.hpp"

namespace sofie_runtime {

template <class Half>
struct HalfCodes {
  static constexpr Index bits = 16;

  static Half encode(Half weight) { return weight; }
  template <class Wider>
  static Half encode(Wider weight) {
    return Half::nearest(static_cast<double>(static_cast<float>(weight)));
  }
  static bool is_finite(Half code) {
    constexpr unsigned exponent = std::is_same_v<Half, Float16> ? 0x7c00 : 0x7f80;
    return (code.bits & exponent) != exponent;
  }
  static void store(Byte* row, Index column, Half code, Index /*lanes*/ = 0) {
    std::memcpy(row + 2 * column, &code, sizeof code);
  }

  template <class V>
  SOFIE_INLINE static V load(const Byte* row, int v) {
    V x;
    if constexpr (std::is_same_v<Half, Float16>) {
      load_float16(x, row + 2 * v * V::lanes);
      return x;
    } else {
      load_codes(x, row + 2 * v * V::lanes, std::uint16_t{});
      return bits_shift_left(x, 16);
    }
  }
};

using Float16Codes = HalfCodes<Float16>;
using BFloat16Codes = HalfCodes<BFloat16>;

struct ByteCodes {
  static constexpr Index bits = 8;

  static Byte encode(std::uint8_t code) { return code; }
  static void store(Byte* row, Index column, Byte code, Index /*lanes*/) { row[column] = code; }

  template <class V>
  SOFIE_INLINE static V load(const Byte* row, int v) {
    V codes;
    load_codes(codes, row + v * V::lanes, Byte{});
    return bits_to_number(codes);
  }
};

/// Two vectors of columns share their bytes, the first in the low halves. Only this format depends on the machine.
struct NibbleCodes {
  static constexpr Index bits = 4;

  /// A weight file has a whole byte for each.
  static Byte encode(std::uint8_t code) {
    if (code > 15) fail("a tensor of 4-bit integers has a value that needs more bits");
    return code;
  }
  /// The columns of a row must come in order.
  static void store(Byte* row, Index column, Byte code, Index lanes) {
    const Index low = column & (lanes - 1);
    Byte& pair = row[(column & ~(2 * lanes - 1)) / 2 + low];
    pair = static_cast<Byte>((column & lanes) != 0 ? pair | code << 4 : code);
  }

  template <class V>
  SOFIE_INLINE static V load(const Byte* row, int v) {
    V pairs;
    load_codes(pairs, row + v / 2 * V::lanes, Byte{});
    return bits_to_number(v % 2 != 0 ? bits_shift_right(pairs, 4) : bits_and(pairs, V::from_bits(15)));
  }
};

template <class Format>
inline constexpr bool has_scales = Format::bits < 16;

/// In the template arguments of kernels, a `block` of 0 stands for all rows.
template <class Format, Index block>
constexpr CodedLayout coded_layout(Index depth) {
  return {Format::bits, depth, block > 0 ? block : depth};
}

/// Reads `width` vectors of columns as floats, from an even vector on and within one panel.
template <class Format, class V, int width>
class Decoder {
 public:
  SOFIE_INLINE Decoder(const float* packed, const CodedLayout& layout, Index column)
      : panel_(packed + layout.scales(column, 0)),
        codes_(reinterpret_cast<const Byte*>(packed + layout.codes(column)) + column % coded_panel * Format::bits / 8),
        within_(column % coded_panel) {}

  SOFIE_INLINE void enter_block([[maybe_unused]] Index number) {
    if constexpr (has_scales<Format>) {
      const float* const block = panel_ + number * CodedLayout::block_size;
      scales_ = block + within_;
      const Byte* const zero_points = reinterpret_cast<const Byte*>(block + coded_panel) + within_;
      SOFIE_UNROLL
      for (int v = 0; v < width; ++v) zero_points_[v] = ByteCodes::load<V>(zero_points, v);
    }
  }

  SOFIE_INLINE const Byte* row(Index k) const { return codes_ + k * (coded_panel * Format::bits / 8); }
  SOFIE_INLINE void drop_first_row() { codes_ = row(1); }

  /// Vector v of row k, which lies in the block that was entered last.
  SOFIE_INLINE V at(Index k, int v) const {
    if constexpr (has_scales<Format>) {
      return (Format::template load<V>(row(k), v) - zero_points_[v]) * V::load(scales_ + v * V::lanes);
    } else {
      return Format::template load<V>(row(k), v);
    }
  }

 private:
  const float* panel_;
  const Byte* codes_;
  Index within_;
  const float* scales_ = nullptr;
  V zero_points_[has_scales<Format> ? width : 1];
};

}  // namespace sofie_runtime
