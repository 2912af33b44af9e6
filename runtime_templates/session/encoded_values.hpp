// Arguments and results that are not tensors of whole-byte numbers: strings, packed numbers, sequences and optionals.
#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "runtime_templates/session/tensors.hpp"

namespace sofie_runtime {

/// A result of strings. Those that the model itself holds, such as class labels, are valid for ever; any others for as
/// long as the elements of a result are.
template <std::size_t rank>
class StringOutput : public Output<std::string_view, rank> {
  using Views = Output<std::string_view, rank>;

 public:
  StringOutput(const std::string_view* data, const std::array<Index, rank>& shape, bool is_static)
      : Views(data, shape), is_static_(is_static) {}

  void own() {
    std::vector<std::string_view> views(this->begin(), this->end());
    std::shared_ptr<const std::vector<std::string>> copies;
    if (!is_static_) {
      copies = std::make_shared<const std::vector<std::string>>(to_vector());
      views.assign(copies->begin(), copies->end());
    }
    std::array<Index, rank> shape{};
    for (std::size_t axis = 0; axis != rank; ++axis) shape[axis] = static_cast<Index>(this->shape()[axis]);
    Views::operator=(Views(views.data(), shape));
    Views::own();
    strings_ = std::move(copies);
  }

  std::vector<std::string> to_vector() const { return std::vector<std::string>(this->begin(), this->end()); }
  using Views::copy_to;
  void copy_to(std::string* destination) const {
    for (const std::string_view text : *this) *destination++ = text;
  }

 private:
  bool is_static_;
  std::shared_ptr<const std::vector<std::string>> strings_;  ///< If it owns them.
};

/// A result of numbers that are narrower than a byte. `shape()` counts the numbers, and all else the bytes.
template <std::size_t rank>
class PackedOutput : Output<std::uint8_t, 1> {
 public:
  PackedOutput(const std::uint8_t* bytes, Index count, const std::array<Index, rank>& shape) : Output(bytes, {count}) {
    for (std::size_t axis = 0; axis != rank; ++axis) extents_[axis] = static_cast<std::size_t>(shape[axis]);
  }

  const std::array<std::size_t, rank>& shape() const { return extents_; }
  using Output::begin, Output::end, Output::data, Output::size, Output::operator[];
  using Output::copy_to, Output::own, Output::to_vector;

 private:
  std::array<std::size_t, rank> extents_{};
};

template <class Tensor>
struct SequenceOutput : std::vector<Tensor> {
  void own() {
    for (Tensor& tensor : *this) tensor.own();
  }
};

template <class Content>
struct OptionalOutput : std::optional<Content> {
  OptionalOutput(bool is_present, Content content) {
    if (is_present) this->emplace(std::move(content));
  }

  void own() {
    if (*this) (*this)->own();
  }
};

/// An Input or a SequenceInput: as it is, from what has data() and shape(), or from a container of those.
template <class Argument, class Given>
Argument as_argument(const Given& given) {
  if constexpr (std::is_convertible_v<const Given&, Argument>)
    return given;
  else
    return {given.data(), given.shape()};
}

/// {tensors, count}, or a container with data() and size(). Each tensor is an Input, or has data() and shape().
template <class T, std::size_t rank>
class SequenceInput {
 public:
  template <class Tensor>
  SequenceInput(const Tensor* tensors, Extent count) : tensors_(tensors), count_(count.value), at_(at<Tensor>) {}
  SequenceInput(std::nullptr_t, Extent count) : SequenceInput(static_cast<const Input<T, rank>*>(nullptr), count) {}
  template <class Tensors, class = decltype(std::declval<Tensors>().data())>
  SequenceInput(const Tensors& tensors) : SequenceInput(tensors.data(), tensors.size()) {}

  Index checked_count(const char* name) const {
    if (count_ < 0 || (count_ > 0 && tensors_ == nullptr))
      fail(std::string("input '") + name + (count_ < 0 ? "' has a negative length" : "' is a null pointer"));
    return count_;
  }
  Input<T, rank> operator[](Index i) const { return at_(tensors_, i); }

 private:
  template <class Tensor>
  static Input<T, rank> at(const void* tensors, Index i) {
    return as_argument<Input<T, rank>>(static_cast<const Tensor*>(tensors)[i]);
  }

  const void* tensors_;
  Index count_;
  Input<T, rank> (*at_)(const void*, Index);
};

/// std::nullopt, what the content would be written as, or a std::optional of it.
template <class Content>
struct OptionalInput {
  OptionalInput(std::nullopt_t /*nothing*/) {}
  template <class Data>
  OptionalInput(Data data, std::initializer_list<Extent> shape) : content(Content(data, shape)) {}
  template <class Data, class Size>
  OptionalInput(Data data, const Size& shape_or_count) : content(Content(data, shape_or_count)) {}
  template <class Given, class = std::enable_if_t<std::is_convertible_v<const Given&, Content>>>
  OptionalInput(const Given& given) : content(as_argument<Content>(given)) {}
  template <class Given>
  OptionalInput(const std::optional<Given>& given) {
    if (given) content = as_argument<Content>(*given);
  }

  std::optional<Content> content;
};

/// The caller's memory for strings. A std::string gets a copy. A view of what the model has computed, rather than
/// holds, is valid until the thread's next const call of that Session.
template <>
class Destination<std::string_view> : public Room {
 public:
  Destination(std::string_view* data, Extent capacity) : Room(data, capacity), views_(data) {}
  Destination(std::string* data, Extent capacity) : Room(data, capacity), strings_(data) {}

  template <std::size_t rank>
  std::array<std::size_t, rank> receive(const StringOutput<rank>& result, std::size_t first = 0) const {
    views_ != nullptr ? result.copy_to(views_ + first) : result.copy_to(strings_ + first);
    return result.shape();
  }

 private:
  std::string_view* views_ = nullptr;
  std::string* strings_ = nullptr;
};

template <class Tensor>
std::size_t room_needed(const Tensor& tensor) {
  return tensor.size();
}

template <class Tensor>
std::size_t room_needed(const SequenceOutput<Tensor>& sequence) {
  std::size_t count = 0;
  for (const Tensor& tensor : sequence) count += tensor.size();
  return count;
}

template <class Content>
std::size_t room_needed(const OptionalOutput<Content>& optional) {
  return optional ? room_needed(*optional) : 0;
}

/// Copies a result that fits into the caller's memory, a sequence's tensors one after the other. Returns its shape.
template <class T, class Tensor>
auto deliver(const Destination<T>& destination, const Tensor& tensor) {
  return destination.receive(tensor);
}

template <class T, class Tensor>
auto deliver(const Destination<T>& destination, const SequenceOutput<Tensor>& sequence) {
  std::vector<std::decay_t<decltype(sequence[0].shape())>> shapes;
  std::size_t first = 0;
  for (const Tensor& tensor : sequence)
    shapes.push_back(destination.receive(tensor, std::exchange(first, first + tensor.size())));
  return shapes;
}

template <class T, class Content>
auto deliver(const Destination<T>& destination, const OptionalOutput<Content>& optional) {
  return optional ? std::optional(deliver(destination, *optional)) : std::nullopt;
}

}  // namespace sofie_runtime
