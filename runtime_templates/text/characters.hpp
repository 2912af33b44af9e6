// Strings as Unicode characters in UTF-8, and their case.
#pragma once

#include "runtime_templates/kernels/lookup.hpp"
#include "runtime_templates/text/handle.hpp"

namespace sofie_runtime {

/// Above all characters. It stands for one byte that is not UTF-8.
inline constexpr Index no_character = 0x110000;

struct Character {
  Index code, size;
};

/// The one that starts at `text[at]`, in a string that ends at `last`.
SOFIE_PORTABLE inline Character character_at(const std::uint8_t* text, Index at, Index last) {
  const Index lead = text[at], size = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  if (lead < 0x80) return {lead, 1};
  if (lead < 0xc2 || lead > 0xf4 || at + size > last) return {no_character, 1};
  Index code = lead & (0x7f >> size);
  for (Index k = 1; k < size; ++k) {
    if ((text[at + k] & 0xc0) != 0x80) return {no_character, 1};
    code = code << 6 | (text[at + k] & 0x3f);
  }
  const bool is_overlong = code < (size == 2 ? 0x80 : size == 3 ? 0x800 : 0x10000);
  return is_overlong || code >= no_character ? Character{no_character, 1} : Character{code, size};
}

/// Replaces each of the `count` ascending characters `from` with its `to`. Returns the new size, and writes the new
/// string unless `result` is null.
SOFIE_PORTABLE inline Index translate(Index x, const std::uint8_t* text, const Index* from, const Index* to,
                                      Index count, std::uint8_t* result) {
  const Index last = first_byte(x) + byte_count(x);
  Index end = 0;
  for (Index at = first_byte(x); at < last;) {
    const Character old = character_at(text, at, last);
    const Index found = find_key(old.code, from, 0, count, -1), code = found < 0 ? old.code : to[found];
    const Index size = found < 0 ? old.size : code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
    for (Index k = 0; result != nullptr && k < size; ++k) {
      const Index bits = code >> 6 * (size - 1 - k), lead = size == 1 ? 0 : 0xff00 >> size;
      result[end + k] = static_cast<std::uint8_t>(found < 0 ? text[at + k]
                                                  : k == 0  ? lead | bits
                                                            : 0x80 | (bits & 0x3f));
    }
    at += old.size;
    end += size;
  }
  return end;
}

SOFIE_PORTABLE inline void translated_sizes(Range items, const Index* x, const std::uint8_t* text, const Index* from,
                                            const Index* to, Index* sizes, Index count) {
  for (Index i = items.first; i < items.last; ++i) sizes[i] = translate(x[i], text, from, to, count, nullptr);
}

SOFIE_PORTABLE inline void translate_strings(Range items, const Index* x, const std::uint8_t* text, const Index* from,
                                             const Index* to, const Index* places, std::uint8_t* result, Index count) {
  for (Index i = items.first; i < items.last; ++i)
    translate(x[i], text, from, to, count, result + first_byte(places[i]));
}

}  // namespace sofie_runtime
