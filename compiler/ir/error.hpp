// The three ways in which compiling a model fails, kept apart because the user's next step differs.
#pragma once

#include <fmt/core.h>

#include <exception>
#include <string>
#include <string_view>
#include <utility>

namespace sofie {

/// For a terminal. Line ends, control characters and bytes that are not UTF-8 become escapes, such as \x1b. All else
/// stays.
std::string printable(std::string_view text);

class Error : public std::exception {
 public:
  enum class Kind {
    invalid,      ///< The model, or a file that it names, breaks the ONNX specification.
    unsupported,  ///< The model is valid, but sofie-gen cannot compile it.
    internal      ///< A bug in sofie-gen.
  };

  /// A message quotes the model, so its text is made printable.
  Error(Kind kind, std::string_view message) : kind_(kind), text_(printable(message)) {}

  /// Puts the place in front: "node 'a' (Conv, opset 17): ...".
  Error within(const std::string& place) const { return with_text(printable(place) + ": " + text_); }
  /// Adds a line that says what to try.
  Error hint(const std::string& advice) const { return with_text(text_ + "\n  hint: " + printable(advice)); }

  Kind kind() const { return kind_; }
  const char* what() const noexcept override { return text_.c_str(); }

 private:
  Error with_text(std::string text) const {
    Error error = *this;
    error.text_ = std::move(text);
    return error;
  }

  Kind kind_;
  std::string text_;
};

template <class... Args>
Error invalid(fmt::format_string<Args...> format, Args&&... args) {
  return {Error::Kind::invalid, fmt::format(format, std::forward<Args>(args)...)};
}

template <class... Args>
Error unsupported(fmt::format_string<Args...> format, Args&&... args) {
  return {Error::Kind::unsupported, fmt::format(format, std::forward<Args>(args)...)};
}

template <class... Args>
Error internal_error(fmt::format_string<Args...> format, Args&&... args) {
  return {Error::Kind::internal, "internal error: " + fmt::format(format, std::forward<Args>(args)...)};
}

}  // namespace sofie
