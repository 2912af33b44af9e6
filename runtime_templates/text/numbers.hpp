// Between numbers and strings, whatever the locale. T is double, std::int64_t or std::uint64_t. These run on the host.
#pragma once

#include <charconv>
#include <string_view>
#include <type_traits>

#include "runtime_templates/text/handle.hpp"

namespace sofie_runtime {

/// The bytes that each number has in the text. The largest float with six decimals needs 47.
inline constexpr Index number_room = 48;

/// Floats as printf's "%.8g" with ONNX's NaN and INF, or as "%f" if `is_fixed`.
template <class T>
void format_numbers(Range items, const T* x, Index* handles, std::uint8_t* text, [[maybe_unused]] Index is_fixed) {
  for (Index i = items.first; i < items.last; ++i) {
    char digits[number_room] = {};
    const char* end = nullptr;
    if constexpr (std::is_integral_v<T>) {
      end = std::to_chars(digits, digits + number_room, x[i]).ptr;
    } else if (is_fixed != 0) {
      end = std::to_chars(digits, digits + number_room, x[i], std::chars_format::fixed, 6).ptr;
    } else {
      end = std::to_chars(digits, digits + number_room, x[i], std::chars_format::general, 8).ptr;
      const char* const sign = digits[0] == '-' ? "-INF" : "INF";
      if (end[-1] == 'n' || end[-1] == 'f') {
        const std::string_view name = end[-1] == 'n' ? "NaN" : sign;
        end = digits + name.copy(digits, name.size());
      }
    }
    std::memcpy(text + i * number_room, digits, number_room);
    handles[i] = handle_of(i * number_room, end - digits);
  }
}

/// Blanks may stand around a number, and an integer's decimals are dropped. Anything else is not `valid`.
template <class T>
void parse_numbers(Range items, const Index* x, const std::uint8_t* text, T* y, std::uint8_t* valid) {
  const auto is_blank = [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); };
  for (Index i = items.first; i < items.last; ++i) {
    const char *first = reinterpret_cast<const char*>(text) + first_byte(x[i]), *last = first + byte_count(x[i]);
    while (first != last && is_blank(*first)) ++first;
    while (first != last && is_blank(last[-1])) --last;
    if (last - first > 1 && first[0] == '+' && first[1] != '-') ++first;
    y[i] = 0;
    auto [end, error] = std::from_chars(first, last, y[i]);
    if (std::is_integral_v<T> && end != last && *end == '.')
      for (++end; end != last && *end >= '0' && *end <= '9';) ++end;
    valid[i] = error == std::errc() && end == last;
  }
}

}  // namespace sofie_runtime
