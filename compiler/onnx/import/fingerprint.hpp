// Tells whether a weight file belongs to a model. Stored files hold these hashes, so what they cover must not change.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "compiler/onnx/file/model.hpp"

namespace sofie::onnx {

/// How much of a tensor or an attribute goes into a fingerprint.
enum class Coverage { nothing, type_and_shape, whole };

/// What an operator has made of attributes that the fingerprint leaves out.
struct DerivedTensor {
  std::string key;
  Tensor values;
  Coverage coverage;
};

/// Covers the operators, their wiring, and as much of the numbers as the caller says. It leaves out the names of nodes
/// and of intermediate values, which exporters number differently from one export to the next.
std::string fingerprint(const Model& model, const std::function<Coverage(const TensorData&)>& of_initializer,
                        const std::function<Coverage(const Attribute&)>& of_attribute,
                        const std::vector<DerivedTensor>& derived);

/// A file of format 1 holds the main graph's initializers of these types, but for those that determine a shape.
bool is_weight_in_format_1(const TensorData& initializer);
/// Of such a file. Where a file of format 2 holds no more, it has the same fingerprint.
std::string fingerprint_in_format_1(const Model& model, const std::set<std::string>& weights);

}  // namespace sofie::onnx
