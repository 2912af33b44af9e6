#include "compiler/onnx/ops/control/form.hpp"

#include "compiler/ir/error.hpp"
#include "compiler/onnx/import/strings.hpp"
#include "compiler/onnx/ops/control/stack.hpp"

namespace sofie::onnx {
namespace {

using Kind = Form::Kind;

std::optional<Form> common_form(const Form& a, const Form& b) {
  if (a.kind == Kind::nothing || b.kind == Kind::nothing) {
    Form other = a.kind == Kind::nothing ? b : a;
    other.optional = other.kind != Kind::nothing;
    return other;
  }
  if (a.kind != b.kind) throw invalid("a value is a tensor on one path and a sequence on another");
  if (a.type != b.type && a.type != ElementType::undefined && b.type != ElementType::undefined)
    throw invalid("a value has the type {} on one path and {} on another", name_of(a.type), name_of(b.type));

  const ElementType type = a.type == ElementType::undefined ? b.type : a.type;
  const bool optional = a.optional || b.optional;
  if (!a.extents || !b.extents) return Form{a.kind, type, optional, a.extents ? a.extents : b.extents};
  if (a.extents->size() != b.extents->size()) return std::nullopt;
  Form::Extents extents = *a.extents;
  for (std::size_t axis = 0; axis < extents.size(); ++axis)
    if (extents[axis] != (*b.extents)[axis]) extents[axis].reset();
  return Form{a.kind, type, optional, extents};
}

bool is_empty_list(const Item& item) {
  const auto* list = std::get_if<Values>(&item.content);
  return list && list->empty();
}

Form form_of(const Item& item) {
  if (item.is_nothing()) return {};
  if (item.keys) throw unsupported("a map cannot pass through a branch or a loop");
  Form form{item.is_tensor() ? Kind::tensor : Kind::sequence, item.type, static_cast<bool>(item.present)};
  if (const auto* tensor = std::get_if<Value>(&item.content)) {
    form.extents.emplace(tensor->rank());
  } else if (const auto* stack = std::get_if<Stack>(&item.content)) {
    form.extents.emplace();
    for (int axis = 1; axis < stack->padded.rank(); ++axis)
      form.extents->push_back(stack->ragged[axis - 1] ? std::nullopt : stack->padded.dim(axis).constant());
  } else {
    for (const Value x : std::get<Values>(item.content)) {
      Form single{Kind::sequence, item.type, false, Form::Extents()};
      for (const Dim& extent : x.shape()) single.extents->push_back(extent.constant());
      const std::optional<Form> wider = common_form(form, single);
      if (!wider)
        throw unsupported("a sequence that passes through a branch or a loop mixes tensors of different rank");
      form = *wider;
    }
  }
  return form;
}

/// Stands in for an absent tensor, or is the content of an empty Stack.
Value placeholder(sofie::Graph& graph, const Form& form) {
  Shape shape(form.kind == Kind::sequence ? 1 : 0, 0);
  for (const auto& extent : *form.extents) shape.emplace_back(extent.value_or(0));
  return full(graph, {held_type(form.type), shape}, 0);
}

}  // namespace

Forms forms_of(const Items& items) {
  Forms forms;
  for (const Item& item : items) forms.push_back(form_of(item));
  return forms;
}

std::optional<Forms> common_forms(const Forms& a, const Forms& b) {
  if (a.size() != b.size()) throw invalid("there are {} values on one path and {} on another", a.size(), b.size());
  Forms forms;
  for (std::size_t i = 0; i < a.size(); ++i) {
    const std::optional<Form> form = common_form(a[i], b[i]);
    if (!form) return std::nullopt;
    forms.push_back(*form);
  }
  return forms;
}

Values pack(sofie::Graph& graph, const Items& items, const Forms& forms) {
  Values values;
  for (std::size_t i = 0; i < items.size(); ++i) {
    const Item& item = items[i];
    const Form& form = forms[i];
    if (form.optional)
      values.push_back(item.present ? item.present : scalar(graph, DType::boolean, item.is_nothing() ? 0 : 1));
    if (!form.extents) continue;
    Item packed = item;
    if (item.is_nothing() || is_empty_list(item)) {
      packed = {.type = form.type, .content = placeholder(graph, form)};
      if (form.kind == Kind::sequence) packed.content = stack_of_slices(std::get<Value>(packed.content));
      if (packed.holds_strings()) packed.text = constant_text(graph, "");
    }
    if (form.kind == Kind::sequence) packed.content = to_stack(packed);
    if (packed.holds_strings()) packed = compacted(packed);

    if (const auto* stack = std::get_if<Stack>(&packed.content))
      values.insert(values.end(), {stack->padded, stack->extents});
    else
      values.push_back(std::get<Value>(packed.content));
    if (packed.holds_strings()) values.push_back(packed.text);
  }
  return values;
}

Items unpack(const Values& values, const Forms& forms) {
  Items items;
  auto next = values.begin();
  for (const Form& form : forms) {
    Item item{form.type};
    if (form.optional) item.present = *next++;
    if (form.kind == Kind::tensor) {
      item.content = *next++;
    } else if (form.extents) {
      Stack stack{*next++, *next++, {}};
      for (const auto& extent : *form.extents) stack.ragged.push_back(!extent);
      item.content = stack;
    } else if (form.kind == Kind::sequence) {
      item.content = Values{};
    }
    if (item.holds_strings() && form.extents) item.text = *next++;
    items.push_back(item);
  }
  return items;
}

}  // namespace sofie::onnx
