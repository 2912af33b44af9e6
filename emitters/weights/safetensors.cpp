#include "emitters/weights/safetensors.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <set>

#include "compiler/ir/error.hpp"
#include "runtime_templates/weights/utf8.hpp"

namespace sofie {
namespace {

using NamedTensor = std::pair<std::string, Tensor>;

constexpr const char* metadata_key = "__metadata__";
constexpr std::string_view escape_prefix = "__escaped__";

bool is_legal_key(const std::string& name) { return name != metadata_key && sofie_runtime::is_utf8(name); }

/// The format allows no padding between tensors, but with wider types first each one is aligned all the same.
bool is_stored_before(const NamedTensor& a, const NamedTensor& b) {
  const std::size_t a_width = size_of(a.second.dtype()), b_width = size_of(b.second.dtype());
  return a_width != b_width ? a_width > b_width : a.first < b.first;
}

}  // namespace

std::string safetensors_bytes(const std::vector<NamedTensor>& tensors,
                              const std::map<std::string, std::string>& metadata) {
  std::vector<NamedTensor> sorted = tensors;
  std::ranges::sort(sorted, is_stored_before);

  // The metadata come first, where a FileStamp looks.
  nlohmann::ordered_json::object_t header;
  if (!metadata.empty()) header.emplace_back(metadata_key, metadata);
  std::set<std::string> names;
  std::size_t data_size = 0;
  for (const auto& [name, tensor] : sorted) {
    if (!is_legal_key(name) || !names.insert(name).second)
      throw internal_error("'{}' is repeated, or cannot name a tensor in a safetensors file", name);
    const std::size_t end = data_size + tensor.bytes().size();
    header.emplace_back(name, nlohmann::ordered_json{{"data_offsets", std::array{data_size, end}},
                                                     {"dtype", safetensors_dtype(tensor.dtype())},
                                                     {"shape", tensor.shape()}});
    data_size = end;
  }

  // Tensor names were checked above. Metadata may quote a file name, which can hold any bytes.
  std::string text = nlohmann::ordered_json(header).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  text.resize((text.size() + 7) / 8 * 8, ' ');

  std::string file;
  file.reserve(8 + text.size() + data_size);
  for (int byte = 0; byte < 8; ++byte) file += static_cast<char>(std::uint64_t{text.size()} >> 8 * byte);
  file += text;
  for (const auto& [name, tensor] : sorted)
    file.append(reinterpret_cast<const char*>(tensor.bytes().data()), tensor.bytes().size());
  return file;
}

std::string safetensors_key(const std::string& onnx_name) {
  // A header passes the key as a C string, which a zero byte would end.
  if (is_legal_key(onnx_name) && !onnx_name.starts_with(escape_prefix) && onnx_name.find('\0') == std::string::npos)
    return onnx_name;
  std::string key(escape_prefix);
  for (const char character : onnx_name) {
    const unsigned byte = static_cast<unsigned char>(character);
    key += byte >= 0x80 || byte == 0 || character == '%' ? fmt::format("%{:02X}", byte) : std::string(1, character);
  }
  return key;
}

std::string_view safetensors_dtype(DType type) {
  switch (type) {
    case DType::f32:
      return "F32";
    case DType::f64:
      return "F64";
    case DType::f16:
      return "F16";
    case DType::bf16:
      return "BF16";
    case DType::boolean:
      return "BOOL";
    case DType::i8:
      return "I8";
    case DType::i16:
      return "I16";
    case DType::i32:
      return "I32";
    case DType::i64:
      return "I64";
    case DType::u8:
      return "U8";
    case DType::u16:
      return "U16";
    case DType::u32:
      return "U32";
    case DType::u64:
      return "U64";
  }
  throw internal_error("element type {} has no name in safetensors", static_cast<int>(type));
}

}  // namespace sofie
