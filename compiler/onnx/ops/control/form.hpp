// How an Item passes through a branch or a loop, which carry only tensors.
#pragma once

#include <optional>
#include <vector>

#include "compiler/ir/build.hpp"
#include "compiler/onnx/import/item.hpp"

namespace sofie::onnx {

/// What is known about an Item on every path. All Items that have a Form pack into tensors of the same types and ranks.
struct Form {
  enum class Kind { nothing, tensor, sequence };
  using Extents = std::vector<std::optional<std::int64_t>>;

  Kind kind = Kind::nothing;
  ElementType type = ElementType::undefined;
  /// Whether the content may be absent at run time.
  bool optional = false;
  /// One for each axis: the constant extent, if all of a sequence's tensors have it. None if there is never a tensor.
  std::optional<Extents> extents{};

  bool operator==(const Form&) const = default;
};

using Forms = std::vector<Form>;

Forms forms_of(const Items& items);
/// Those that hold the Items of both, or none if two tensors differ in rank. Throws for any other misfit.
std::optional<Forms> common_forms(const Forms& a, const Forms& b);

Values pack(sofie::Graph& graph, const Items& items, const Forms& forms);
/// Reads as many of the first values as `pack` gives.
Items unpack(const Values& values, const Forms& forms);

}  // namespace sofie::onnx
