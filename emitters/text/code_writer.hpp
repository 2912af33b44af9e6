// Lines of C++, indented and wrapped.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sofie {

using Strings = std::vector<std::string>;

class CodeWriter {
 public:
  explicit CodeWriter(int depth = 0) : depth_(depth) {}

  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    add_line(fmt::format(format, std::forward<Args>(args)...));
  }
  void blank() { text_ += '\n'; }
  /// Whole lines, as they are.
  void paste(std::string_view lines) { text_ += lines; }
  /// The items, separated by commas, on as many lines as they need.
  void list(const std::string& before, const Strings& items, const std::string& after);
  /// Wrapped between words. `lead` starts the first line, and the others line up after it.
  void comment(const std::string& lead, std::string_view text) { wrap("//", lead, text); }
  void documentation(std::string_view text) { wrap("///", "", text); }

  /// Adds " {" and indents.
  template <class... Args>
  void open(fmt::format_string<Args...> format, Args&&... args) {
    add_line(fmt::format(format, std::forward<Args>(args)...) + " {");
    indent();
  }
  void indent() { ++depth_; }
  void close(const std::string& closing = "}") {
    --depth_;
    add_line(closing);
  }

  const std::string& text() const { return text_; }

 private:
  void wrap(const std::string& slashes, const std::string& lead, std::string_view text);
  void add_line(const std::string& line) {
    text_.append(2 * static_cast<std::size_t>(depth_), ' ').append(line) += '\n';
  }
  bool fits(std::size_t length) const { return 2 * static_cast<std::size_t>(depth_) + length <= 120; }

  int depth_;
  std::string text_;
};

/// "{a, b}"
std::string braced(const Strings& items);

}  // namespace sofie
