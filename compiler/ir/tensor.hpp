// A dense, row-major tensor whose values are known when the model is compiled.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "compiler/ir/dtype.hpp"

namespace sofie {

using Ints = std::vector<std::int64_t>;

/// Copies share their bytes, so only whoever has just made a Tensor may write to it.
class Tensor {
 public:
  /// All zeros. Throws if an extent is negative or the size overflows.
  Tensor(DType type, Ints shape);

  /// The numbers converted to `type`, rounding to nearest.
  static Tensor from_doubles(DType type, Ints shape, std::span<const double> values);
  /// The numbers converted to `type`; narrower integers wrap.
  static Tensor from_ints(DType type, Ints shape, std::span<const std::int64_t> values);
  static Tensor scalar(DType type, double value) { return from_doubles(type, {}, {&value, 1}); }

  DType dtype() const { return type_; }
  const Ints& shape() const { return shape_; }
  std::int64_t size() const { return size_; }
  std::span<std::byte> bytes() const { return *bytes_; }

  /// T must be the element's C++ type: std::uint8_t for bool, and any two-byte type for the 16-bit floats.
  template <class T>
  std::span<T> as() const {
    check_element_size(sizeof(T));
    return {reinterpret_cast<T*>(bytes_->data()), static_cast<std::size_t>(size_)};
  }

  double double_at(std::int64_t index) const;
  /// Floats are truncated, and saturate.
  std::int64_t int_at(std::int64_t index) const;
  std::vector<double> doubles() const;
  Ints ints() const;

  /// The same bytes under another shape of the same size.
  Tensor reshaped(Ints shape) const;
  /// Whether it has elements, and they all have the same bits.
  bool is_uniform() const;
  /// Type, shape and bits are equal.
  bool operator==(const Tensor& other) const;

 private:
  void check_element_size(std::size_t size) const;

  DType type_;
  Ints shape_;
  std::int64_t size_;
  std::shared_ptr<std::vector<std::byte>> bytes_;
};

/// "float[2,3] {1, 2, ...}"
std::string to_string(const Tensor& tensor);

}  // namespace sofie
