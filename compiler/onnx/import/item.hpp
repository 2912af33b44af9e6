// What a name in an ONNX graph stands for. The IR has only tensors, so sequences and optionals end in the importer.
#pragma once

#include <functional>
#include <memory>
#include <variant>
#include <vector>

#include "compiler/ir/value.hpp"
#include "compiler/onnx/file/element_type.hpp"

namespace sofie {
struct Labels;
}

namespace sofie::onnx {

/// A sequence whose length may be known only at run time. Its tensors have one rank.
struct Stack {
  Value padded;              ///< [length, extents...]: each tensor, padded to the largest extents.
  Value extents;             ///< int64 [length, rank]: those of each tensor.
  std::vector<bool> ragged;  ///< For each of the tensors' axes, whether there may be padding.
};

struct Item {
  /// Of the tensor, or of those in the sequence. The Values have its `held_type`.
  ElementType type = ElementType::undefined;
  /// Nothing (an empty optional, or an input that is left out), a tensor, or a sequence in either form.
  std::variant<std::monostate, Value, Values, Stack> content{};
  /// Only for an optional that may or may not have its content: a bool scalar.
  Value present{};
  /// Only for the result of ZipMap.
  std::shared_ptr<const Labels> labels{};
  /// Only for strings: the bytes that their handles point into.
  Value text{};
  /// Only for a map, whose content is the vector of its values.
  std::shared_ptr<const Item> keys{};

  bool is_nothing() const { return std::holds_alternative<std::monostate>(content); }
  bool is_tensor() const { return std::holds_alternative<Value>(content); }
  bool is_sequence() const { return !is_nothing() && !is_tensor(); }
  bool holds_strings() const { return type == ElementType::string && !is_nothing(); }

  /// With an elementwise function applied to each tensor.
  Item transformed(const std::function<Value(Value)>& function) const {
    Item result = *this;
    if (auto* tensor = std::get_if<Value>(&result.content)) *tensor = function(*tensor);
    if (auto* stack = std::get_if<Stack>(&result.content)) stack->padded = function(stack->padded);
    if (auto* list = std::get_if<Values>(&result.content))
      for (Value& tensor : *list) tensor = function(tensor);
    return result;
  }
};

using Items = std::vector<Item>;

inline Item tensor_item(Value value) { return {element_type(value.dtype()), value}; }

}  // namespace sofie::onnx
