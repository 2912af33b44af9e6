// The constant tensors that are embedded in a header.
#pragma once

#include <string>

#include "compiler/ir/tensor.hpp"
#include "emitters/text/code_writer.hpp"

namespace sofie {

class WeightStore {
 public:
  /// Returns the tensor's offset among the embedded bytes.
  std::size_t embed(const Tensor& tensor);
  bool has_bytes() const { return has_bytes_; }
  /// Defines `const char* weight_bytes()`.
  void write(CodeWriter& out) const;

 private:
  std::string bytes_;
  bool has_bytes_ = false;
};

}  // namespace sofie
