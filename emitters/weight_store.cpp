#include "emitters/weight_store.hpp"

#include "emitters/text.hpp"

namespace sofie {

std::size_t WeightStore::embed(const Tensor& tensor) {
  has_bytes_ = true;
  const std::size_t offset = bytes_.size();
  bytes_.append(reinterpret_cast<const char*>(tensor.bytes().data()), tensor.bytes().size());
  return offset;
}

void WeightStore::write(CodeWriter& out) const {
  constexpr std::size_t line_bytes = 1024;
  out.comment("", "The constant tensors, little-endian. A string compiles many times faster than a list of numbers.");
  out.paste(
      "#if defined(__GNUC__)\n#pragma GCC diagnostic push\n#pragma GCC diagnostic ignored "
      "\"-Woverlength-strings\"\n#endif\n");
  out.open("inline const char* weight_bytes()");
  out.line("static const char bytes[] = \"\"");
  for (std::size_t first = 0; first < bytes_.size(); first += line_bytes)
    out.paste(string_literal(std::string_view(bytes_).substr(first, line_bytes)) + '\n');
  out.line(";");
  out.line("return bytes;");
  out.close();
  out.paste("#if defined(__GNUC__)\n#pragma GCC diagnostic pop\n#endif\n");
}

}  // namespace sofie
