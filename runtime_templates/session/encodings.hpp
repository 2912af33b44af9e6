// Between the values of encoded_values.hpp and the plain tensors that a run takes and gives. There, a string is a
// handle into a text, a packed number has a byte to itself, and a sequence is one padded tensor with a table of
// extents.
#pragma once

#include "runtime_templates/session/encoded_values.hpp"
#include "runtime_templates/text/handle.hpp"

namespace sofie_runtime {

template <std::size_t rank>
Index size_of_shape(const std::array<Index, rank>& shape) {
  Index size = 1;
  for (const Index extent : shape) size *= extent;
  return size;
}

/// Calls `visit` with each element's position in a dense tensor of `shape`, and in the same tensor when padded.
template <std::size_t rank, class Visit>
void for_each_place(const std::array<Index, rank>& shape, const std::array<Index, rank>& padded, const Visit& visit) {
  const Index size = size_of_shape(shape), row = rank == 0 ? 1 : shape.back();
  for (Index first = 0; first < size; first += row) {
    Index place = 0, stride = 1, rest = first;
    for (std::size_t axis = rank; axis-- != 0; stride *= padded[axis]) {
      place += rest % shape[axis] * stride;
      rest /= shape[axis];
    }
    for (Index i = 0; i < row; ++i) visit(first + i, place + i);
  }
}

template <class... Vectors>
std::size_t bytes_held(const Vectors&... vectors) {
  return (... + (vectors.capacity() * sizeof(vectors[0])));
}

/// Holds an argument's tensors during a run. Numbers of fewer than 8 `bits` are packed from the lowest bit up.
template <class T, std::size_t rank, int bits = 8>
class Inlet {
  static constexpr bool holds_strings = std::is_same_v<T, std::string>;
  using Held = std::conditional_t<holds_strings, Index, T>;
  using Shape = std::array<Index, rank>;

 public:
  /// An extent of `declared` is negative where any is allowed. `text` is how the model spells that shape.
  template <class Argument>
  void take(const Argument& argument, const char* name, const char* text, const Shape& declared) {
    given_.clear();
    extents_.clear();
    text_.clear();
    is_present_ = 1;
    collect(argument, name);

    for (std::size_t axis = 0; axis != rank; ++axis) padded_[axis] = greater(declared[axis], 0);
    for (const Input<T, rank>& tensor : given_) {
      const Shape shape = expected(tensor, declared);
      tensor.checked(name, text, shape);
      extents_.insert(extents_.end(), shape.begin(), shape.end());
      for (std::size_t axis = 0; axis != rank; ++axis) padded_[axis] = greater(padded_[axis], shape[axis]);
    }
    // An absent tensor is read as zeros.
    const Index count = greater(length(), 1);
    Index size = count;
    for (const Index extent : padded_)
      if ((size *= lesser(extent, largest_size / greater(size, 1) + 1)) > largest_size) refuse(name);
    elements_.assign(static_cast<std::size_t>(size), Held{});

    Held* slice = elements_.data();
    for (const Input<T, rank>& tensor : given_) {
      const Shape shape = expected(tensor, declared);
      const T* const data = tensor.checked(name, text, shape);
      for_each_place(shape, padded_, [&](Index from, Index to) { slice[to] = held(data, from, name); });
      slice += size / count;
    }
  }

  Input<Held, rank> tensor() const { return {elements_.data(), padded_}; }
  Input<Held, rank + 1> padded() const {
    std::array<Index, rank + 1> shape{length()};
    for (std::size_t axis = 0; axis != rank; ++axis) shape[axis + 1] = padded_[axis];
    return {elements_.data(), shape};
  }
  Input<Index, 2> extents() const { return {extents_.data(), {length(), rank}}; }
  Input<std::uint8_t, 1> text() const { return {text_.data(), {text_.size()}}; }
  Input<std::uint8_t, 0> is_present() const { return {&is_present_, {}}; }

  std::size_t size() const { return bytes_held(given_, elements_, extents_, text_); }

 private:
  Index length() const { return static_cast<Index>(given_.size()); }

  void collect(const Input<T, rank>& tensor, const char* /*name*/) { given_.push_back(tensor); }
  void collect(const SequenceInput<T, rank>& sequence, const char* name) {
    for (Index i = 0, count = sequence.checked_count(name); i < count; ++i) given_.push_back(sequence[i]);
  }
  template <class Content>
  void collect(const OptionalInput<Content>& optional, const char* name) {
    is_present_ = optional.content.has_value();
    if (optional.content) collect(*optional.content, name);
  }

  static Shape expected(const Input<T, rank>& tensor, Shape declared) {
    for (std::size_t axis = 0; axis != rank; ++axis)
      if (declared[axis] < 0) declared[axis] = tensor.extent(axis);
    return declared;
  }

  Held held(const T* data, Index i, [[maybe_unused]] const char* name) {
    if constexpr (holds_strings) {
      if (text_.size() + data[i].size() > std::size_t{longest_text}) refuse(name);
      const Index handle = handle_of(static_cast<Index>(text_.size()), static_cast<Index>(data[i].size()));
      text_.insert(text_.end(), data[i].begin(), data[i].end());
      return handle;
    } else if constexpr (bits < 8) {
      const Index first = i * bits, last = first + bits - 1;
      return static_cast<Held>((data[first / 8] | data[last / 8] << 8) >> first % 8 & ((1 << bits) - 1));
    } else {
      return data[i];
    }
  }

  [[noreturn]] static void refuse(const char* name) { fail(std::string("input '") + name + "' is too large"); }

  std::vector<Input<T, rank>> given_;
  std::vector<Held> elements_;
  std::vector<Index> extents_;
  std::vector<std::uint8_t> text_;
  Shape padded_{};
  std::uint8_t is_present_ = 0;
};

/// What the handles of a result point into.
struct ResultText {
  const void* bytes = nullptr;
  bool is_static = false;
};

/// Holds a result's elements, in the form in which the caller gets them.
template <class T, std::size_t rank, int bits = 8>
class Outlet {
  static constexpr bool holds_strings = std::is_same_v<T, std::string_view>;
  using Held = std::conditional_t<holds_strings, Index, T>;
  using Shape = std::array<Index, rank>;
  using Tensor = std::conditional_t<holds_strings, StringOutput<rank>,
                                    std::conditional_t<(bits < 8), PackedOutput<rank>, Output<T, rank>>>;

 public:
  Tensor tensor(const Held* data, const Shape& shape, ResultText text = {}) {
    elements_.assign(static_cast<std::size_t>(room_for(shape)), T{});
    return fill(elements_.data(), shape, data, shape, text);
  }

  SequenceOutput<Tensor> sequence(const Held* data, Index length, const Shape& padded, const Index* extents,
                                  ResultText text = {}) {
    elements_.assign(static_cast<std::size_t>(length * room_for(padded)), T{});
    SequenceOutput<Tensor> tensors;
    for (Index i = 0; i < length; ++i) {
      Shape shape{};
      for (Index& extent : shape) extent = *extents++;
      tensors.push_back(
          fill(elements_.data() + i * room_for(padded), shape, data + i * size_of_shape(padded), padded, text));
    }
    return tensors;
  }

  std::size_t size() const { return bytes_held(elements_); }

 private:
  static Index room_for(const Shape& shape) { return ceil_div(size_of_shape(shape) * bits, 8); }

  static Tensor fill(T* result, const Shape& shape, const Held* data, const Shape& padded,
                     [[maybe_unused]] ResultText text) {
    if constexpr (holds_strings) {
      for_each_place(shape, padded, [&](Index to, Index from) {
        result[to] = {static_cast<const char*>(text.bytes) + first_byte(data[from]),
                      static_cast<std::size_t>(byte_count(data[from]))};
      });
      return {result, shape, text.is_static};
    } else if constexpr (bits < 8) {
      for_each_place(shape, padded, [&](Index to, Index from) {
        const Index first = to * bits, last = first + bits - 1, shifted = data[from] << first % 8;
        result[first / 8] |= static_cast<T>(shifted);
        result[last / 8] |= static_cast<T>(shifted >> 8);
      });
      return {result, room_for(shape), shape};
    } else {
      for_each_place(shape, padded, [&](Index to, Index from) { result[to] = data[from]; });
      return {result, shape};
    }
  }

  std::vector<T> elements_;
};

}  // namespace sofie_runtime
