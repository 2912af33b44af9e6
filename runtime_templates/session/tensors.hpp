// The arguments and results of a Session's calls.
#pragma once

#include <array>
#include <type_traits>
#include <utility>
#include <vector>

#include "runtime_templates/core/base.hpp"

namespace sofie_runtime {

/// A result. That of a const or temporary Session owns its elements. Any other points into its Session, and is valid
/// until that Session's next call that is not const.
template <class T, std::size_t rank>
class Output {
 public:
  Output(const T* data, const std::array<Index, rank>& shape) : data_(data) {
    std::size_t axis = 0;
    for (const Index extent : shape) size_ *= shape_[axis++] = static_cast<std::size_t>(extent);
  }
  Output(const Output& other) : data_(other.data_), shape_(other.shape_), size_(other.size_) {
    if (!other.elements_.empty()) own();
  }
  Output(Output&&) noexcept = default;
  Output& operator=(const Output& other) { return *this = Output(other); }
  Output& operator=(Output&&) noexcept = default;

  /// Takes a copy of the elements, so that it no longer depends on its Session.
  void own() {
    elements_ = to_vector();
    data_ = elements_.data();
  }

  const T* data() const { return data_; }
  std::size_t size() const { return size_; }
  const std::array<std::size_t, rank>& shape() const { return shape_; }
  const T& operator[](std::size_t i) const { return data_[i]; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }

  std::vector<T> to_vector() const { return std::vector<T>(begin(), end()); }
  void copy_to(T* destination) const {
    if (size_ != 0) std::memcpy(static_cast<void*>(destination), data_, size_ * sizeof(T));
  }

 private:
  const T* data_;
  std::array<std::size_t, rank> shape_{};
  std::size_t size_ = 1;
  std::vector<T> elements_;  ///< If it owns them.
};

/// Lets one list hold integers of different types.
struct Extent {
  template <class I, class = std::enable_if_t<std::is_integral_v<I> || std::is_enum_v<I>>>
  Extent(I extent) : value(static_cast<Index>(extent)) {}

  Index value;
};

/// The addresses that a tensor takes up.
struct Span {
  std::uintptr_t first;
  std::size_t bytes;

  bool overlaps(const Span& other) const {
    return (other.first - first < bytes && other.bytes != 0) || (first - other.first < other.bytes && bytes != 0);
  }
};

struct Extents {
  const Index* values;
  std::size_t rank;
};

SOFIE_NOINLINE inline Message& operator<<(Message& text, const Extents& shape) {
  text << "[";
  for (std::size_t axis = 0; axis < shape.rank; ++axis) text << (axis == 0 ? "" : ",") << shape.values[axis];
  return text << "]";
}

[[noreturn]] SOFIE_NOINLINE inline void refuse_input(const char* name, const void* data, Extents actual,
                                                     Extents expected, const char* declared) {
  Message text;
  text << "input '" << name << "' ";
  if (actual.rank != expected.rank) {
    text << "has rank " << static_cast<Index>(actual.rank) << ", but the model needs " << declared;
  } else if (actual.rank != 0 && std::memcmp(actual.values, expected.values, actual.rank * sizeof(Index)) != 0) {
    text << "has the shape " << actual << ", but the model needs " << declared;
    const bool is_symbolic = declared[std::strspn(declared, "[0123456789,]")] != 0;
    if (is_symbolic) text << ", which here is " << expected;
  } else if (data == nullptr) {
    text << "is a null pointer";
  } else {
    text << "has the shape " << actual << ", which is negative or too large";
  }
  text.fail();
}

/// An argument: {data, {extents...}}, {data, any list of extents}, or a result of an earlier call.
template <class T, std::size_t rank>
class Input {
 public:
  Input(const T* data, std::initializer_list<Extent> shape) : data_(data) { set_shape(shape); }
  template <class Shape, class = decltype(std::declval<Shape>().begin())>
  Input(const T* data, const Shape& shape) : data_(data) {
    set_shape(shape);
  }
  Input(const Output<T, rank>& output) : Input(output.data(), output.shape()) {}

  Index extent(std::size_t axis) const { return shape_[axis]; }

  /// It means nothing if `checked` would throw.
  Span span() const {
    std::size_t bytes = sizeof(T);
    for (const Index extent : shape_) bytes *= static_cast<std::size_t>(extent);
    return {reinterpret_cast<std::uintptr_t>(data_), bytes};
  }

  /// The data, once the shape is known to be `expected`. `declared` is its text.
  const T* checked(const char* name, const char* declared, const std::array<Index, rank>& expected) const {
    constexpr Index max_extent = 0x7fffffff;
    bool fits = rank_ == rank;
    double size = 1;
    for (std::size_t axis = 0; axis != rank; ++axis) {
      fits = fits && shape_[axis] == expected[axis] && shape_[axis] >= 0 && shape_[axis] <= max_extent;
      size *= static_cast<double>(shape_[axis]);
    }
    if (!fits || size > static_cast<double>(largest_size) || (data_ == nullptr && size > 0))
      refuse_input(name, data_, {shape_.data(), rank_}, {expected.data(), rank}, declared);
    return data_;
  }

 private:
  template <class Shape>
  void set_shape(const Shape& shape) {
    for (const Extent extent : shape) {
      if (rank_ < shape_.size()) shape_[rank_] = extent.value;
      ++rank_;
    }
  }

  const T* data_;
  std::array<Index, rank> shape_{};
  std::size_t rank_ = 0;
};

/// Where a result of `run_into` is going to lie.
struct Placed {
  const char* name;
  Span span;
};

/// The caller's memory for a result of `run_into`, whatever its elements are.
class Room {
 public:
  template <class T>
  Room(T* data, Extent capacity)
      : first_(reinterpret_cast<std::uintptr_t>(data)),
        element_bytes_(sizeof(T)),
        capacity_(data != nullptr ? lesser(greater(capacity.value, 0), largest_size) : 0) {}

  Index capacity() const { return capacity_; }
  Span span() const { return {first_, static_cast<std::size_t>(capacity_) * element_bytes_}; }

  /// Throws unless that many elements fit.
  Placed place(const char* name, std::size_t size) const {
    if (static_cast<Index>(size) > capacity_) refuse(name, size);
    return {name, {first_, size * element_bytes_}};
  }

 private:
  [[noreturn]] SOFIE_NOINLINE void refuse(const char* name, std::size_t size) const {
    Message text;
    text << "output '" << name << "' has " << static_cast<Index>(size) << " elements, but its memory ";
    (first_ == 0 ? text << "is a null pointer" : text << "holds " << capacity_).fail();
  }

  std::uintptr_t first_;
  std::size_t element_bytes_;
  Index capacity_;
};

[[noreturn]] SOFIE_NOINLINE inline void refuse_overlap(const char* name, const char* other) {
  (Message() << "the outputs '" << name << "' and '" << other << "' would overlap in the memory given for them").fail();
}

/// It comes before the first copy, so that a call that throws has overwritten no input.
inline void check_apart(std::initializer_list<Placed> results) {
  for (const Placed& result : results)
    for (const Placed* earlier = results.begin(); earlier != &result; ++earlier)
      if (result.span.overlaps(earlier->span)) refuse_overlap(earlier->name, result.name);
}

/// An argument of `run_into`: {data, capacity}, in elements.
template <class T>
class Destination : public Room {
 public:
  Destination(T* data, Extent capacity) : Room(data, capacity), data_(data) {}

  T* data() const { return data_; }

  /// Copies a result that fits, unless it was computed here. Returns its shape.
  template <class Tensor>
  auto receive(const Tensor& result, std::size_t first = 0) const {
    if (result.data() != data_ + first) result.copy_to(data_ + first);
    return result.shape();
  }

 private:
  T* data_;
};

}  // namespace sofie_runtime
