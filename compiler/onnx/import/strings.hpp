// Strings, which the IR holds as int64 handles into a uint8 vector, the text. See runtime_templates/text/handle.hpp.
#pragma once

#include <string>
#include <vector>

#include "compiler/ir/build.hpp"
#include "compiler/onnx/file/model.hpp"
#include "compiler/onnx/import/item.hpp"

namespace sofie::onnx {

inline constexpr const char* strings_header = "runtime_templates/text/strings.hpp";

using StringList = std::vector<std::string>;

struct StringTensor {
  Value handles, text;

  Item item() const { return {.type = ElementType::string, .content = handles, .text = text}; }
};

/// As `storage_type`, but also for strings.
DType held_type(ElementType type);

Value constant_text(sofie::Graph& graph, const std::string& bytes);
/// Into `joined_text(strings)`.
Ints handles_of(const StringList& strings);
std::string joined_text(const StringList& strings);
StringList strings_at(const Tensor& handles, const std::string& text);
/// A vector.
StringTensor constant_strings(sofie::Graph& graph, const StringList& strings);
StringTensor constant_strings(sofie::Graph& graph, const TensorData& data);

/// Checks that handles can reach so many bytes.
void require_addressable(sofie::Graph& graph, const Dim& bytes);
/// Throws if the strings have come a way that loses it.
Value text_of(const Item& strings);
/// Gives all Items of strings one text, and returns it.
Value share_text(Items& items);
/// With a text that holds its strings and nothing else, so that it cannot grow from turn to turn of a loop.
Item compacted(const Item& strings);

/// Handles to strings of these sizes in a text that is yet to be written, and that text's type.
std::pair<Value, Type> laid_out(Value sizes);
/// Each string of `a`, followed by that of `b`. They broadcast.
StringTensor concatenated(StringTensor a, StringTensor b);
/// Integers that compare as the strings do.
Value ranks_of(const StringTensor& x);
/// The position of each string among the keys, the last if there are several, or their count if it is not there.
Value positions_among(const StringTensor& x, const StringList& keys);

/// Numbers that can be compared in place of the strings.
Tensor hashes_of(const StringList& strings, const Ints& shape);

}  // namespace sofie::onnx
