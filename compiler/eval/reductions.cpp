// Reductions and scatters: the operators that combine elements in pairs.
#include <algorithm>
#include <limits>

#include "compiler/eval/array_functions.hpp"
#include "compiler/eval/operators.hpp"
#include "compiler/ir/visit_dtype.hpp"

namespace sofie::eval {
namespace {

/// A copy of the data of a scatter, into which its updates are combined.
class ScatterTarget {
 public:
  ScatterTarget(Reduction reduction, const Call& call) : result_(call.new_result()), updates_(call.inputs[2]) {
    copy_elements(call.inputs[0], 0, result_, 0, result_.size());
    const DType type = result_.dtype();
    if (reduction != Reduction::replace) combine_ = array_function(function_of(reduction, type), type);
  }

  void take(Index source, Index target, Index count) {
    if (combine_ == nullptr) return copy_elements(updates_, source, result_, target, count);
    update(combine_, address(result_, target), address(updates_, source), count);
  }

  const Tensor& result() const { return result_; }

 private:
  Tensor result_, updates_;
  ArrayFunction combine_ = nullptr;
};

}  // namespace

Tensor neutral_element(Reduction reduction, DType type) {
  if (reduction == Reduction::sum || reduction == Reduction::product)
    return Tensor::scalar(type, reduction == Reduction::sum ? 0 : 1);
  const bool is_highest = reduction == Reduction::minimum;
  if (type == DType::boolean) return Tensor::scalar(type, is_highest ? 1 : 0);
  if (is_float(type)) return Tensor::scalar(type, (is_highest ? 1 : -1) * std::numeric_limits<double>::infinity());
  Tensor extreme(type, {});
  visit_dtype(type, [&]<class T>(T) {
    extreme.as<T>()[0] = is_highest ? std::numeric_limits<T>::max() : std::numeric_limits<T>::lowest();
  });
  return extreme;
}

Tensor compute(const op::Reduce& op, const Call& call) {
  return reduced(converted(call.inputs[0], call.node.types[0].dtype), op.reduction, op.axis);
}

Tensor reduced(const Tensor& x, Reduction reduction, int axis) {
  const auto [outer, extent, inner] = Around(x.shape(), axis);
  Ints shape = x.shape();
  shape.erase(shape.begin() + axis);
  if (extent == 0) return filled(neutral_element(reduction, x.dtype()), shape);

  const ArrayFunction combine = array_function(function_of(reduction, x.dtype()), x.dtype());
  Tensor result(x.dtype(), shape);
  const Tensor rows(x.dtype(), {extent, inner});
  for (Index i = 0; i < outer; ++i) {
    copy_elements(x, i * rows.size(), rows, 0, rows.size());
    // Halving keeps the rounding error of a long sum small.
    for (Index left = extent; left > 1; left -= left / 2)
      update(combine, address(rows, 0), address(rows, (left - left / 2) * inner), left / 2 * inner);
    copy_elements(rows, 0, result, i * inner, inner);
  }
  return result;
}

Tensor compute(const op::Scatter& op, const Call& call) {
  ScatterTarget target(op.reduction, call);
  const Around data(call.inputs[0].shape(), 0);
  const auto indices = call.inputs[1].as<const Index>();
  for (Index i = 0; i < std::ssize(indices); ++i)
    target.take(i * data.inner, trusted_index(indices[i], data.extent) * data.inner, data.inner);
  return target.result();
}

Tensor compute(const op::ScatterElements& op, const Call& call) {
  ScatterTarget target(op.reduction, call);
  const Index extent = call.inputs[0].shape().back(), count = call.inputs[1].shape().back();
  const auto indices = call.inputs[1].as<const Index>();
  for (Index i = 0; i < std::ssize(indices); ++i)
    target.take(i, i / count * extent + trusted_index(indices[i], extent), 1);
  return target.result();
}

}  // namespace sofie::eval
