#include "compiler/onnx/file/tensor_proto.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "compiler/ir/error.hpp"
#include "compiler/onnx/file/external_data.hpp"
#include "compiler/onnx/file/tensor_bytes.hpp"

namespace sofie::onnx {
namespace {

void check_entries(ElementType type, const Ints& shape, std::int64_t needed, std::int64_t found) {
  if (needed != found)
    throw invalid("{}[{}] needs {} values, but has {}", name_of(type), fmt::join(shape, ","), needed, found);
}

/// An entry of a typed field holds one element's bits, or as many whole elements as fit into a byte, in its low bytes.
template <class Field>
Tensor decode_field(ElementType type, const Ints& shape, const Field& field) {
  const int entry_bits = std::max(bits_of(type), 8), per_entry = entry_bits / bits_of(type);
  check_entries(type, shape, (checked_count(shape) + per_entry - 1) / per_entry, field.size());
  std::string bytes;
  bytes.reserve(static_cast<std::size_t>(field.size()) * entry_bits / 8);
  for (const auto& entry : field) bytes.append(reinterpret_cast<const char*>(&entry), entry_bits / 8);
  return decode_bytes(type, shape, bytes, entry_bits / per_entry);
}

Tensor read_numbers(const ::onnx::TensorProto& proto, ElementType type, const Ints& shape,
                    const std::filesystem::path& folder) {
  if (proto.has_segment()) throw unsupported("tensors stored in segments are not supported");
  if (proto.data_location() == ::onnx::TensorProto::EXTERNAL) {
    std::map<std::string, std::string> entries;
    for (const auto& entry : proto.external_data()) entries[entry.key()] = entry.value();
    return decode_bytes(type, shape, read_external_data(folder, entries));
  }
  if (proto.has_raw_data()) return decode_bytes(type, shape, proto.raw_data());
  switch (type) {
    case ElementType::float32:
      return decode_field(type, shape, proto.float_data());
    case ElementType::float64:
      return decode_field(type, shape, proto.double_data());
    case ElementType::int64:
      return decode_field(type, shape, proto.int64_data());
    case ElementType::uint32:
    case ElementType::uint64:
      return decode_field(type, shape, proto.uint64_data());
    default:
      return decode_field(type, shape, proto.int32_data());
  }
}

std::string describe_tensor(const std::string& name) {
  return name.empty() ? "unnamed tensor" : fmt::format("tensor '{}'", name);
}

}  // namespace

TensorData read_tensor(const ::onnx::TensorProto& proto, const std::filesystem::path& folder) try {
  const auto type = static_cast<ElementType>(proto.data_type());
  const Ints shape(proto.dims().begin(), proto.dims().end());
  if (type != ElementType::string) return {proto.name(), type, read_numbers(proto, type, shape, folder), {}};
  check_entries(type, shape, checked_count(shape), proto.string_data_size());
  return {proto.name(), type, Tensor(DType::u8, shape), {proto.string_data().begin(), proto.string_data().end()}};
} catch (const Error& error) {
  throw error.within(describe_tensor(proto.name()));
}

TensorData read_tensor(const ::onnx::SparseTensorProto& proto, const std::filesystem::path& folder) {
  TensorData tensor = read_tensor(proto.values(), folder);
  try {
    if (tensor.type == ElementType::string) throw unsupported("sparse tensors of strings are not supported");
    const Tensor indices = proto.has_indices() ? read_tensor(proto.indices(), folder).values : Tensor(DType::i64, {0});
    tensor.values = make_dense(tensor.values, indices, {proto.dims().begin(), proto.dims().end()});
  } catch (const Error& error) {
    throw error.within(describe_tensor(tensor.name));
  }
  return tensor;
}

}  // namespace sofie::onnx
