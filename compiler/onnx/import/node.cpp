#include "compiler/onnx/import/node.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "compiler/onnx/import/context.hpp"
#include "compiler/onnx/import/strings.hpp"

namespace sofie::onnx {
namespace {

std::string_view kind_of(const Attribute& attribute) {
  constexpr std::array<std::string_view, std::variant_size_v<Attribute>> kinds{
      "an integer", "a float", "a string", "a list of integers", "a list of floats", "a list of strings",
      "a tensor",   "a graph", "a type",   "a reference",        "a forest",         "a list of doubles"};
  return kinds[attribute.index()];
}

template <class T>
T example_of() {
  if constexpr (std::is_same_v<T, TensorData>)
    return {"", ElementType::float32, Tensor(DType::f32, {}), {}};
  else
    return {};
}

}  // namespace

sofie::Graph& Node::graph() const { return context_.scope().import().graph; }

std::int64_t Node::opset() const {
  const std::string& domain = context_.data().domain;
  if (const auto opset = context_.scope().find_opset(domain)) return *opset;
  throw invalid("the model imports no operator set for the domain '{}'", domain.empty() ? "ai.onnx" : domain);
}

int Node::input_count() const { return static_cast<int>(context_.inputs_.size()); }

bool Node::has_input(int i) const { return !context_.item(i).is_nothing(); }

Value Node::input(int i) const {
  const Item& item = context_.item(i);
  if (item.is_nothing()) throw invalid("input {} is missing", i);
  if (!item.is_tensor() || item.present)
    throw invalid("input '{}' must be a tensor, not {}", input_name(i), item.present ? "an optional" : "a sequence");
  if (item.keys) throw invalid("input '{}' must be a tensor, not a map", input_name(i));
  const Value value = std::get<Value>(item.content);
  return context_.halves_ == Halves::widened && is_half(value.dtype()) ? cast(value, DType::f32) : value;
}

StringTensor Node::strings(int i) const {
  if (input_type(i) != ElementType::string)
    throw invalid("input '{}' must hold strings, not {}", input_name(i), name_of(input_type(i)));
  return {input(i), text_of(context_.item(i))};
}

std::optional<Value> Node::optional_input(int i) const { return has_input(i) ? std::optional(input(i)) : std::nullopt; }

Values Node::inputs() const {
  Values values;
  for (int i = 0; i < input_count(); ++i) values.push_back(input(i));
  return values;
}

const std::string& Node::input_name(int i) const {
  if (i >= input_count()) throw invalid("input {} is missing", i);
  return context_.data().inputs[i];
}

ElementType Node::input_type(int i) const {
  if (!has_input(i)) throw invalid("input {} is missing", i);
  return context_.item(i).type;
}

int Node::output_count() const { return static_cast<int>(context_.data().outputs.size()); }

bool Node::wants_output(int i) const { return i < output_count() && !context_.data().outputs[i].empty(); }

void Node::set_output_type(int i, ElementType type) { context_.output_types_[i] = type; }

void Node::set_output_text(int i, Value text) const { context_.output_texts_[i] = text; }

std::optional<Tensor> Node::known(Value value) const { return context_.scope().import().known.tensor(value); }

Dims Node::dims(Value value) const { return context_.scope().dims(value); }

Dim Node::dim(Value value) const {
  if (value.size().is_constant() && value.size() != 1)
    throw invalid("expected one number, not {}", to_string(value.type()));
  return dims(value.size() == 1 ? value : reshape(value, {}))[0];
}

bool Node::has_attr(const std::string& name) const { return context_.attributes_.contains(name); }

template <class T>
std::optional<T> Node::optional_attr(const std::string& name) const {
  const Attribute* attribute = context_.attribute(name);
  if (!attribute) return std::nullopt;
  if (const T* value = std::get_if<T>(attribute)) return *value;
  throw invalid("the attribute '{}' must be {}, not {}", name, kind_of(example_of<T>()), kind_of(*attribute));
}

template std::optional<std::int64_t> Node::optional_attr(const std::string&) const;
template std::optional<float> Node::optional_attr(const std::string&) const;
template std::optional<std::string> Node::optional_attr(const std::string&) const;
template std::optional<Ints> Node::optional_attr(const std::string&) const;
template std::optional<std::vector<float>> Node::optional_attr(const std::string&) const;
template std::optional<std::vector<double>> Node::optional_attr(const std::string&) const;
template std::optional<std::vector<std::string>> Node::optional_attr(const std::string&) const;
template std::optional<TensorData> Node::optional_attr(const std::string&) const;
template std::optional<std::shared_ptr<const Graph>> Node::optional_attr(const std::string&) const;
template std::optional<std::shared_ptr<const Forest>> Node::optional_attr(const std::string&) const;
template std::optional<DeclaredType> Node::optional_attr(const std::string&) const;

std::int64_t Node::int_attr(const std::string& name, std::int64_t fallback) const {
  return optional_attr<std::int64_t>(name).value_or(fallback);
}

float Node::float_attr(const std::string& name, float fallback) const {
  return optional_attr<float>(name).value_or(fallback);
}

std::string Node::string_attr(const std::string& name, const std::string& fallback) const {
  return optional_attr<std::string>(name).value_or(fallback);
}

Ints Node::ints_attr(const std::string& name, const Ints& fallback) const {
  return optional_attr<Ints>(name).value_or(fallback);
}

int Node::choice(const std::string& name, const std::vector<std::string>& choices) const {
  const std::string chosen = string_attr(name, choices.front());
  const auto found = std::find(choices.begin(), choices.end(), chosen);
  if (found != choices.end()) return static_cast<int>(found - choices.begin());
  std::string list;
  for (const std::string& option : choices) list += fmt::format("{}'{}'", list.empty() ? "" : ", ", option);
  throw invalid("the attribute '{}' is '{}', but must be one of {}", name, chosen, list);
}

void Node::ignore_attr(const std::string& name) const { context_.attribute(name); }

Value Node::trained(const std::string& name, Tensor values) const {
  mark_trained(name);
  return context_.scope().import().trained.from_attributes(context_.data(), context_.attributes_, name,
                                                           {"", std::move(values)});
}

Value Node::trained_table(const std::string& name, Tensor values, TableCheck check) const {
  return context_.scope().import().trained.from_attributes(context_.data(), context_.attributes_, name,
                                                           {"", std::move(values), std::move(check)});
}

void Node::mark_trained(const std::string& attribute) const { context_.replaced_attributes_.insert(attribute); }

void Node::warn(const std::string& message) const {
  const std::string text = context_.place() + ": " + message;
  if (std::ranges::count(graph().warnings, text) == 0) graph().warnings.push_back(text);
}

std::optional<Dims> Node::attr_or_input(const std::string& name, int i, std::int64_t since) const {
  if (opset() >= since) return has_input(i) ? std::optional(dims(input(i))) : std::nullopt;
  if (has_input(i)) throw invalid("before opset {}, '{}' is an attribute and not an input", since, name);
  const auto numbers = optional_attr<Ints>(name);
  return numbers ? std::optional(Dims(numbers->begin(), numbers->end())) : std::nullopt;
}

}  // namespace sofie::onnx
