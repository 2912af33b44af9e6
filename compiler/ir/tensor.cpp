#include "compiler/ir/tensor.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

#include "compiler/ir/error.hpp"
#include "compiler/ir/visit_dtype.hpp"
#include "runtime_templates/core/convert.hpp"

namespace sofie {
namespace {

std::int64_t element_count(const Ints& shape) {
  constexpr std::int64_t most = std::int64_t{1} << 48;
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) {
    if (extent < 0) throw invalid("shape [{}] has a negative extent", fmt::join(shape, ","));
    if (__builtin_mul_overflow(count, extent, &count) || count > most)
      throw invalid("shape [{}] is too large", fmt::join(shape, ","));
  }
  return count;
}

template <class From>
Tensor converted(DType type, Ints shape, std::span<const From> values) {
  Tensor tensor(type, std::move(shape));
  if (std::ssize(values) != tensor.size())
    throw invalid("{} values do not fill shape [{}]", values.size(), fmt::join(tensor.shape(), ","));
  if (type == DType::boolean) {
    std::ranges::transform(values, tensor.as<std::uint8_t>().begin(), [](From x) { return x != 0; });
    return tensor;
  }
  visit_dtype(type, [&]<class T>(T) {
    std::ranges::transform(values, tensor.as<T>().begin(), sofie_runtime::convert<T, From>);
  });
  return tensor;
}

template <class To>
To element(const Tensor& tensor, std::int64_t index) {
  if (index < 0 || index >= tensor.size()) throw invalid("{} has no element {}", to_string(tensor), index);
  return visit_dtype(tensor.dtype(), [&]<class T>(T) { return sofie_runtime::convert<To>(tensor.as<T>()[index]); });
}

template <class To>
std::vector<To> elements(const Tensor& tensor) {
  std::vector<To> result(tensor.size());
  for (std::int64_t i = 0; i < tensor.size(); ++i) result[i] = element<To>(tensor, i);
  return result;
}

}  // namespace

Tensor::Tensor(DType type, Ints shape)
    : type_(type),
      shape_(std::move(shape)),
      size_(element_count(shape_)),
      bytes_(std::make_shared<std::vector<std::byte>>(size_ * size_of(type))) {}

Tensor Tensor::from_doubles(DType type, Ints shape, std::span<const double> values) {
  return converted(type, std::move(shape), values);
}

Tensor Tensor::from_ints(DType type, Ints shape, std::span<const std::int64_t> values) {
  return converted(type, std::move(shape), values);
}

double Tensor::double_at(std::int64_t index) const { return element<double>(*this, index); }
std::int64_t Tensor::int_at(std::int64_t index) const { return element<std::int64_t>(*this, index); }
std::vector<double> Tensor::doubles() const { return elements<double>(*this); }
Ints Tensor::ints() const { return elements<std::int64_t>(*this); }

Tensor Tensor::reshaped(Ints shape) const {
  if (element_count(shape) != size_)
    throw invalid("cannot reshape [{}] to [{}]", fmt::join(shape_, ","), fmt::join(shape, ","));
  Tensor result = *this;
  result.shape_ = std::move(shape);
  return result;
}

bool Tensor::is_uniform() const {
  const std::size_t width = size_of(type_);
  return size_ > 0 && std::memcmp(bytes_->data(), bytes_->data() + width, bytes_->size() - width) == 0;
}

bool Tensor::operator==(const Tensor& other) const {
  return type_ == other.type_ && shape_ == other.shape_ && (bytes_ == other.bytes_ || *bytes_ == *other.bytes_);
}

void Tensor::check_element_size(std::size_t size) const {
  if (size != size_of(type_)) throw internal_error("a {} tensor is read in {}-byte elements", name_of(type_), size);
}

std::string to_string(const Tensor& tensor) {
  constexpr std::int64_t most_shown = 8;
  std::vector<std::string> shown;
  for (std::int64_t i = 0; i < std::min(tensor.size(), most_shown); ++i)
    shown.push_back(is_float(tensor.dtype()) ? fmt::format("{:g}", tensor.double_at(i))
                                             : fmt::format("{}", tensor.int_at(i)));
  if (tensor.size() > most_shown) shown.emplace_back("...");
  return fmt::format("{}[{}] {{{}}}", name_of(tensor.dtype()), fmt::join(tensor.shape(), ","), fmt::join(shown, ", "));
}

}  // namespace sofie
