#include "compiler/eval/operators.hpp"

#include <algorithm>

#include "compiler/ir/error.hpp"

namespace sofie::eval {

Index Symbols::operator()(const Dim& dim) const {
  if (const auto number = dim.constant()) return *number;
  const auto look_up = [&](const Dim& symbol) -> Dim {
    const auto found = values_.find(symbol);
    if (found == values_.end()) throw internal_error("the symbol {} is used before it has a value", symbol);
    return found->second;
  };
  return dim.substitute(look_up).offset();
}

Ints Symbols::operator()(const Dims& dims) const {
  Ints numbers;
  for (const Dim& dim : dims) numbers.push_back((*this)(dim));
  return numbers;
}

Around::Around(const Ints& shape, std::size_t axis) : extent(shape.at(axis)) {
  for (std::size_t i = 0; i < axis; ++i) outer *= shape[i];
  for (std::size_t i = axis + 1; i < shape.size(); ++i) inner *= shape[i];
}

void copy_elements(const Tensor& from, Index source, const Tensor& to, Index target, Index count) {
  std::copy_n(address(from, source), count * size_of(from.dtype()), address(to, target));
}

}  // namespace sofie::eval
