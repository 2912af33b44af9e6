#include "tools/cli/difference.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "compiler/ir/value.hpp"

namespace sofie::cli {
namespace {

double typical_size(std::vector<double> values) {
  std::erase_if(values, [](double value) { return value == 0 || !std::isfinite(value); });
  if (values.empty()) return 0;
  for (double& value : values) value = std::abs(value);
  const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

double error_of(double actual, double expected) {
  if (actual == expected || (std::isnan(actual) && std::isnan(expected))) return 0;
  return std::isfinite(actual) && std::isfinite(expected) ? std::abs(actual - expected)
                                                          : std::numeric_limits<double>::infinity();
}

std::string position_text(std::int64_t index, const Ints& shape) {
  Dims position(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) position[axis] = index % shape[axis];
  return to_string(position);
}

std::string element_text(const Tensor& tensor, std::int64_t i) {
  return is_float(tensor.dtype()) ? fmt::format("{:.9g}", tensor.double_at(i)) : fmt::format("{}", tensor.int_at(i));
}

}  // namespace

std::string type_text(const Tensor& tensor) {
  return to_string(Type{tensor.dtype(), {tensor.shape().begin(), tensor.shape().end()}});
}

std::string cost_of_rounding(const Tensor& actual, const Tensor& expected) {
  if (!is_float(actual.dtype()) || actual.shape() != expected.shape() || actual.size() == 0) return "";
  const std::vector<double> values = actual.doubles(), wanted = expected.doubles();
  double errors = 0, sizes = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    errors += std::pow(error_of(values[i], wanted[i]), 2);
    sizes += std::isfinite(wanted[i]) ? wanted[i] * wanted[i] : 0;
  }
  const std::string rms = fmt::format("relative rms {:.1e}", errors == 0 ? 0 : std::sqrt(errors / sizes));
  if (actual.shape().size() != 2 || actual.shape()[1] < 2) return rms;

  const std::int64_t rows = actual.shape()[0], length = actual.shape()[1];
  const auto top = [&](const std::vector<double>& all, std::int64_t row) {
    return std::max_element(all.begin() + row * length, all.begin() + (row + 1) * length) - all.begin();
  };
  std::int64_t changed = 0;
  for (std::int64_t row = 0; row < rows; ++row) changed += top(values, row) != top(wanted, row) ? 1 : 0;
  return fmt::format("{}, another maximum in {} of {} rows", rms, changed, rows);
}

Difference compare(const Tensor& actual, const Tensor& expected, const Tolerance& tolerance) {
  if (actual.dtype() != expected.dtype() || actual.shape() != expected.shape())
    return {std::numeric_limits<double>::infinity(), "expected " + type_text(expected)};
  const std::vector<double> values = actual.doubles(), wanted = expected.doubles();
  const double relative = tolerance.relative.value_or(is_half(actual.dtype()) ? 1e-2 : 1e-3);
  const double typical = typical_size(wanted);
  const std::size_t element = size_of(actual.dtype());

  Difference difference;
  std::int64_t count = 0, first = 0;
  for (std::int64_t i = 0; i < actual.size(); ++i) {
    const double error = error_of(values[i], wanted[i]);
    difference.largest_error = std::max(difference.largest_error, error);
    const bool differs =
        is_float(actual.dtype())
            ? std::isinf(error) || error > tolerance.absolute + relative * std::max(std::abs(wanted[i]), typical)
            : std::memcmp(&actual.bytes()[i * element], &expected.bytes()[i * element], element) != 0;
    if (differs && count++ == 0) first = i;
  }
  if (count > 0)
    difference.fault =
        fmt::format("{} of {} differ; {} is {}, not {}", count, actual.size(), position_text(first, actual.shape()),
                    element_text(actual, first), element_text(expected, first));
  return difference;
}

}  // namespace sofie::cli
