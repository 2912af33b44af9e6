// Weights of a few bits each, with one scale for each block of them.
#include <algorithm>
#include <array>

#include "compiler/onnx/import/registry.hpp"
#include "compiler/onnx/ops/common/checked_inputs.hpp"
#include "compiler/onnx/ops/common/layer_parts.hpp"
#include "compiler/onnx/ops/families.hpp"
#include "compiler/onnx/ops/quantization/quantized.hpp"

namespace sofie::onnx {
namespace {

std::int64_t bits_attr(const Node& n) {
  const std::int64_t bits = n.int_attr("bits", 4);
  if (bits != 2 && bits != 4 && bits != 8) throw unsupported("weights of {} bits are not supported", bits);
  return bits;
}

/// [..., bytes] -> [..., bytes, numbers]: those of so many bits in each byte, lowest bits first.
Value numbers_in_bytes(Value bytes, std::int64_t bits) {
  if (bytes.dtype() != DType::u8) throw invalid("packed numbers must be uint8, not {}", name_of(bytes.dtype()));
  const Value shifts = cast(iota(bytes.graph(), 8 / bits) * bits, DType::u8);
  return apply(Fn::shift_right, {unsqueeze(bytes, -1), shifts}) & ((1 << bits) - 1);
}

/// The first `count` numbers of each row of bytes, as float.
Value unpack(Value bytes, std::int64_t bits, const Dim& count) {
  const Value numbers = merge_axes(numbers_in_bytes(bytes, bits), -2, bytes.rank() + 1);
  require(bytes.graph(), less_equal(count, numbers.dim(-1)), "{} bytes cannot hold {} numbers of {} bits",
          {bytes.dim(-1), count, bits});
  return cast(slice(numbers, -1, 0, count), DType::f32);
}

/// Repeats each element along `axis` for the positions of its block, of which there are `extent` in all.
Value for_each_in_block(Value per_block, int axis, std::int64_t block, const Dim& extent) {
  return gather(per_block, iota(per_block.graph(), extent) / block, axis);
}

/// The attributes of a product with such weights.
struct BlockedMatrix {
  explicit BlockedMatrix(const Node& n)
      : depth(n.attr<std::int64_t>("K")),
        columns(n.attr<std::int64_t>("N")),
        block(n.attr<std::int64_t>("block_size")) {
    if (std::min({depth, columns, block}) < 1 || std::max({depth, columns, block}) > max_extent || block % 8 != 0)
      throw invalid("a matrix of {} by {} cannot have blocks of {}", depth, columns, block);
  }

  std::int64_t depth, columns, block;
};

Values import_matmul_n_bits(Node& n) {
  n.ignore_attr("accuracy_level");
  const BlockedMatrix matrix(n);
  const std::int64_t depth = matrix.depth, columns = matrix.columns, block = matrix.block, bits = bits_attr(n);
  if (n.has_input(4) || n.flag("weight_prepacked")) throw unsupported("reordered weights are not supported");
  const Dim blocks = ceil_div(depth, block);
  const auto per_column = [&](int i, const Dim& count) {
    return reshape(with_dim(flatten(n.input(i)), 0, count * columns, input_label(n, i)), {columns, count});
  };

  Value zero_points = full(n.graph(), {DType::f32, {columns, blocks}}, 1 << (bits - 1));
  if (n.has_input(3)) {
    const bool packed = !is_float(n.input(3).dtype());
    zero_points = packed ? unpack(per_column(3, ceil_div(blocks * bits, 8)), bits, blocks) : per_column(3, blocks);
  }
  const Value steps =
      split_axis(unpack(per_column(1, blocks * (block * bits / 8)), bits, blocks * block), 1, {blocks, block});
  const Value weights = dequantize(steps, unsqueeze(per_column(2, blocks), 2), unsqueeze(zero_points, 2));
  return {plus_bias(n, 5, matmul(n.input(0), swap_axes(slice(merge_axes(weights, 1, 3), 1, 0, depth), 0, 1)))};
}

/// The sixteen numbers that a code of bitsandbytes stands for: FP4 or NF4.
Value code_book(const Node& n) {
  constexpr std::array<std::array<float, 16>, 2> books{
      {{0, 1.F / 192, 2.F / 3, 1, 1.F / 3, 0.5F, 1.F / 6, 0.25F, -0.F, -1.F / 192, -2.F / 3, -1, -1.F / 3, -0.5F,
        -1.F / 6, -0.25F},
       {-1, -0.6961928F, -0.52507305F, -0.39491749F, -0.28444138F, -0.18477343F, -0.091050036F, 0, 0.0795803F,
        0.1609302F, 0.2461123F, 0.33791524F, 0.44070983F, 0.562617F, 0.72295684F, 1}}};
  const auto kind = n.attr<std::int64_t>("quant_type");
  if (kind != 0 && kind != 1) throw invalid("the attribute 'quant_type' is {}, but must be 0 or 1", kind);
  Tensor book(DType::f32, {16});
  std::ranges::copy(books[kind], book.as<float>().begin());
  return constant(n.graph(), book);
}

Values import_matmul_code_book(Node& n) {
  n.ignore_attr("training_mode");
  const BlockedMatrix matrix(n);
  const Dim count = Dim(matrix.depth) * matrix.columns;
  const auto flat_input = [&](int i, const Dim& size) {
    return with_dim(flatten(n.input(i)), 0, size, input_label(n, i));
  };
  // Here the high half of a byte comes first.
  const Value codes = slice(flatten(flip(numbers_in_bytes(flat_input(1, ceil_div(count, 2)), 4), 1)), 0, 0, count);
  const Value scales = for_each_in_block(flat_input(2, ceil_div(count, matrix.block)), 0, matrix.block, count);
  const Value weights =
      reshape(gather(code_book(n), cast(codes, DType::i32), 0) * scales, {matrix.columns, matrix.depth});
  return {matmul(n.input(0), n.flag("transB", true) ? swap_axes(weights, 0, 1) : weights)};
}

Values import_gather_blocks(Node& n) {
  const std::int64_t bits = bits_attr(n), block = n.int_attr("block_size", 128);
  if (block < 0 || block > max_extent) throw invalid("block_size cannot be {}", block);
  const bool is_packed = n.input_type(0) == ElementType::uint8;
  const Value data = n.input(0), scales = float_input(n, 2, data.rank());
  const int axis = data.axis(n.int_attr("quantize_axis", 1));
  const Value steps = is_packed ? cast(merge_axes(numbers_in_bytes(data, bits), -2, data.rank() + 1), DType::f32)
                                : cast(data, DType::f32);
  const auto spread = [&](Value per_block) {
    const Dim extent = steps.dim(axis);
    per_block = with_dim(per_block, axis, block == 0 ? 1 : ceil_div(extent, block), "a scale or zero point");
    return broadcast_to(block == 0 ? per_block : for_each_in_block(per_block, axis, block, extent), steps.shape());
  };

  Value zero_points = scalar(n.graph(), DType::f32, is_packed ? 1 << (bits - 1) : 0);
  if (n.has_input(3)) {
    const Value given = ranked_input(n, 3, data.rank());
    zero_points = spread(is_packed ? unpack(given, bits, scales.dim(-1)) : cast(given, DType::f32));
  }
  n.set_output_type(0, n.input_type(2));
  return {gather(dequantize(steps, spread(scales), zero_points), n.input(1), data.axis(n.int_attr("gather_axis", 0)))};
}

}  // namespace

void add_microsoft_blocks(Registry& registry) {
  registry.add("com.microsoft.MatMulNBits", import_matmul_n_bits, Halves::widened,
               "2, 4 or 8 bits, without g_idx. It computes in float, whatever accuracy_level says.");
  registry.add("com.microsoft.MatMulBnb4", import_matmul_code_book, Halves::widened,
               "The weights are widened to float once.");
  registry.add("com.microsoft.GatherBlockQuantized", import_gather_blocks, Halves::widened,
               "An index out of range throws, as in Gather.");
}

}  // namespace sofie::onnx
