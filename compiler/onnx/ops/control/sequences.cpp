// Sequences and optionals. While a sequence's length and the positions used in it are constant, it costs nothing.
#include "compiler/onnx/import/context.hpp"
#include "compiler/onnx/import/strings.hpp"
#include "compiler/onnx/ops/common/axes.hpp"
#include "compiler/onnx/ops/control/stack.hpp"
#include "compiler/onnx/ops/families.hpp"
#include "compiler/onnx/ops/tensors/slicing.hpp"

namespace sofie::onnx {
namespace {

/// More parts than this stay one tensor, instead of a view each.
constexpr std::int64_t longest_list = 1024;

const Item& sequence_of(Node& n) {
  const Item& item = n.context().item(0);
  if (!item.is_sequence() || item.present) throw invalid("input '{}' must be a sequence", n.input_name(0));
  return item;
}

/// From input i, or else `fallback`. `room` is 1 where the position after the last tensor is allowed.
Dim position_in(Node& n, int i, const Dim& fallback, int room) {
  const Dim length = length_of(sequence_of(n)), position = n.has_input(i) ? n.dim(n.input(i)) : fallback;
  require(n.graph(), less_equal(-length, position) * less(position, length + room),
          "there is no position {} in a sequence of {} tensors", {position, length});
  return position + less(position, 0) * length;
}

void expect_type(Node& n, int i, ElementType type) {
  if (type != ElementType::undefined && n.input_type(i) != type)
    throw invalid("a sequence of {} cannot hold '{}', which is {}", name_of(type), n.input_name(i),
                  name_of(n.input_type(i)));
}

Item import_sequence_empty(Node& n) {
  const auto type = static_cast<ElementType>(n.int_attr("dtype", static_cast<std::int64_t>(ElementType::float32)));
  held_type(type);  // Throws for a type that no tensor can have.
  return {type, Values{}};
}

Item import_sequence_construct(Node& n) {
  for (int i = 1; i < n.input_count(); ++i) expect_type(n, i, n.input_type(0));
  return {n.input_type(0), n.inputs()};
}

Item import_sequence_insert(Node& n) {
  const Item& sequence = sequence_of(n);
  expect_type(n, 1, sequence.type);
  Item result = inserted(sequence, position_in(n, 2, length_of(sequence), 1), n.input(1));
  result.type = n.input_type(1);
  return result;
}

Item import_sequence_erase(Node& n) { return erased(sequence_of(n), position_in(n, 1, -1, 0)); }

Item import_sequence_at(Node& n) {
  if (!n.has_input(1)) throw invalid("the position is missing");
  return {sequence_of(n).type, element_at(sequence_of(n), position_in(n, 1, 0, 0))};
}

Item import_sequence_length(Node& n) { return tensor_item(from_dim(n.graph(), length_of(sequence_of(n)))); }

Item import_concat_from_sequence(Node& n) {
  return {sequence_of(n).type, joined(sequence_of(n), n.attr<std::int64_t>("axis"), n.flag("new_axis"))};
}

/// `count` parts of `size` elements along `axis`, of which the last may be shorter.
Stack stack_of_parts(Value x, int axis, const Dim& size, const Dim& count) {
  sofie::Graph& graph = x.graph();
  const Dim extent = x.dim(axis), missing = count * size - extent;
  Stack stack = stack_of_slices(move_axis(split_axis(pad(x, axis, 0, missing, 0), axis, {count, size}), axis, 0));
  if (missing == 0) return stack;
  const Value left = from_dim(graph, extent) - iota(graph, count) * from_dim(graph, size);
  stack.extents = where(equal(iota(graph, x.rank()), axis), minimum(stack.extents, unsqueeze(left, 1)), stack.extents);
  stack.ragged[axis] = true;
  return stack;
}

Item import_split_to_sequence(Node& n) {
  const Value x = n.input(0);
  const ElementType type = n.input_type(0);
  const int axis = x.axis(n.int_attr("axis", 0));
  const bool drops_axis = !n.flag("keepdims", true) && !n.has_input(1);
  if (n.has_input(1) && n.input(1).rank() > 0) return {type, split_by_sizes(x, axis, n.dims(n.input(1)))};

  const Dim size = n.has_input(1) ? n.dim(n.input(1)) : 1;
  require_extents(n.graph(), {size}, "the size of a part");
  require(n.graph(), less(0, size), "the size of a part must not be 0");
  const Dim count = ceil_div(x.dim(axis), max(size, 1));
  if (!count.is_constant() || count.offset() > longest_list)
    return {type, drops_axis ? stack_of_slices(move_axis(x, axis, 0)) : stack_of_parts(x, axis, size, count)};
  Values parts;
  for (std::int64_t i = 0; i < count.offset(); ++i)
    parts.push_back(drops_axis ? pick(x, axis, i) : slice(x, axis, i * size, min(size, x.dim(axis) - i * size)));
  return {type, parts};
}

Item import_optional(Node& n) {
  if (!n.optional_attr<DeclaredType>("type") && !n.has_input(0)) throw invalid("it needs an input or a type");
  return n.context().item(0);
}

Item import_optional_has_element(Node& n) {
  const Item& item = n.context().item(0);
  return tensor_item(item.present ? item.present : scalar(n.graph(), DType::boolean, item.is_nothing() ? 0 : 1));
}

Item import_optional_get_element(Node& n) {
  Item item = n.context().item(0);
  require(n.graph(), item.present ? n.dim(item.present) : Dim(item.is_nothing() ? 0 : 1), "the optional is empty");
  item.present = {};
  return item;
}

}  // namespace

void add_sequences(Registry& registry) {
  const auto add = [&](const std::string& name, Item (*import)(Node&), const std::string& limits = {}) {
    const auto with_one_output = [import](Node& n) {
      n.context().set_output(0, import(n));
      return Values{};
    };
    registry.add(name, with_one_output, Halves::kept, limits);
  };
  const std::string one_rank =
      "A sequence must hold tensors of one rank if it is indexed at run time, or passes through a Loop or an If that "
      "is decided at run time.";
  add("SequenceEmpty", import_sequence_empty);
  add("SequenceConstruct", import_sequence_construct);
  add("SequenceInsert", import_sequence_insert,
      one_rank + " Inserting into such a sequence copies it, unless a Loop only appends to it.");
  add("SequenceErase", import_sequence_erase, one_rank);
  add("SequenceAt", import_sequence_at, one_rank);
  add("SequenceLength", import_sequence_length);
  add("ConcatFromSequence", import_concat_from_sequence);
  add("SplitToSequence", import_split_to_sequence, "A list of sizes must have a constant length.");
  add("Optional", import_optional);
  add("OptionalHasElement", import_optional_has_element);
  add("OptionalGetElement", import_optional_get_element);
}

}  // namespace sofie::onnx
