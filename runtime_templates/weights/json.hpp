// A strict JSON reader that builds no tree: the caller asks for the value that it expects next.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "runtime_templates/core/base.hpp"
#include "runtime_templates/weights/utf8.hpp"

namespace sofie_runtime {

/// Every member fails if the text is not what was asked for.
class JsonReader {
 public:
  /// `text` must outlive the reader.
  explicit JsonReader(const std::string& text) : text_(text) {
    if (!is_utf8(text)) fail("the JSON is not valid UTF-8");
  }

  /// `member(key)` must read or skip each member's value.
  template <class Member>
  void read_object(const Member& member) {
    expect("{");
    if (accept("}")) return;
    do {
      const std::string key = read_string();
      expect(":");
      member(key);
    } while (accept(","));
    expect("}");
  }

  /// `element()` must read or skip each element.
  template <class Element>
  void read_array(const Element& element) {
    expect("[");
    if (accept("]")) return;
    do element();
    while (accept(","));
    expect("]");
  }

  std::string read_string() {
    expect("\"");
    std::string result;
    while (!accept_one_of("\"")) {
      if (static_cast<unsigned char>(peek()) < 0x20) refuse("the end of the string");
      if (accept_one_of("\\"))
        append_utf8(result, read_escape());
      else
        result += text_[at_++];
    }
    return result;
  }

  std::uint64_t read_unsigned() {
    skip_space();
    std::size_t digit = at_;
    skip_integer();
    if (is_one_of(".eE")) refuse("an unsigned integer");
    std::uint64_t number = 0;
    for (; digit < at_; ++digit) {
      const auto value = static_cast<std::uint64_t>(text_[digit] - '0');
      if (number > (UINT64_MAX - value) / 10) refuse("a number below 2^64");
      number = number * 10 + value;
    }
    return number;
  }

  /// Takes `token` if it comes next.
  bool accept(const char* token) {
    skip_space();
    const std::size_t length = std::strlen(token);
    if (text_.compare(at_, length, token) != 0) return false;
    at_ += length;
    return true;
  }

  void skip_value(int depth = 0) {
    if (depth > 128) refuse("less nesting");
    if (accept("null") || accept("true") || accept("false")) return;
    if (peek() == '{')
      read_object([&](const std::string&) { skip_value(depth + 1); });
    else if (peek() == '[')
      read_array([&] { skip_value(depth + 1); });
    else if (peek() == '"')
      read_string();
    else
      skip_number();
  }

  void expect_end() {
    skip_space();
    if (at_ != text_.size()) refuse("the end");
  }

 private:
  [[noreturn]] void refuse(const char* expected) const {
    fail(std::string("expected ") + expected + " at byte " + std::to_string(at_) + " of the JSON");
  }

  /// Zero at the end, which matches nothing.
  char peek() const { return text_[at_]; }
  bool is_one_of(const char* characters) const { return peek() != 0 && std::strchr(characters, peek()) != nullptr; }

  bool accept_one_of(const char* characters) {
    if (!is_one_of(characters)) return false;
    ++at_;
    return true;
  }

  void expect(const char* token) {
    if (!accept(token)) refuse(token);
  }

  void skip_space() {
    while (is_one_of(" \t\r\n")) ++at_;
  }

  void skip_digits() {
    if (!is_one_of("0123456789")) refuse("a digit");
    while (is_one_of("0123456789")) ++at_;
  }

  void skip_integer() {
    if (!accept_one_of("0")) skip_digits();
  }

  void skip_number() {
    accept_one_of("-");
    skip_integer();
    if (accept_one_of(".")) skip_digits();
    if (!accept_one_of("eE")) return;
    accept_one_of("+-");
    skip_digits();
  }

  std::uint32_t read_hex() {
    std::uint32_t code = 0;
    for (int i = 0; i < 4; ++i, ++at_) {
      if (!is_one_of("0123456789abcdefABCDEF")) refuse("a hexadecimal digit");
      code = code * 16 + static_cast<std::uint32_t>(peek() <= '9' ? peek() - '0' : (peek() | 0x20) - 'a' + 10);
    }
    return code;
  }

  /// The character that the text after a backslash stands for.
  std::uint32_t read_escape() {
    const char* const letters = "\"\\/bfnrt";
    const char* const meanings = "\"\\/\b\f\n\r\t";
    if (is_one_of(letters)) return static_cast<std::uint32_t>(meanings[std::strchr(letters, text_[at_++]) - letters]);
    if (!accept_one_of("u")) refuse("an escape sequence");
    const std::uint32_t high = read_hex();
    if (!is_surrogate(high)) return high;
    const std::uint32_t low = accept_one_of("\\") && accept_one_of("u") ? read_hex() : 0;
    if (high >= 0xdc00 || low < 0xdc00 || low >= 0xe000) refuse("a surrogate pair");
    return 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00);
  }

  const std::string& text_;
  std::size_t at_ = 0;
};

}  // namespace sofie_runtime
