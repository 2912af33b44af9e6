#include "compiler/onnx/ops/classical/categories.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "compiler/onnx/ops/classical/classical.hpp"
#include "compiler/onnx/ops/common/look_up.hpp"

namespace sofie::onnx {
namespace {

TensorData read_categories(const Node& n, const std::string& name) {
  if (name.ends_with("tensor")) return n.attr<TensorData>(name);
  if (name.ends_with("floats")) {
    const std::vector<double> floats = numbers_attr(n, name);
    return {name, ElementType::float32, Tensor::from_doubles(DType::f32, {std::ssize(floats)}, floats), {}};
  }
  if (name.find("string") != std::string::npos) {
    const auto strings = n.attr<StringList>(name);
    return {name, ElementType::string, Tensor(DType::u8, {std::ssize(strings)}), strings};
  }
  const Ints ints = n.attr<Ints>(name);
  return {name, ElementType::int64, Tensor::from_ints(DType::i64, {std::ssize(ints)}, ints), {}};
}

template <class List>
bool repeats_any(const List& list) {
  return std::set(list.begin(), list.end()).size() != list.size();
}

}  // namespace

Categories::Categories(const Node& n, const std::string& attribute)
    : node_(&n), attribute_(attribute), data_(read_categories(n, attribute)) {}

bool Categories::has_repeats() const {
  if (type() == ElementType::string) return repeats_any(data_.strings);
  if (!is_float(data_.values.dtype())) return repeats_any(data_.values.ints());
  std::vector<double> numbers = data_.values.doubles();
  return std::erase_if(numbers, [](double x) { return std::isnan(x); }) > 1 || repeats_any(numbers);
}

bool Categories::has_nan() const {
  return std::ranges::any_of(data_.values.doubles(), [](double x) { return std::isnan(x); });
}

StringList Categories::strings() const {
  return is_reversed_ ? StringList(data_.strings.rbegin(), data_.strings.rend()) : data_.strings;
}

Item Categories::item() const {
  if (type() == ElementType::string) return constant_strings(node_->graph(), strings()).item();
  const Value numbers = node_->trained(attribute_, data_.values.reshaped({size()}));
  return {type(), is_reversed_ ? flip(numbers, 0) : numbers};
}

Value Categories::find(const Item& x) const {
  if (x.holds_strings() != (type() == ElementType::string))
    throw invalid("the input is {}, but '{}' is {}", name_of(x.type), attribute_, name_of(type()));
  const Value elements = std::get<Value>(x.content);
  return x.holds_strings() ? positions_among({elements, text_of(x)}, strings())
                           : positions_among(elements, std::get<Value>(item().content));
}

}  // namespace sofie::onnx
