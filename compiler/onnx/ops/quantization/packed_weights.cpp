// DequantizePacked: weights in the blocks of GGUF files.
#include <fmt/ranges.h>

#include "compiler/onnx/file/tensor_bytes.hpp"
#include "compiler/onnx/import/registry.hpp"
#include "compiler/onnx/ops/common/checked_inputs.hpp"
#include "compiler/onnx/ops/families.hpp"
#include "compiler/onnx/ops/quantization/gguf_formats.hpp"

namespace sofie::onnx {
namespace {

const gguf::Format& format_attr(const Node& n) {
  n.attr<std::string>("format");  // It has no default.
  std::vector<std::string> names;
  for (const gguf::Format& format : gguf::formats()) names.push_back(fmt::format("gguf:{}", format.name));
  return gguf::formats()[n.choice("format", names)];
}

Values import_dequantize_packed(Node& n) {
  const gguf::Format& format = format_attr(n);
  const Ints shape = n.attr<Ints>("shape");
  if (shape.empty() || shape.back() % format.elements != 0)
    throw invalid("the rows of shape [{}] are no whole blocks of {}", fmt::join(shape, ","), format.elements);
  const std::int64_t blocks = checked_count(shape) / format.elements;

  const auto type = static_cast<ElementType>(n.int_attr("output_dtype", 1));
  if (!is_float(exact_type(type).value_or(DType::boolean)))
    throw invalid("output_dtype must be a float type of 16 bits or more, not {}", name_of(type));
  n.set_output_type(0, type);

  if (n.input_type(0) != ElementType::uint8)
    throw invalid("{} must be uint8, not {}", input_label(n, 0), name_of(n.input_type(0)));
  const Value bytes = reshape(shaped_input(n, 0, {blocks * format.bytes}), {blocks, format.bytes});
  return {reshape(format.decode(gguf::Blocks(bytes)), {shape.begin(), shape.end()})};
}

}  // namespace

void add_packed_weights(Registry& registry) {
  registry.add("DequantizePacked", import_dequantize_packed, Halves::widened,
               "Weights are decoded once, when they are loaded, and then take the memory of floats.");
}

}  // namespace sofie::onnx
