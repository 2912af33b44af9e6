// What can be said about a value's elements before the model runs. Answers are worked out on demand, and remembered.
#pragma once

#include <map>
#include <optional>

#include "compiler/ir/tensor.hpp"
#include "compiler/ir/value.hpp"

namespace sofie {

class Known {
 public:
  enum class Parameters {
    opaque,  ///< What depends on a parameter is unknown.
    pinned   ///< A parameter that an answer depends on becomes a constant, since a weight file could not change it.
  };

  explicit Known(Parameters parameters) : parameters_(parameters) {}

  /// The elements, if they are the same in every run. That includes Dims that turn out to be constant.
  std::optional<Tensor> tensor(Value value);
  /// The elements of a small integer or bool tensor, if they depend only on constants and symbols.
  std::optional<Dims> dims(Value value);

 private:
  Parameters parameters_;
  std::map<Value, std::optional<Tensor>> tensors_;
  std::map<Value, std::optional<Dims>> dims_;
};

}  // namespace sofie
