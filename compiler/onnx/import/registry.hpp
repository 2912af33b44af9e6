// The supported ONNX operators. Each file in ops/ adds one family.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <utility>

#include "compiler/onnx/import/node.hpp"

namespace sofie::onnx {

/// Gives one Value per output, up to the last that the node wants. Those that it does not want may be empty.
using Importer = std::function<Values(Node&)>;

enum class Halves {
  /// float16 and bfloat16 inputs arrive as float. If the first input that has a float type is one of those, float
  /// outputs are `narrowed` back to it.
  widened,
  /// For operators that only move data. Outputs with the IR type of input 0 also get its ONNX type, such as int4.
  kept
};

struct Operator {
  Importer import;
  Halves halves = Halves::widened;
  std::string limits{};   ///< What is refused or differs from the specification, as a sentence for the manual.
  Importer of_strings{};  ///< In place of `import` if an input holds strings. Without one, they are refused.
};

class Registry {
 public:
  /// The default domain is "".
  using Key = std::pair<std::string, std::string>;

  /// `name` is "Conv", or "ai.onnx.ml.Scaler" with its domain.
  void add(const std::string& name, Importer import, Halves halves = Halves::widened, std::string limits = {});
  /// Lets an operator that has been added take strings: through its own importer, or what `adapt` makes of that.
  using Adapter = std::function<Importer(const Importer&)>;
  void take_strings(const std::string& name, const Adapter& adapt = std::identity());
  const Operator* find(const std::string& domain, const std::string& op_type) const;
  const std::map<Key, Operator>& all() const { return operators_; }

 private:
  std::map<Key, Operator> operators_;
};

const Registry& registry();

}  // namespace sofie::onnx
