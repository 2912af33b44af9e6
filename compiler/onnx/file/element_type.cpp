#include "compiler/onnx/file/element_type.hpp"

#include <array>
#include <string_view>

#include "compiler/ir/error.hpp"

namespace sofie::onnx {
namespace {

struct TypeFacts {
  std::string_view name;
  std::optional<DType> storage;
  bool widened = false;
};

// In the order of the codes.
constexpr std::array<TypeFacts, 29> type_facts{{{"undefined", std::nullopt},
                                                {"float", DType::f32},
                                                {"uint8", DType::u8},
                                                {"int8", DType::i8},
                                                {"uint16", DType::u16},
                                                {"int16", DType::i16},
                                                {"int32", DType::i32},
                                                {"int64", DType::i64},
                                                {"string", std::nullopt},
                                                {"bool", DType::boolean},
                                                {"float16", DType::f16},
                                                {"double", DType::f64},
                                                {"uint32", DType::u32},
                                                {"uint64", DType::u64},
                                                {"complex64", std::nullopt},
                                                {"complex128", std::nullopt},
                                                {"bfloat16", DType::bf16},
                                                {"float8e4m3fn", DType::f32, true},
                                                {"float8e4m3fnuz", DType::f32, true},
                                                {"float8e5m2", DType::f32, true},
                                                {"float8e5m2fnuz", DType::f32, true},
                                                {"uint4", DType::u8, true},
                                                {"int4", DType::i8, true},
                                                {"float4e2m1", DType::f32, true},
                                                {"float8e8m0", DType::f32, true},
                                                {"uint2", DType::u8, true},
                                                {"int2", DType::i8, true},
                                                {"float6e2m3", DType::f32, true},
                                                {"float6e3m2", DType::f32, true}}};

TypeFacts facts_of(ElementType type) {
  const auto code = static_cast<std::size_t>(type);
  return code < type_facts.size() ? type_facts[code] : TypeFacts{};
}

}  // namespace

std::string name_of(ElementType type) {
  const std::string_view name = facts_of(type).name;
  return name.empty() ? fmt::format("type {}", static_cast<std::int32_t>(type)) : std::string(name);
}

std::optional<DType> exact_type(ElementType type) {
  const TypeFacts facts = facts_of(type);
  return facts.widened ? std::nullopt : facts.storage;
}

DType storage_type(ElementType type) {
  if (const auto storage = facts_of(type).storage) return *storage;
  if (type == ElementType::undefined) throw invalid("the element type is missing");
  throw unsupported("tensors of {} are not supported", name_of(type));
}

ElementType element_type(DType type) {
  for (std::size_t code = 0; code < type_facts.size(); ++code)
    if (const auto candidate = static_cast<ElementType>(code); exact_type(candidate) == type) return candidate;
  throw internal_error("{} has no ONNX element type", name_of(type));
}

}  // namespace sofie::onnx
