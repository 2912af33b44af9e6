#include "compiler/onnx/ops/quantization/gguf_formats.hpp"

#include <array>

#include "compiler/onnx/ops/quantization/gguf_codebooks.hpp"

namespace sofie::onnx::gguf {
namespace {

// One scale for each block, and perhaps an offset.

Value five_bits(const Blocks& b, int offset) { return b.fields(offset + 4, 16, 4, 16) + 16 * b.fields(offset, 4, 1); }

Value q1_0(const Blocks& b) { return times(b.half(0), 2 * b.fields(2, 16, 1) - 1); }
Value q2_0(const Blocks& b) { return times(b.half(0), b.fields(2, 16, 2) - 1); }
Value q4_0(const Blocks& b) { return times(b.half(0), b.fields(2, 16, 4, 16) - 8); }
Value q4_1(const Blocks& b) { return times(b.half(0), b.fields(4, 16, 4, 16)) + b.half(2); }
Value q5_0(const Blocks& b) { return times(b.half(0), five_bits(b, 2) - 16); }
Value q5_1(const Blocks& b) { return times(b.half(0), five_bits(b, 4)) + b.half(2); }
Value q8_0(const Blocks& b) { return times(b.half(0), b.signed_bytes(2, 32)); }
Value q8_1(const Blocks& b) { return times(b.half(0), b.signed_bytes(4, 32)); }
Value q8_k(const Blocks& b) { return times(bit_cast(b.words(0, 4, 4), DType::f32), b.signed_bytes(4, 256)); }
Value tq2_0(const Blocks& b) { return times(b.half(64), b.fields(0, 64, 2, 32) - 1); }

/// A byte is a fraction of 256, whose leading digits in base 3 are the codes.
Value tq1_0(const Blocks& b) {
  Values digits;
  const auto read = [&](int offset, int size, int count) {
    for (int i = 0, power = 1; i < count; ++i, power *= 3)
      digits.push_back(bit_field(((b.bytes(offset, size) * power) & 255) * 3, 8, 2));
  };
  read(0, 32, 5);
  read(32, 16, 5);
  read(48, 4, 4);
  return times(b.half(52), concat(digits, 1) - 1);
}

// A small integer scale for each part of a block, under the block's own.

Value q2_k(const Blocks& b) {
  const Value scales = times(b.half(80), bit_field(b.bytes(0, 16), 0, 4));
  return plus(times(scales, b.fields(16, 64, 2, 32)), -times(b.half(82), bit_field(b.bytes(0, 16), 4, 4)));
}

Value q3_k(const Blocks& b) {
  const Value scales = times(b.half(108), b.fields(96, 8, 4, 8) + 16 * b.fields(104, 4, 2, 4) - 32);
  return times(scales, b.fields(32, 64, 2, 32) + 4 * b.fields(0, 32, 1, 32) - 4);
}

/// Twelve bytes hold eight scales and eight minima of 6 bits each.
Value with_scales_and_minima(const Blocks& b, Value codes) {
  const auto six_bits = [&](int which) {
    const Value own = b.bytes(4 + 4 * which, 4), shared = bit_field(b.bytes(12, 4), 4 * which, 4);
    return times(b.half(2 * which), concat({bit_field(own, 0, 6), shared + 16 * bit_field(own, 6, 2)}, 1));
  };
  return plus(times(six_bits(0), codes), -six_bits(1));
}

Value q4_k(const Blocks& b) { return with_scales_and_minima(b, b.fields(16, 128, 4, 32)); }
Value q5_k(const Blocks& b) {
  return with_scales_and_minima(b, b.fields(48, 128, 4, 32) + 16 * b.fields(16, 32, 1, 32));
}

Value q6_k(const Blocks& b) {
  const Value scales = times(b.half(208), b.signed_bytes(192, 16));
  return times(scales, b.fields(0, 128, 4, 64) + 16 * b.fields(128, 64, 2, 32) - 32);
}

// Codes of 4 bits that stand for unevenly spaced numbers.

constexpr std::array<double, 16> iq4_levels{-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};
/// Twice the values of float4e2m1, so the scales are halved.
constexpr std::array<double, 16> fp4_levels{0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

Value iq4_nl(const Blocks& b) { return times(b.half(0), look_up(iq4_levels, b.fields(2, 16, 4, 16))); }

Value iq4_xs(const Blocks& b) {
  const Value scales = times(b.half(0), b.fields(4, 4, 4) + 16 * b.fields(2, 2, 2) - 32);
  return times(scales, look_up(iq4_levels, b.fields(8, 128, 4, 16)));
}

/// The scale is 2^(byte - 128), which is subnormal for the two lowest bytes.
Value mxfp4(const Blocks& b) {
  const Value exponent = b.bytes(0, 1);
  const Value bits = where(less(exponent, 2), (exponent + 1) * (1 << 21), (exponent - 1) * (1 << 23));
  return times(bit_cast(bits, DType::f32), look_up(fp4_levels, b.fields(1, 16, 4, 16)));
}

/// The scales are float8e4m3fn without a sign, and with 0 for NaN.
Value nvfp4(const Blocks& b) {
  const Value code = b.bytes(0, 4), exponent = bit_field(code, 3, 4), fraction = bit_field(code, 0, 3);
  const Value steps = where(equal(exponent, 0), 2 * fraction, apply(Fn::shift_left, {fraction + 8, exponent}));
  const Value scales = cast(where(equal(code, 127), 0, steps), DType::f32) * 0x1p-11;
  return times(scales, look_up(fp4_levels, b.fields(4, 32, 4, 8)));
}

// Codes that stand for four or eight numbers at once.

Value entries_of(const Codebook& book, Value codes) {
  const Ints entries(book.entries.begin(), book.entries.end());
  const Value table = constant(codes.graph(), Tensor::from_ints(DType::i32, {std::ssize(entries)}, entries));
  return look_up(book.levels, split_bits(gather(table, codes, 0), 16 / book.length, book.length));
}

/// Completes 7 bits to 8 with an even number of ones.
Value with_parity(Value bits) {
  Value parity = bits;
  for (const int half : {4, 2, 1}) parity = bit_field(parity, 0, half) ^ bit_field(parity, half, half);
  return bits + 128 * parity;
}

/// The scales are odd multiples of `unit`. A sign is one bit of a byte.
Value signed_entries(Value unit, Value scale_codes, Value entries, Value signs) {
  return times(times(times(unit, 2 * scale_codes + 1), entries), 1 - 2 * split_bits(signs, 1, 8));
}

/// A word of `controls` holds four times 7 signs, and a scale.
Value controlled_entries(Value unit, Value controls, Value entries) {
  return signed_entries(unit, bit_field(controls, 28, 4), entries, with_parity(split_bits(controls, 7, 4)));
}

Value iq2_xxs(const Blocks& b) {
  const Value pairs = split_axis(b.words(2, 64, 4), 1, {8, 2});
  return controlled_entries(b.half(0) / 8, pick(pairs, 2, 1),
                            entries_of(iq2_xxs_book, split_bits(pick(pairs, 2, 0), 8, 4)));
}

Value iq2_xs(const Blocks& b) {
  const Value words = b.words(2, 64, 2), entries = entries_of(iq2_xs_book, bit_field(words, 0, 9));
  return signed_entries(b.half(0) / 8, b.fields(66, 8, 4), entries, with_parity(bit_field(words, 9, 7)));
}

Value iq2_s(const Blocks& b) {
  const Value entries = entries_of(iq2_s_book, b.bytes(2, 32) + 256 * b.fields(66, 8, 2));
  return signed_entries(b.half(0) / 8, b.fields(74, 8, 4), entries, b.bytes(34, 32));
}

Value iq3_xxs(const Blocks& b) {
  return controlled_entries(b.half(0) / 4, b.words(66, 32, 4), entries_of(iq3_xxs_book, b.bytes(2, 64)));
}

Value iq3_s(const Blocks& b) {
  const Value entries = entries_of(iq3_s_book, b.bytes(2, 64) + 256 * b.fields(66, 8, 1));
  return signed_entries(b.half(0), b.fields(106, 4, 4), entries, b.bytes(74, 32));
}

/// The entries are -1, 0 or 1, moved up or down by an eighth.
Value moved_entries(Value unit, Value scale_codes, Value codes, Value moves_down) {
  const Value moves = cast(1 - 2 * moves_down, DType::f32) / 8;
  return times(times(unit, 2 * scale_codes + 1), plus(entries_of(iq1_book, codes), moves));
}

Value iq1_s(const Blocks& b) {
  const Value words = b.words(34, 16, 2), codes = b.bytes(2, 32) + 256 * split_bits(words, 3, 4);
  return moved_entries(b.half(0), bit_field(words, 12, 3), codes, bit_field(words, 15, 1));
}

Value iq1_m(const Blocks& b) {
  const Value words = b.words(48, 8, 2), unit = as_half(join_bits(bit_field(words, 12, 4), 4, 4));
  const Value nibbles = b.fields(32, 16, 4), codes = b.bytes(0, 32) + 256 * bit_field(nibbles, 0, 3);
  return moved_entries(unit, split_bits(words, 3, 4), codes, bit_field(nibbles, 3, 1));
}

}  // namespace

std::span<const Format> formats() {
  static constexpr Format all[] = {
      {"q1_0", 128, 18, q1_0},     {"q2_0", 64, 18, q2_0},     {"q4_0", 32, 18, q4_0},
      {"q4_1", 32, 20, q4_1},      {"q5_0", 32, 22, q5_0},     {"q5_1", 32, 24, q5_1},
      {"q8_0", 32, 34, q8_0},      {"q8_1", 32, 36, q8_1},     {"q2_k", 256, 84, q2_k},
      {"q3_k", 256, 110, q3_k},    {"q4_k", 256, 144, q4_k},   {"q5_k", 256, 176, q5_k},
      {"q6_k", 256, 210, q6_k},    {"q8_k", 256, 292, q8_k},   {"tq1_0", 256, 54, tq1_0},
      {"tq2_0", 256, 66, tq2_0},   {"mxfp4", 32, 17, mxfp4},   {"nvfp4", 64, 36, nvfp4},
      {"iq1_s", 256, 50, iq1_s},   {"iq1_m", 256, 56, iq1_m},  {"iq2_xxs", 256, 66, iq2_xxs},
      {"iq2_xs", 256, 74, iq2_xs}, {"iq2_s", 256, 82, iq2_s},  {"iq3_xxs", 256, 98, iq3_xxs},
      {"iq3_s", 256, 110, iq3_s},  {"iq4_nl", 32, 18, iq4_nl}, {"iq4_xs", 256, 136, iq4_xs}};
  return all;
}

}  // namespace sofie::onnx::gguf
