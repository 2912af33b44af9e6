// The vocabulary in which operators and rewrites are written. Each function appends nodes at its graph's cursor.
//
// Shapes that cannot fit throw at once; what cannot be decided yet is checked at run time. Axes may be negative.
// Nothing is computed here: see compiler/eval/known.hpp for the values of results.
#pragma once

#include <concepts>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "compiler/ir/function.hpp"
#include "compiler/ir/reduction.hpp"
#include "compiler/ir/tensor.hpp"
#include "compiler/ir/value.hpp"
#include "compiler/ir/window.hpp"

namespace sofie {

struct PortableKernel;

// Sources and checks (build/sources.cpp).

Value constant(Graph& graph, Tensor value);
Value scalar(Graph& graph, DType type, double value);
Value full(Graph& graph, const Type& type, double value);
inline Value full_like(Value x, double value) { return full(x.graph(), x.type(), value); }
/// An int64 vector.
Value from_dims(Graph& graph, const Dims& values);
/// A scalar.
Value from_dim(Graph& graph, const Dim& value, DType type = DType::i64);
/// The int64 vector 0, 1, ..., count - 1.
Value iota(Graph& graph, const Dim& count);
/// Of `shape`: each element is its own position along `axis`.
Value iota(Graph& graph, const Shape& shape, int axis);
/// A uint64 scalar, different each time that it is computed.
Value random_key(Graph& graph);

/// Each "{}" in the message stands for one of the facts.
void require(Graph& graph, const Dim& condition, const std::string& message, const Dims& facts = {});
/// New symbols for the elements of an integer tensor of constant size. The caller vouches for `bounds`.
Dims read_dims(Value x, Bounds bounds = {});
/// See portable_kernel.hpp.
Values call(Graph& graph, const PortableKernel& kernel, const Dim& items, Values inputs, std::vector<Type> results,
            Dims arguments = {});

// Views (build/views.cpp).

Value reshape(Value x, Shape shape);
/// `x`, whose extent along `axis` must be `extent`. `what` names it in the error.
Value with_dim(Value x, int axis, const Dim& extent, const std::string& what);
Value with_shape(Value x, const Shape& shape, const std::string& what);
/// The axes [first, last) as one. If there are none, that is a new axis of extent 1.
Value merge_axes(Value x, int first, int last);
Value split_axis(Value x, int axis, const Shape& parts);
inline Value flatten(Value x) { return merge_axes(x, 0, x.rank()); }
/// `axis` counts in the result.
Value unsqueeze(Value x, int axis);
Value squeeze(Value x, int axis);
/// Axis i of the result is axis `order[i]` of x.
Value transpose(Value x, std::vector<int> order);
Value move_axis(Value x, int from, int to);
Value swap_axes(Value x, int a, int b);
/// The caller vouches that `count` is not negative, and that all these elements exist.
Value slice(Value x, int axis, const Dim& start, const Dim& count, const Dim& step = 1);
/// One element of a slice, without the axis.
inline Value pick(Value x, int axis, const Dim& index) { return squeeze(slice(x, axis, index, 1), axis); }
Value flip(Value x, int axis);
/// By NumPy's rules.
Shape broadcast_shapes(Graph& graph, const Shape& a, const Shape& b);
Value broadcast_to(Value x, const Shape& shape);

// Elementwise functions (build/elementwise.cpp). Operands broadcast, and must have one type.

/// A Value, or a number that takes the type of the other operands.
struct Operand {
  Operand(Value x) : value(x) {}
  template <class T>
  requires std::integral<T> || std::floating_point<T> Operand(T x) : number(static_cast<double>(x)) {}

  Value value;
  double number = 0;
};

Value apply(Fn fn, const std::vector<Operand>& operands);
Value cast(Value x, DType type);
Value bit_cast(Value x, DType type);
/// A cast of an operator's result to the type that the model gives it. If that is from float to 16 bits, later
/// operators may read x instead.
Value narrowed(Value x, DType type);
/// x as its type holds it, without the digits that `narrowed` lets it keep.
Value rounded_to_own_type(Value x);

inline Value operator+(Operand a, Operand b) { return apply(Fn::add, {a, b}); }
inline Value operator-(Operand a, Operand b) { return apply(Fn::subtract, {a, b}); }
inline Value operator*(Operand a, Operand b) { return apply(Fn::multiply, {a, b}); }
inline Value operator/(Operand a, Operand b) { return apply(Fn::divide, {a, b}); }
inline Value operator-(Value x) { return apply(Fn::negate, {x}); }
inline Value operator&(Operand a, Operand b) { return apply(Fn::both, {a, b}); }
inline Value operator|(Operand a, Operand b) { return apply(Fn::either, {a, b}); }
inline Value operator^(Operand a, Operand b) { return apply(Fn::differ, {a, b}); }
inline Value operator~(Value x) { return apply(Fn::invert, {x}); }
inline Value equal(Value a, Operand b) { return apply(Fn::equal, {a, b}); }
inline Value less(Value a, Operand b) { return apply(Fn::less, {a, b}); }
inline Value less_equal(Value a, Operand b) { return apply(Fn::less_equal, {a, b}); }
inline Value greater(Value a, Operand b) { return apply(Fn::less, {b, a}); }
inline Value greater_equal(Value a, Operand b) { return apply(Fn::less_equal, {b, a}); }
/// At least one of `yes` and `no` must be a Value.
inline Value where(Value condition, Operand yes, Operand no) { return apply(Fn::select, {condition, yes, no}); }
inline Value minimum(Value a, Operand b) { return apply(Fn::minimum, {a, b}); }
inline Value maximum(Value a, Operand b) { return apply(Fn::maximum, {a, b}); }
inline Value at_least(Value x, Operand low) { return apply(Fn::at_least, {x, low}); }
inline Value at_most(Value x, Operand high) { return apply(Fn::at_most, {x, high}); }
inline Value clamp(Value x, Operand low, Operand high) { return at_most(at_least(x, low), high); }
inline Value relu(Value x) { return at_least(x, 0); }
inline Value abs(Value x) { return apply(Fn::abs, {x}); }
inline Value floor(Value x) { return apply(Fn::floor, {x}); }
inline Value round_even(Value x) { return apply(Fn::round_even, {x}); }
inline Value sqrt(Value x) { return apply(Fn::sqrt, {x}); }
inline Value exp(Value x) { return apply(Fn::exp, {x}); }
inline Value log(Value x) { return apply(Fn::log, {x}); }
inline Value tanh(Value x) { return apply(Fn::tanh, {x}); }
inline Value sigmoid(Value x) { return apply(Fn::sigmoid, {x}); }

// Moving data (build/indexing.cpp). Indices are int32 or int64, count from the end if negative, and are checked.

Value concat(const Values& parts, int axis);
/// With a scalar `filler`. The amounts must not be negative.
Value pad(Value x, int axis, const Dim& before, const Dim& after, Operand filler);
/// As int64 in [0, extent).
Value check_index(Value indices, const Dim& extent);
Value gather(Value data, Value indices, int axis);
/// Along the other axes, the indices may be shorter than the data.
Value gather_elements(Value data, Value indices, int axis);
/// Along axis 0. The updates have the shape of `gather(data, indices, 0)`.
Value scatter(Value data, Value indices, Value updates, Reduction reduction);
Value scatter_elements(Value data, Value indices, Value updates, int axis, Reduction reduction);

// Reductions and products (build/reductions.cpp).

enum class Keep { nothing, axes };

Value reduce(Value x, Reduction reduction, std::vector<int> axes, Keep keep = Keep::nothing);
inline Value sum(Value x, std::vector<int> axes, Keep keep = Keep::nothing) {
  return reduce(x, Reduction::sum, std::move(axes), keep);
}
Value mean(Value x, const std::vector<int>& axes, Keep keep = Keep::nothing);

struct Ranked {
  Value values, indices;
};

/// Best first. NaN is the largest value; of equal values, the first is best.
Ranked top_k(Value x, int axis, const Dim& k, bool largest);
/// By NumPy's rules.
Value matmul(Value a, Value b);
Value softmax(Value x, int axis);
Value log_softmax(Value x, int axis);
/// To mean 0 and variance 1, over the axes from `first_axis` on.
Value normalize(Value x, int first_axis, double epsilon);

// Windows (build/windows.cpp). Images are [batch, extents..., channels]; ops.hpp has the other shapes.

inline Value to_channels_last(Value x) { return move_axis(x, 1, -1); }
inline Value to_channels_first(Value x) { return move_axis(x, -1, 1); }
Value conv(Value image, Value weights, const Window& window, std::int64_t groups);
Value pool(Value image, const Window& window, Reduction reduction);
Value unfold(Value image, const Window& window);
/// Gives an image of these extents.
Value fold(Value patches, const Window& window, const Shape& extents);

// Control flow (build/control.cpp).

/// The two sides must agree in types and ranks.
Values branch(Value condition, const std::function<Values()>& then, const std::function<Values()>& otherwise);

struct Iteration {
  Values carried;    ///< For the next iteration. Their extents may change, but not their types or ranks.
  Values stacked{};  ///< Each becomes one slice, along a new first axis, of a result.
};

/// May be called several times, until the shapes of the carried values are settled.
using LoopBody = std::function<Iteration(const Dim& iteration, const Values& carried)>;

/// Gives the last carried values, then the stacked ones. `trips` must not be negative.
Values loop(Graph& graph, const Dim& trips, const Values& initial, const LoopBody& body);
/// As `loop`, but stops as soon as the first carried value, a bool scalar, is false.
Values loop_while(Graph& graph, const Dim& most_trips, const Values& initial, const LoopBody& body);

}  // namespace sofie
