// What can be said about a value's elements before the model runs. Answers are worked out on demand, and remembered.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "compiler/eval/symbolic.hpp"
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
  /// There is no answer if it takes a tensor above 1 GiB, or if a check fails on the way: that is left to the run.
  std::optional<Tensor> tensor(Value value);
  /// The elements of a small integer or bool tensor, if they depend only on constants and symbols.
  std::optional<Dims> dims(Value value);

 private:
  void analyse(Value value);
  void analyse_node(Node& node);
  bool is_constant(Value value) const;
  std::optional<eval::Fractions> fractions(Value value);
  std::optional<Tensor> compute(Value value);
  void compute_node(Node& node);
  void pin_parameters(Value value);

  Parameters parameters_;
  std::map<Value, std::optional<Tensor>> tensors_;
  /// By node id. A node of Stage::run is constant after all if no symbol reaches its results.
  std::map<int, bool> is_constant_;
  std::map<Value, eval::Fractions> fractions_;
  std::set<int> pinned_;
};

}  // namespace sofie
