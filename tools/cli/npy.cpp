#include "tools/cli/npy.hpp"

#include <algorithm>
#include <cstring>
#include <fstream>
#include <iterator>
#include <map>
#include <regex>
#include <sstream>

#include "compiler/ir/error.hpp"

namespace sofie::cli {
namespace {

/// The header is a Python dictionary. `value` is a pattern with one group, which is the result.
std::string field(const std::string& header, const std::string& key, const std::string& value) {
  std::smatch match;
  if (!std::regex_search(header, match, std::regex("['\"]" + key + R"(['"]\s*:\s*)" + value)))
    throw invalid("its header has no '{}' of a plain array", key);
  return match[1];
}

/// Such as "f4".
DType parse_type(const std::string& text) {
  static const std::map<std::string, DType> types{{"f4", DType::f32},     {"f8", DType::f64}, {"f2", DType::f16},
                                                  {"b1", DType::boolean}, {"i1", DType::i8},  {"i2", DType::i16},
                                                  {"i4", DType::i32},     {"i8", DType::i64}, {"u1", DType::u8},
                                                  {"u2", DType::u16},     {"u4", DType::u32}, {"u8", DType::u64}};
  if (!types.contains(text)) throw unsupported("its element type '{}' is not a real number or a bool", text);
  return types.at(text);
}

Ints parse_extents(std::string text) {
  std::ranges::replace(text, ',', ' ');
  std::istringstream stream(text);
  return {std::istream_iterator<std::int64_t>(stream), {}};
}

/// The position in Fortran order of the element that has this one in C order.
std::int64_t fortran_position(std::int64_t index, const Ints& shape) {
  std::int64_t position = 0;
  for (auto extent = shape.rbegin(); extent != shape.rend(); index /= *extent++)
    position = position * *extent + index % *extent;
  return position;
}

}  // namespace

Tensor parse_npy(std::string_view bytes) {
  if (bytes.size() < 12 || !bytes.starts_with("\x93NUMPY")) throw invalid("this is not a .npy file");
  const std::size_t length_size = bytes[6] == 1 ? 2 : 4;
  std::size_t length = 0;
  std::memcpy(&length, &bytes[8], length_size);
  constexpr std::size_t longest_header = 10000;  // As in numpy.load.
  if (length > longest_header) throw invalid("its header of {} bytes is too long", length);
  const std::string header(bytes.substr(8 + length_size, length));
  const std::string_view data = bytes.substr(8 + length_size + header.size());

  const DType type = parse_type(field(header, "descr", R"(['"][<>|=]?([^'"]*))"));
  const bool is_big_endian = field(header, "descr", R"(['"](.))") == ">";
  const bool is_fortran = field(header, "fortran_order", "(True|False)") == "True";
  const Ints shape = parse_extents(field(header, "shape", R"(\(([\d,\s]*)\))"));
  const std::size_t element = size_of(type);
  auto size = static_cast<double>(element);
  for (const std::int64_t extent : shape) size *= static_cast<double>(extent);
  if (size != static_cast<double>(data.size()))
    throw invalid("it has {} bytes of data, but its shape needs {:.0f}", data.size(), size);

  Tensor tensor(type, shape);
  for (std::int64_t i = 0; i < tensor.size(); ++i) {
    const std::span<std::byte> to = tensor.bytes().subspan(i * element, element);
    std::memcpy(to.data(), &data[(is_fortran ? fortran_position(i, shape) : i) * element], element);
    if (is_big_endian) std::reverse(to.begin(), to.end());
  }
  return tensor;
}

Tensor load_npy(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw invalid("cannot open the file: {}", std::strerror(errno));
  return parse_npy((std::ostringstream() << file.rdbuf()).str());
}

}  // namespace sofie::cli
