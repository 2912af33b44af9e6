#include "emitters/text/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace sofie {

namespace {

// Keywords, names that the generated code needs, and macros of the standard headers and compilers that are not in
// capitals. Macros in capitals are set aside while the header is read.
constexpr std::string_view forbidden =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class "
    "co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue decltype "
    "default "
    "defined delete do double dynamic_cast else enum explicit export extern false float for friend goto if inline int "
    "long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public register "
    "reinterpret_cast requires return short signed sizeof static static_assert static_cast struct switch template this "
    "thread_local throw true try typedef typeid typename typeof union unsigned using virtual void volatile wchar_t "
    "while xor xor_eq std rt fn detail assert errno i386 linux math_errhandling offsetof sched_priority setjmp stderr "
    "stdin stdout unix ";

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool is_printable(char c) { return c >= ' ' && c <= '~'; }

std::string with_point(const std::string& number) {
  return number.find_first_of(".e") == std::string::npos ? number + ".0" : number;
}

}  // namespace

std::string cpp_type(DType type) {
  switch (type) {
    case DType::f32:
    case DType::f64:
      return std::string(name_of(type));
    case DType::f16:
      return "rt::Float16";
    case DType::bf16:
      return "rt::BFloat16";
    case DType::boolean:
      return "std::uint8_t";
    default:
      return fmt::format("std::{}_t", name_of(type));
  }
}

std::string float_literal(float value) {
  if (std::isfinite(value)) return with_point(fmt::format("{}", value)) + "F";
  return fmt::format("rt::bit_cast<float>({:#x}U)", std::bit_cast<std::uint32_t>(value));
}

std::string literal(const Tensor& tensor) {
  const DType type = tensor.dtype();
  if (type == DType::f32) return float_literal(tensor.as<float>()[0]);
  if (is_half(type)) return fmt::format("{}{{{:#x}}}", cpp_type(type), tensor.as<std::uint16_t>()[0]);
  if (type == DType::u64) return fmt::format("std::uint64_t{{{}U}}", tensor.as<std::uint64_t>()[0]);
  if (type == DType::f64) {
    const double value = tensor.double_at(0);
    if (std::isfinite(value)) return with_point(fmt::format("{}", value));
    return fmt::format("rt::bit_cast<double>(std::uint64_t{{{:#x}U}})", std::bit_cast<std::uint64_t>(value));
  }
  const std::int64_t value = tensor.int_at(0);
  const bool has_no_literal = value == std::numeric_limits<std::int64_t>::min();
  return fmt::format("{}{{{}{}}}", cpp_type(type), has_no_literal ? value + 1 : value, has_no_literal ? " - 1" : "");
}

std::string string_literal(std::string_view bytes) {
  std::string text = "\"";
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const char c = bytes[i];
    // Two question marks could start a trigraph.
    if (c == '"' || c == '\\' || (c == '?' && text.back() == '?')) text += '\\';
    if (is_printable(c)) {
      text += c;
      continue;
    }
    const auto byte = static_cast<unsigned char>(c);
    const bool needs_all_digits = i + 1 < bytes.size() && is_digit(bytes[i + 1]);
    text += '\\';
    for (int shift = 6; shift >= 0; shift -= 3)
      if (needs_all_digits || shift == 0 || byte >> shift != 0) text += static_cast<char>('0' + (byte >> shift & 7));
  }
  return text + '"';
}

std::string string_view_literal(std::string_view bytes) {
  return fmt::format("std::string_view({}, {})", string_literal(bytes), bytes.size());
}

void define_text(CodeWriter& out, std::string_view name, std::string_view bytes) {
  constexpr std::size_t line_bytes = 1024;
  if (bytes.size() <= line_bytes) return out.line("static const char {}[] = {};", name, string_literal(bytes));
  out.paste(
      "#if defined(__GNUC__)\n#pragma GCC diagnostic push\n#pragma GCC diagnostic ignored "
      "\"-Woverlength-strings\"\n#endif\n");
  out.line("static const char {}[] =", name);
  for (std::size_t first = 0; first < bytes.size(); first += line_bytes)
    out.paste(string_literal(bytes.substr(first, line_bytes)) + '\n');
  out.line(";");
  out.paste("#if defined(__GNUC__)\n#pragma GCC diagnostic pop\n#endif\n");
}

std::string comment_text(std::string_view bytes) {
  constexpr std::size_t longest = 200;
  std::string text;
  for (const char c : bytes.substr(0, longest)) {
    const bool is_safe = is_printable(c) && c != '\\' && !(c == '?' && text.ends_with('?'));
    text += is_safe ? std::string(1, c) : fmt::format("<{:02x}>", static_cast<unsigned char>(c));
  }
  return bytes.size() > longest ? text + "..." : text;
}

std::string Names::claim(std::string_view wanted) {
  // Leading and doubled underscores are the implementation's.
  std::string base;
  for (const char c : wanted.substr(0, 200))
    if (is_letter(c) || is_digit(c)) {
      base += c;
    } else if (!base.empty() && base.back() != '_') {
      base += '_';
    }
  if (base.empty() || is_digit(base[0]) || base.starts_with("SOFIE_")) base.insert(0, "tensor_");
  if (forbidden.find(" " + base + " ") != std::string_view::npos) base += '_';
  std::string name = base;
  for (int count = 2; !taken_.insert(name).second; ++count)
    name = fmt::format("{}{}{}", base, base.ends_with('_') ? "" : "_", count);
  return name;
}

}  // namespace sofie
