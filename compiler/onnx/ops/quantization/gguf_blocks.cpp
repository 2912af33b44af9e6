#include "compiler/onnx/ops/quantization/gguf_blocks.hpp"

namespace sofie::onnx::gguf {
namespace {

/// 0, bits, 2 bits, ...
Value bit_positions(Value like, int bits, int count) { return cast(iota(like.graph(), count) * bits, DType::i32); }

Value in_runs_of(Value x, const Dim& run) { return split_axis(x, 1, {floor_div(x.dim(1), run), run}); }

Value apply_to_runs(Fn fn, Value a, Value b) {
  const Dim runs = min(a.dim(1), b.dim(1));
  const auto in_runs = [&](Value x) { return in_runs_of(cast(x, DType::f32), floor_div(x.dim(1), runs)); };
  return merge_axes(apply(fn, {in_runs(a), in_runs(b)}), 1, 3);
}

Value split_runs(Value x, int bits, int count, int run) {
  const Value lowest = unsqueeze(bit_positions(x, bits, count), 1);
  return merge_axes(apply(Fn::shift_right, {unsqueeze(in_runs_of(x, run), 2), lowest}) & ((1 << bits) - 1), 1, 4);
}

}  // namespace

Value Blocks::bytes(int offset, int size) const { return cast(slice(bytes_, 1, offset, size), DType::i32); }

Value Blocks::signed_bytes(int offset, int size) const {
  return cast(bit_cast(slice(bytes_, 1, offset, size), DType::i8), DType::i32);
}

Value Blocks::words(int offset, int size, int width) const { return join_bits(bytes(offset, size), 8, width); }

Value Blocks::half(int offset) const { return as_half(words(offset, 2, 2)); }

Value Blocks::fields(int offset, int size, int bits, int run) const {
  return split_runs(bytes(offset, size), bits, 8 / bits, run);
}

Value split_bits(Value x, int bits, int count) { return split_runs(x, bits, count, 1); }

Value join_bits(Value x, int bits, int count) {
  return sum(apply(Fn::shift_left, {in_runs_of(x, count), bit_positions(x, bits, count)}), {2});
}

Value bit_field(Value x, int lowest, int bits) { return apply(Fn::shift_right, {x, lowest}) & ((1 << bits) - 1); }

Value as_half(Value bits) { return cast(bit_cast(cast(bits, DType::u16), DType::f16), DType::f32); }

Value look_up(std::span<const double> table, Value positions) {
  return gather(constant(positions.graph(), Tensor::from_doubles(DType::f32, {std::ssize(table)}, table)), positions,
                0);
}

Value times(Value a, Value b) { return apply_to_runs(Fn::multiply, a, b); }

Value plus(Value a, Value b) { return apply_to_runs(Fn::add, a, b); }

}  // namespace sofie::onnx::gguf
