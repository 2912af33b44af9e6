#include "compiler/onnx/ops/control/stack.hpp"

#include <algorithm>

#include "compiler/ir/error.hpp"

namespace sofie::onnx {
namespace {

constexpr Bounds any_extent{0, Bounds().high};

int rank_of(const Stack& stack) { return stack.padded.rank() - 1; }

Stack part_of(const Stack& stack, const Dim& first, const Dim& count) {
  return {slice(stack.padded, 0, first, count), slice(stack.extents, 0, first, count), stack.ragged};
}

/// One after the other, padded to the extents of the largest.
Stack chained(std::vector<Stack> parts) {
  const auto is_empty = [](const Stack& part) { return part.padded.dim(0) == 0; };
  if (std::all_of(parts.begin(), parts.end(), is_empty)) return parts[0];
  std::erase_if(parts, is_empty);

  Shape largest = parts[0].padded.shape();
  std::vector<bool> ragged = parts[0].ragged;
  for (const Stack& part : parts) {
    if (rank_of(part) != rank_of(parts[0]))
      throw unsupported("a sequence that is built or indexed at run time mixes tensors of rank {} and {}",
                        rank_of(parts[0]), rank_of(part));
    for (int axis = 0; axis < rank_of(part); ++axis) {
      const Dim& extent = part.padded.dim(axis + 1);
      ragged[axis] = ragged[axis] || part.ragged[axis] || extent != largest[axis + 1];
      largest[axis + 1] = max(largest[axis + 1], extent);
    }
  }

  Values padded, extents;
  for (const Stack& part : parts) {
    Value x = part.padded;
    for (int axis = 1; axis < x.rank(); ++axis) x = pad(x, axis, 0, largest[axis] - x.dim(axis), 0);
    padded.push_back(x);
    extents.push_back(part.extents);
  }
  return {concat(padded, 0), concat(extents, 0), ragged};
}

/// `x` is a padded tensor, perhaps with leading axes, and `extents` the vector of its true extents.
Value without_padding(Value x, Value extents, const std::vector<bool>& ragged) {
  const int lead = x.rank() - static_cast<int>(ragged.size());
  for (int axis = 0; axis < std::ssize(ragged); ++axis)
    if (ragged[axis]) x = slice(x, lead + axis, 0, read_dims(pick(extents, 0, axis), any_extent)[0]);
  return x;
}

/// Removes the padding from the axes other than `free_axis`, along which all the tensors must agree.
Stack evened(Stack stack, std::optional<int> free_axis) {
  for (int axis = 0; axis < rank_of(stack); ++axis) {
    if (!stack.ragged[axis] || axis == free_axis) continue;
    const Value column = pick(stack.extents, 1, axis);
    const Dim least = read_dims(reduce(column, Reduction::minimum, {0}), any_extent)[0];
    const Dim most = read_dims(reduce(column, Reduction::maximum, {0}), any_extent)[0];
    require(column.graph(), equal(least, most), "the tensors must agree along axis {}, but have from {} to {} elements",
            {axis, least, most});
    stack.padded = slice(stack.padded, axis + 1, 0, most);
    stack.ragged[axis] = false;
  }
  return stack;
}

Value joined_list(Values list, std::int64_t axis, bool new_axis) {
  if (list.empty()) throw invalid("the sequence is empty");
  const int position = (new_axis ? unsqueeze(list[0], 0) : list[0]).axis(axis);
  if (new_axis)
    for (Value& x : list) x = unsqueeze(x, position);
  return concat(list, position);
}

}  // namespace

Stack stack_of_slices(Value x) {
  const Dims extents(x.shape().begin() + 1, x.shape().end());
  return {x, broadcast_to(from_dims(x.graph(), extents), {x.dim(0), std::ssize(extents)}),
          std::vector<bool>(extents.size())};
}

Stack to_stack(const Item& sequence) {
  if (const auto* stack = std::get_if<Stack>(&sequence.content)) return *stack;
  std::vector<Stack> parts;
  for (const Value x : std::get<Values>(sequence.content)) parts.push_back(stack_of_slices(unsqueeze(x, 0)));
  if (parts.empty()) throw invalid("the sequence is empty");
  return chained(parts);
}

Dim length_of(const Item& sequence) {
  const auto* list = std::get_if<Values>(&sequence.content);
  return list ? std::ssize(*list) : std::get<Stack>(sequence.content).padded.dim(0);
}

Value element_at(const Item& sequence, const Dim& position) {
  if (const auto* list = std::get_if<Values>(&sequence.content); list && position.is_constant())
    return list->at(position.offset());
  const Stack stack = to_stack(sequence);
  return without_padding(pick(stack.padded, 0, position), pick(stack.extents, 0, position), stack.ragged);
}

Item inserted(const Item& sequence, const Dim& position, Value x) {
  const Dim length = length_of(sequence);
  if (length == 0) return {sequence.type, Values{x}};
  if (const auto* given = std::get_if<Values>(&sequence.content); given && position.is_constant()) {
    Values list = *given;
    list.insert(list.begin() + position.offset(), x);
    return {sequence.type, list};
  }
  const Stack stack = to_stack(sequence);
  return {sequence.type, chained({part_of(stack, 0, position), stack_of_slices(unsqueeze(x, 0)),
                                  part_of(stack, position, length - position)})};
}

Item extended(const Item& sequence, Value x) {
  if (length_of(sequence) == 0) return {sequence.type, stack_of_slices(x)};
  return {sequence.type, chained({to_stack(sequence), stack_of_slices(x)})};
}

Item erased(const Item& sequence, const Dim& position) {
  if (const auto* given = std::get_if<Values>(&sequence.content); given && position.is_constant()) {
    Values list = *given;
    list.erase(list.begin() + position.offset());
    return {sequence.type, list};
  }
  const Stack stack = to_stack(sequence);
  return {sequence.type,
          chained({part_of(stack, 0, position), part_of(stack, position + 1, length_of(sequence) - position - 1)})};
}

Value joined(const Item& sequence, std::int64_t axis, bool new_axis) {
  if (const auto* list = std::get_if<Values>(&sequence.content)) return joined_list(*list, axis, new_axis);
  const auto& given = std::get<Stack>(sequence.content);
  sofie::Graph& graph = given.padded.graph();
  require(graph, less(0, length_of(sequence)), "the sequence is empty");
  if (new_axis) return move_axis(evened(given, std::nullopt).padded, 0, given.padded.axis(axis));

  const int along = pick(given.padded, 0, 0).axis(axis);
  const Stack stack = evened(given, along);
  if (!stack.ragged[along]) return merge_axes(move_axis(stack.padded, 0, along), along, along + 2);
  const auto append = [&](const Dim& i, const Values& so_far) {
    return Iteration{{concat({so_far[0], element_at({sequence.type, stack}, i)}, along)}};
  };
  return loop(graph, length_of(sequence), {slice(pick(stack.padded, 0, 0), along, 0, 0)}, append)[0];
}

}  // namespace sofie::onnx
