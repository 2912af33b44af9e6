#include "compiler/onnx/import/boundary.hpp"

#include "compiler/ir/error.hpp"
#include "compiler/onnx/file/tensor_bytes.hpp"
#include "compiler/onnx/import/narrow_codes.hpp"
#include "compiler/onnx/import/strings.hpp"
#include "compiler/onnx/ops/control/stack.hpp"

namespace sofie::onnx {
namespace {

using Container = DeclaredType::Kind;

bool is_narrow(ElementType type) { return type != ElementType::string && !exact_type(type); }

Encoding encoding_of(ElementType type) {
  return {exact_type(type) ? "" : name_of(type), is_narrow(type) ? bits_of(type) : 8};
}

/// Throws unless a caller's program can hold a value of this type.
void check_passable(const DeclaredType& type) {
  std::vector<Container> kinds = type.contents;
  kinds.insert(kinds.begin(), type.kind);
  auto next = kinds.begin();
  if (*next == Container::map) {
    ++next;
  } else {
    if (*next == Container::optional) ++next;
    if (*next == Container::sequence) ++next;
  }
  if (*next > Container::tensor)
    throw unsupported(
        "only dense tensors, sequences and maps of them, and optional tensors and sequences are supported");
}

/// Adds the tensors of one input.
class InputParts {
 public:
  InputParts(sofie::Graph& graph, std::string name) : graph_(graph), name_(std::move(name)) {}

  Item add(ElementType type, Shape shape, bool is_sequence = false, bool is_optional = false) const {
    Encoding encoding = encoding_of(type);
    encoding.is_sequence = is_sequence;
    encoding.is_optional = is_optional;
    // These are the padding's extents, or those of nothing, and so unrelated to any other input's.
    for (std::size_t axis = 0; axis < shape.size() && !encoding.is_tensor(); ++axis) {
      if (is_sequence) encoding.ragged.push_back(!shape[axis].is_constant());
      if (!shape[axis].is_constant()) shape[axis] = Dim::symbol(fmt::format("{}_dim{}", name_, axis));
    }
    if (is_sequence) shape.insert(shape.begin(), Dim::symbol(name_ + "_length"));

    const Value elements = part("", {is_narrow(type) ? DType::u8 : held_type(type), shape});
    Item item{type, elements};
    if (is_sequence)
      item.content = Stack{elements, part("_extents", {DType::i64, {shape[0], elements.rank() - 1}}), encoding.ragged};
    if (item.holds_strings()) item.text = part("_text", {DType::u8, {Dim::symbol(name_ + "_bytes")}});
    if (is_optional) item.present = part("_is_present", {DType::boolean, {}});
    if (!exact_type(type) || !encoding.is_tensor()) graph_.input_encodings[name_] = encoding;
    return is_narrow(type) ? item.transformed([&](Value codes) { return from_codes(codes, type); }) : item;
  }

 private:
  Value part(const std::string& suffix, const Type& type) const {
    graph_.input_names.push_back(name_ + suffix);
    return graph_.add_argument(graph_.main, type);
  }

  sofie::Graph& graph_;
  std::string name_;
};

/// An absent optional, or a sequence that is always empty, has only its declaration to give it a type and a rank.
Item without_elements(sofie::Graph& graph, const DeclaredType& declared, const Item& item) {
  const ElementType type = item.type == ElementType::undefined ? declared.element : item.type;
  const bool is_sequence = item.is_sequence() || declared.has(Container::sequence);
  const std::size_t rank = declared.shape ? declared.shape->size() : 1;
  const Value zeros = full(graph, {held_type(type), Shape(rank + (is_sequence ? 1 : 0), 0)}, 0);
  Item result{
      .type = type, .content = zeros, .present = item.is_nothing() ? scalar(graph, DType::boolean, 0) : item.present};
  if (is_sequence) result.content = stack_of_slices(zeros);
  if (result.holds_strings()) result.text = constant_text(graph, "");
  return result;
}

}  // namespace

Item add_input(sofie::Graph& graph, const Input& input) try {
  const DeclaredType& declared = input.declared;
  check_passable(declared);
  if (declared.kind != Container::map)
    return InputParts(graph, input.name)
        .add(declared.element, input.shape, declared.has(Container::sequence), declared.kind == Container::optional);
  const Shape entries{Dim::symbol(input.name + "_size")};
  const Item keys = InputParts(graph, input.name + "_keys").add(declared.key, entries);
  Item map = InputParts(graph, input.name + "_values").add(declared.element, entries);
  map.keys = std::make_shared<const Item>(keys);
  return map;
} catch (const Error& error) {
  throw error.within(fmt::format("input '{}'", input.name));
}

void add_output(ModelImport& import, const ValueInfo& output, Item item) try {
  sofie::Graph& graph = import.graph;
  if (item.keys || (!item.labels && output.type.has(Container::map)))
    throw unsupported("a map is supported only as the result of ZipMap");
  if (item.labels) {
    graph.labels.push_back(*item.labels);
    graph.labels.back().output = output.name;
  } else {
    check_passable(output.type);
  }

  if (item.is_nothing() || (item.is_sequence() && length_of(item) == 0))
    item = without_elements(graph, output.type, item);
  if (!item.present && output.type.kind == Container::optional) item.present = scalar(graph, DType::boolean, 1);
  if (is_narrow(item.type)) item = item.transformed([&](Value x) { return to_codes(x, item.type); });

  Encoding encoding = encoding_of(item.type);
  const auto add = [&](const std::string& suffix, Value value) {
    graph.output_names.push_back(output.name + suffix);
    graph.main.results.push_back(value);
  };
  if (item.is_sequence()) {
    const Stack stack = to_stack(item);
    add("", stack.padded);
    add("_extents", stack.extents);
    encoding.is_sequence = true;
    encoding.ragged = stack.ragged;
  } else {
    add("", std::get<Value>(item.content));
  }
  if (item.holds_strings()) {
    if (const std::optional<Tensor> text = import.known.tensor(text_of(item)))
      encoding.fixed_text.emplace(text->as<char>().begin(), text->as<char>().end());
    else
      add("_text", item.text);
  }
  encoding.is_optional = static_cast<bool>(item.present);
  if (item.present) add("_is_present", item.present);
  if (!exact_type(item.type) || !encoding.is_tensor()) graph.output_encodings[output.name] = encoding;
} catch (const Error& error) {
  throw error.within(fmt::format("output '{}'", output.name));
}

}  // namespace sofie::onnx
