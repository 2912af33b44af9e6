#include "compiler/onnx/file/external_data.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <fstream>
#include <optional>

#include "compiler/ir/error.hpp"

namespace sofie::onnx {
namespace {

std::optional<std::uint64_t> byte_count(const std::map<std::string, std::string>& entries, const std::string& key) {
  const auto entry = entries.find(key);
  if (entry == entries.end()) return std::nullopt;
  const std::string& text = entry->second;
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size())
    throw invalid("external data {} '{}' is not a number of bytes", key, text);
  return number;
}

}  // namespace

std::filesystem::path resolve_location(const std::filesystem::path& folder, const std::string& location) {
  std::string portable = location;
  std::ranges::replace(portable, '\\', '/');
  // Resolved by spelling, so that "link/../w" cannot leave through the link's target.
  const auto relative = std::filesystem::path(portable).lexically_normal();
  const bool has_drive = portable.size() > 2 && portable.compare(1, 2, ":/") == 0;
  if (relative.has_root_path() || has_drive || *relative.begin() == "..")
    throw invalid("external data file '{}' is outside the model's folder", location)
        .hint("save the model again, with its data beside it");
  return folder / relative;
}

std::string read_external_data(const std::filesystem::path& folder, const std::map<std::string, std::string>& entries) {
  const auto entry = entries.find("location");
  if (entry == entries.end() || entry->second.empty() || entry->second.find('\0') != std::string::npos)
    throw invalid("external data has no usable location");
  const std::string& location = entry->second;
  const std::filesystem::path path = resolve_location(folder, location);

  std::error_code error;
  const std::uint64_t size = std::filesystem::file_size(path, error);  // Fails for all but regular files.
  if (error)
    throw invalid("cannot read external data file '{}': {}", location, error.message())
        .hint("copy that file together with the model");

  const std::uint64_t offset = byte_count(entries, "offset").value_or(0);
  const std::uint64_t length = byte_count(entries, "length").value_or(size - std::min(offset, size));
  if (offset > size || length > size - offset)
    throw invalid("external data file '{}' has {} bytes, too few for {} at offset {}", location, size, length, offset);

  std::string bytes(length, '\0');
  std::ifstream file(path, std::ios::binary);
  if (!file.seekg(static_cast<std::streamoff>(offset)).read(bytes.data(), std::ssize(bytes)))
    throw invalid("cannot read external data file '{}'", location);
  return bytes;
}

}  // namespace sofie::onnx
