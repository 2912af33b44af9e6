// The evaluator's operators, other than control. Each takes tensors that fit its definition in compiler/ir/ops.hpp.
#pragma once

#include <map>
#include <vector>

#include "compiler/ir/graph.hpp"

namespace sofie::eval {

using Index = std::int64_t;
using Tensors = std::vector<Tensor>;

/// The values that symbols have in one run.
class Symbols {
 public:
  void bind(const Dim& symbol, Index value) { values_[symbol] = value; }
  bool is_bound(const Dim& symbol) const { return values_.contains(symbol); }
  Index operator()(const Dim& dim) const;
  Ints operator()(const Dims& dims) const;

 private:
  std::map<Dim, Index> values_;
};

/// One execution of a node.
struct Call {
  const Node& node;
  const Tensors& inputs;
  const Symbols& value_of;

  Ints result_shape(int result = 0) const { return value_of(node.types[result].shape); }
  /// All zeros.
  Tensor new_result(int result = 0) const { return {node.types[result].dtype, result_shape(result)}; }
};

/// A shape, seen as [outer, extent, inner] around one axis.
struct Around {
  Around(const Ints& shape, std::size_t axis);

  Index outer = 1, extent, inner = 1;
};

inline Around around_last_axis(const Tensor& x) { return {x.shape(), x.shape().size() - 1}; }
inline std::byte* address(const Tensor& x, Index element) {
  return x.bytes().data() + element * static_cast<Index>(size_of(x.dtype()));
}
/// `inputs` are those of the product.
void apply_finish(const op::Finish& finish, const Tensors& inputs, const Tensor& result);
void copy_elements(const Tensor& from, Index source, const Tensor& to, Index target, Index count);

// movement.cpp. The result has the element type of the data, whatever the node says.
Tensor compute(const op::Transpose& op, const Call& call);
Tensor compute(const op::Slice& op, const Call& call);
Tensor compute(const op::Broadcast& op, const Call& call);
Tensor compute(const op::Concat& op, const Call& call);
Tensor compute(const op::CheckIndex& op, const Call& call);
Tensor compute(const op::Gather& op, const Call& call);
Tensor compute(const op::GatherElements& op, const Call& call);
Tensor gathered_elements(const Tensor& data, const Tensor& indices);
/// An index that the IR vouches for. The evaluator checks all the same, to expose a faulty importer or pass.
Index trusted_index(Index index, Index extent);
/// Every element is `scalar`.
Tensor filled(const Tensor& scalar, const Ints& shape);

// map.cpp
Tensor compute(const op::Map& op, const Call& call);
Tensor mapped(const Expr& expr, const Tensors& operands, const Ints& shape);
/// The 256 values of an 8-bit type, in the order of their bit patterns.
Tensor every_byte(DType type);
/// The results for `every_byte` of an expression whose only operand is one.
Tensor table_of(const Expr& expr);
Tensor converted(const Tensor& x, DType type);

// reductions.cpp
Tensor compute(const op::Reduce& op, const Call& call);
Tensor reduced(const Tensor& x, Reduction reduction, int axis);
Tensor compute(const op::Scatter& op, const Call& call);
Tensor compute(const op::ScatterElements& op, const Call& call);
/// The result of reducing no numbers, as a scalar.
Tensor neutral_element(Reduction reduction, DType type);

// rows.cpp
Tensors compute(const op::TopK& op, const Call& call);
Tensor compute(const op::Softmax& op, const Call& call);
Tensor compute(const op::Normalize& op, const Call& call);
Tensor compute(const op::RowProgram& op, const Call& call);

// products.cpp
Tensor compute(const op::MatMul& op, const Call& call);
Tensor compute(const op::Attention& op, const Call& call);
Tensor compute(const op::Conv& op, const Call& call);

// byte_products.cpp
Tensor compute(const op::ByteMatMul& op, const Call& call);
Tensor compute(const op::ByteConv& op, const Call& call);

// windows.cpp
Tensor compute(const op::Pool& op, const Call& call);
Tensor compute(const op::Unfold& op, const Call& call);
Tensor compute(const op::Fold& op, const Call& call);

}  // namespace sofie::eval
