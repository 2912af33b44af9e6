// Sequences as tensors, for when their length or a position in them is known only at run time. See Stack in item.hpp.
#pragma once

#include "compiler/ir/build.hpp"
#include "compiler/onnx/import/item.hpp"

namespace sofie::onnx {

/// Of the slices of `x` along its first axis.
Stack stack_of_slices(Value x);
/// The sequence must not be an empty list, whose rank is unknown. Throws if its tensors differ in rank.
Stack to_stack(const Item& sequence);

Dim length_of(const Item& sequence);
/// The caller vouches for the position, here and below.
Value element_at(const Item& sequence, const Dim& position);
Item inserted(const Item& sequence, const Dim& position, Value x);
/// With the slices of `x` along its first axis after its own tensors.
Item extended(const Item& sequence, Value x);
Item erased(const Item& sequence, const Dim& position);
/// Along `axis`, or along a new axis there.
Value joined(const Item& sequence, std::int64_t axis, bool new_axis);

}  // namespace sofie::onnx
