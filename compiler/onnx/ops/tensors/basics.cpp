// Operators that pass a tensor on, change its type, or tell its shape.
#include <algorithm>

#include "compiler/onnx/file/tensor_bytes.hpp"
#include "compiler/onnx/import/context.hpp"
#include "compiler/onnx/import/convert.hpp"
#include "compiler/onnx/import/narrow_codes.hpp"
#include "compiler/onnx/ops/families.hpp"
#include "compiler/onnx/ops/strings/casts.hpp"

namespace sofie::onnx {
namespace {

Values give(Node& n, Item item) {
  n.context().set_output(0, std::move(item));
  return {};
}

Value constant_or_trained(const Node& n, const std::string& attribute, const TensorData& data) {
  if (!is_trained_constant(data)) return constant(n.graph(), data.values);
  n.mark_trained(attribute);
  return n.trained("", data.values);
}

Values import_constant(Node& n) {
  Items given;
  const auto add = [&](const Tensor& tensor) { given.push_back(tensor_item(constant(n.graph(), tensor))); };
  const auto add_list = [&](const char* name, const Tensor& list) {
    given.push_back(tensor_item(constant_or_trained(n, name, {"", element_type(list.dtype()), list, {}})));
  };
  for (const char* name : {"value", "sparse_value"})
    if (const auto data = n.optional_attr<TensorData>(name))
      given.push_back(data->type == ElementType::string ? constant_strings(n.graph(), *data).item()
                                                        : Item{data->type, constant_or_trained(n, name, *data)});
  if (const auto number = n.optional_attr<std::int64_t>("value_int"))
    add(Tensor::from_ints(DType::i64, {}, Ints{*number}));
  if (const auto numbers = n.optional_attr<Ints>("value_ints"))
    add_list("value_ints", Tensor::from_ints(DType::i64, {std::ssize(*numbers)}, *numbers));
  if (const auto number = n.optional_attr<float>("value_float")) add(Tensor::scalar(DType::f32, *number));
  if (const auto numbers = n.optional_attr<std::vector<float>>("value_floats"))
    add_list("value_floats", Tensor::from_doubles(DType::f32, {std::ssize(*numbers)},
                                                  std::vector<double>(numbers->begin(), numbers->end())));
  if (const auto text = n.optional_attr<std::string>("value_string"))
    given.push_back(constant_strings(n.graph(), {"", ElementType::string, Tensor(DType::u8, {}), {*text}}).item());
  if (const auto texts = n.optional_attr<StringList>("value_strings"))
    given.push_back(constant_strings(n.graph(), *texts).item());
  if (given.size() != 1) throw invalid("it needs exactly one value attribute, but has {}", given.size());
  return give(n, given[0]);
}

Values import_identity(Node& n) {
  if (n.input_count() != 1) throw invalid("it takes one input, not {}", n.input_count());
  return give(n, n.context().item(0));
}

Values cast_to(Node& n, ElementType type) {
  const CastRounding rounding{n.flag("saturate", true),
                              static_cast<CastRounding::Mode>(n.choice("round_mode", {"up", "down", "nearest"}))};
  const bool has_strings = n.input_type(0) == ElementType::string;
  if (has_strings && type == ElementType::string) return give(n, n.strings(0).item());
  Value x = has_strings ? parsed(n, n.strings(0), type) : n.input(0);
  if (type != ElementType::float32 && type != ElementType::float64) x = rounded_to_own_type(x);
  if (type == ElementType::string) return give(n, formatted(x).item());
  return give(n, {type, n.input_type(0) == type && exact_type(type) ? x : convert(x, type, rounding)});
}

Values import_bit_cast(Node& n) {
  const ElementType from = n.input_type(0), to = static_cast<ElementType>(n.attr<std::int64_t>("to"));
  if (bits_of(from) != bits_of(to)) throw invalid("{} and {} differ in width", name_of(from), name_of(to));
  if (!exact_type(from) || !exact_type(to)) {
    const Value codes = exact_type(from) ? cast(n.input(0), DType::u8) : to_codes(n.input(0), from);
    return give(n, {to, exact_type(to) ? cast(codes, storage_type(to)) : from_codes(codes, to)});
  }
  // A bool must be 0 or 1, whatever the byte.
  const bool has_bool = from == ElementType::boolean || to == ElementType::boolean;
  return {has_bool ? cast(n.input(0), storage_type(to)) : bit_cast(n.input(0), storage_type(to))};
}

Values import_shape(Node& n) {
  const Shape shape = n.input(0).shape();
  const std::int64_t rank = std::ssize(shape);
  const auto position = [&](std::int64_t axis) {
    return std::clamp<std::int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const std::int64_t start = position(n.int_attr("start", 0)), end = std::max(start, position(n.int_attr("end", rank)));
  return {from_dims(n.graph(), Dims(shape.begin() + start, shape.begin() + end))};
}

}  // namespace

void add_basics(Registry& registry) {
  const auto import_cast = [](Node& n) { return cast_to(n, static_cast<ElementType>(n.attr<std::int64_t>("to"))); };
  const auto import_size = [](Node& n) { return Values{from_dim(n.graph(), n.input(0).size())}; };
  const std::string cast_limits =
      "A float out of the range of a 4- or 2-bit integer gives 0, as in ONNX's suite. A float that another integer "
      "type cannot hold, which ONNX leaves undefined, saturates at the limits "
      "of a 32- or 64-bit type; NaN gives 0. Floats become strings of 8 digits, and a string that is no number fails "
      "the run. "
      "Casts to and from strings are refused with CUDA.";

  registry.add("Constant", import_constant, Halves::kept);
  registry.add("Identity", import_identity, Halves::kept);
  registry.add("Cast", import_cast, Halves::kept, cast_limits);
  registry.add(
      "CastLike", [](Node& n) { return cast_to(n, n.input_type(1)); }, Halves::kept, cast_limits);
  registry.add("BitCast", import_bit_cast, Halves::kept, "All NaNs of an 8-bit float have the same bits.");
  registry.add("Shape", import_shape, Halves::kept);
  registry.add("Size", import_size, Halves::kept);
  for (const char* name : {"Cast", "CastLike", "Identity", "Shape", "Size"}) registry.take_strings(name);
}

}  // namespace sofie::onnx
