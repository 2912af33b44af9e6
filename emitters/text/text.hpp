// Spells types, numbers and a model's own text in C++. Whatever bytes a model holds, they stay text.
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "compiler/ir/tensor.hpp"
#include "emitters/text/code_writer.hpp"

namespace sofie {

/// The type that stores an element. The runtime's namespace is `rt`.
std::string cpp_type(DType type);
std::string float_literal(float value);
/// An expression of the tensor's `cpp_type`, for its first element.
std::string literal(const Tensor& tensor);
std::string string_literal(std::string_view bytes);
/// It keeps any zero bytes.
std::string string_view_literal(std::string_view bytes);
/// Defines a static array of char, however long it is.
void define_text(CodeWriter& out, std::string_view name, std::string_view bytes);
/// Safe within a // comment, also at the end of its line.
std::string comment_text(std::string_view bytes);

/// Hands out identifiers, each once.
class Names {
 public:
  explicit Names(std::set<std::string> reserved = {}) : taken_(std::move(reserved)) {}

  /// As close to `wanted` as C++ allows.
  std::string claim(std::string_view wanted);

 private:
  std::set<std::string> taken_;
};

}  // namespace sofie
