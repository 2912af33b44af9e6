// Checks and writes UTF-8.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace sofie_runtime {

constexpr bool is_surrogate(std::uint32_t code) { return code >= 0xd800 && code < 0xe000; }

/// Overlong forms, surrogates and numbers beyond Unicode are not UTF-8.
inline bool is_utf8(const std::string& text) {
  for (std::size_t i = 0; i < text.size();) {
    std::uint32_t code = static_cast<unsigned char>(text[i++]);
    if (code < 0x80) continue;
    if (code < 0xc0 || code >= 0xf8) return false;
    const int extra = code < 0xe0 ? 1 : code < 0xf0 ? 2 : 3;
    code &= 0x3fu >> extra;
    for (int k = 0; k < extra; ++k, ++i) {
      if (i == text.size() || (text[i] & 0xc0) != 0x80) return false;
      code = code << 6 | (text[i] & 0x3f);
    }
    const std::uint32_t least[] = {0x80, 0x800, 0x10000};
    if (code < least[extra - 1] || code > 0x10ffff || is_surrogate(code)) return false;
  }
  return true;
}

inline void append_utf8(std::string& text, std::uint32_t code) {
  const int extra = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  const std::uint32_t lead[] = {0, 0xc0, 0xe0, 0xf0};
  text += static_cast<char>(lead[extra] | code >> 6 * extra);
  for (int k = extra - 1; k >= 0; --k) text += static_cast<char>(0x80 | (code >> 6 * k & 0x3f));
}

}  // namespace sofie_runtime
