// Pack and Unpack, between one code per byte and streams of bits.
#include "runtime_templates/kernels/packed_codes.hpp"

#include <bit>

#include "compiler/ir/portable_kernel.hpp"
#include "compiler/onnx/import/registry.hpp"
#include "compiler/onnx/ops/common/axes.hpp"
#include "compiler/onnx/ops/common/checked_inputs.hpp"
#include "compiler/onnx/ops/families.hpp"

namespace sofie::onnx {
namespace {

constexpr const char* packed_codes_header = "runtime_templates/kernels/packed_codes.hpp";

/// The kernels' header explains the members.
struct Packing {
  Packing(const Node& n, DType word) : word_bits(8 * static_cast<std::int64_t>(size_of(word))) {
    if (n.has_attr("bits") == n.has_attr("radix") || n.has_attr("radix") != n.has_attr("group_size"))
      throw invalid("it needs either the attribute 'bits', or both 'radix' and 'group_size'");
    const std::int64_t bits = n.int_attr("bits", 1);
    if (bits < 1 || bits > 8) throw invalid("the attribute 'bits' is {}, but must be from 1 to 8", bits);
    radix = n.int_attr("radix", 1 << bits);
    if (radix < 2 || radix > 256) throw invalid("the attribute 'radix' is {}, but must be from 2 to 256", radix);
    digits = n.int_attr("group_size", 1);
    if (digits < 1) throw invalid("the attribute 'group_size' is {}, but must be positive", digits);
    std::int64_t numbers = 1;
    for (std::int64_t i = 0; i < digits; ++i)
      if (__builtin_mul_overflow(numbers, radix, &numbers))
        throw invalid("{} digits in base {} do not fit into an int64", digits, radix);
    width = static_cast<std::int64_t>(std::bit_width(static_cast<std::uint64_t>(numbers - 1)));
  }

  Dim groups(const Dim& codes) const { return ceil_div(codes, digits); }
  Dim words(const Dim& codes) const { return ceil_div(groups(codes) * width, word_bits); }
  Dims arguments(const Dim& codes) const { return {codes, words(codes), radix, digits, width}; }

  std::int64_t word_bits, radix, digits, width;
};

Type rows_like(Value x, DType type, const Dim& length) {
  Shape shape = x.shape();
  shape.back() = length;
  return {type, shape};
}

DType word_type(ElementType type) {
  if (type != ElementType::uint8 && type != ElementType::uint32)
    throw invalid("packed words must be uint8 or uint32, not {}", name_of(type));
  return storage_type(type);
}

Values import_pack(Node& n) {
  if (n.input_type(0) != ElementType::uint8) throw invalid("codes must be uint8, not {}", name_of(n.input_type(0)));
  const int axis = n.input(0).axis(n.int_attr("axis", -1));
  const Value x = move_axis(n.input(0), axis, -1);
  const auto stated = static_cast<ElementType>(n.int_attr("output_type", static_cast<int>(ElementType::uint8)));
  const DType word = word_type(stated);
  const Packing packing(n, word);
  // A larger code would change its neighbours.
  require_all(n, less_equal(x, packing.radix - 1), "codes must be below {}", {packing.radix});

  const auto kernel_of = [](auto function) { return portable_kernel("pack_codes", packed_codes_header, function); };
  const PortableKernel kernel = word == DType::u8 ? kernel_of(sofie_runtime::pack_codes<std::uint8_t>)
                                                  : kernel_of(sofie_runtime::pack_codes<std::uint32_t>);
  const Type result = rows_like(x, word, packing.words(x.dim(-1)));
  return {move_axis(call(n.graph(), kernel, product(result.shape), {x}, {result}, packing.arguments(x.dim(-1)))[0], -1,
                    axis)};
}

Values import_unpack(Node& n) {
  const DType word = word_type(n.input_type(0));
  const int axis = n.input(0).axis(n.int_attr("axis", -1));
  const Value x = move_axis(n.input(0), axis, -1);
  const Packing packing(n, word);
  const Dim stated = n.dim(scalar_input(n, 1));
  require_extents(n.graph(), {stated}, "the count");
  const Dim count = as_symbol(n.graph(), stated);
  require(n.graph(), equal(x.dim(-1), packing.words(count)), "{} codes take {} words, but a row has {}",
          {count, packing.words(count), x.dim(-1)});

  const auto kernel_of = [](auto function) { return portable_kernel("unpack_codes", packed_codes_header, function); };
  const PortableKernel kernel = word == DType::u8 ? kernel_of(sofie_runtime::unpack_codes<std::uint8_t>)
                                                  : kernel_of(sofie_runtime::unpack_codes<std::uint32_t>);
  const Dim items = product(rows_like(x, word, packing.groups(count)).shape);
  return {move_axis(call(n.graph(), kernel, items, {x}, {rows_like(x, DType::u8, count)}, packing.arguments(count))[0],
                    -1, axis)};
}

}  // namespace

void add_packed_codes(Registry& registry) {
  registry.add("Pack", import_pack);
  registry.add("Unpack", import_unpack);
}

}  // namespace sofie::onnx
