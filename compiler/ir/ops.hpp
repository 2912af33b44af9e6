// The operators of the IR. A node's result types say what an operator's fields leave open, such as a new shape.
//
// None broadcasts or converts by itself, and none but Map's casts computes with 16-bit floats. build.hpp makes them.
#pragma once

#include <algorithm>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "compiler/ir/expr.hpp"
#include "compiler/ir/portable_kernel.hpp"
#include "compiler/ir/reduction.hpp"
#include "compiler/ir/window.hpp"

namespace sofie::op {

/// What a product does to each sum before storing it, in this order. The tensors follow the product's two inputs.
struct Finish {
  bool has_bias = false;    ///< Adds a vector along the last axis, or one for each matrix of a batch.
  bool has_addend = false;  ///< Adds a tensor of the result's shape.
  float low = -std::numeric_limits<float>::infinity(), high = std::numeric_limits<float>::infinity();

  bool is_exact = false;  ///< The numbers are whole and the sums free of rounding error, and must stay so.

  bool clamps() const { return low != Finish{}.low || high != Finish{}.high; }
  bool operator==(const Finish&) const = default;
};

/// What a product of bytes does to each int32 sum. It adds a whole bias, which is all for a result of int32. It
/// converts to float, multiplies by a scale and does the Finish, which is all for a result of floats. For a result of
/// bytes, it rounds to even and adds the zero point; the clamp then keeps it within its type, and there is no addend.
struct Requantisation : Finish {
  int zero_point = 0;
  bool operator==(const Requantisation&) const = default;
};

// Sources.

/// An input of the model, or of a loop's body.
struct Argument {
  static constexpr std::string_view name = "argument";
  bool operator==(const Argument&) const = default;
};

struct Constant {
  static constexpr std::string_view name = "constant";
  Tensor value;
  bool operator==(const Constant&) const = default;
};

/// A weight that a file may replace, so no pass reads its value.
struct Parameter {
  static constexpr std::string_view name = "parameter";
  std::string key;
  Tensor value;
  std::optional<TableCheck> table{};
  bool has_nibbles = false;  ///< The model gives its integers at most 4 bits.
  bool operator==(const Parameter&) const = default;
};

/// A small integer or bool tensor, with these elements.
struct DimValues {
  static constexpr std::string_view name = "dim_values";
  Dims values;
  bool operator==(const DimValues&) const = default;
};

/// The int64 vector 0, 1, 2, ...
struct Iota {
  static constexpr std::string_view name = "iota";
  bool operator==(const Iota&) const = default;
};

/// A uint64 scalar: the next number of the Session's random sequence, each time that it runs.
struct RandomKey {
  static constexpr std::string_view name = "random_key";
  bool operator==(const RandomKey&) const = default;
};

// Views, which move no data.

struct Reshape {
  static constexpr std::string_view name = "reshape";
  bool operator==(const Reshape&) const = default;
};

/// Axis i of the result is axis `order[i]` of the input.
struct Transpose {
  static constexpr std::string_view name = "transpose";
  std::vector<int> order;
  bool operator==(const Transpose&) const = default;
};

/// Along `axis`, element i of the result is element `start + i * step` of the input.
struct Slice {
  static constexpr std::string_view name = "slice";
  int axis;
  Dim start, step;
  bool operator==(const Slice&) const = default;
};

/// Keeps the rank. Each extent of the input is the result's or 1, and which may be known only at run time.
struct Broadcast {
  static constexpr std::string_view name = "broadcast";
  bool operator==(const Broadcast&) const = default;
};

// Moving data.

struct Concat {
  static constexpr std::string_view name = "concat";
  int axis;
  bool operator==(const Concat&) const = default;
};

/// Turns int32 or int64 indices in [-extent, extent) into int64 indices in [0, extent), and fails on any other.
/// The gathers and scatters trust their indices.
struct CheckIndex {
  static constexpr std::string_view name = "check_index";
  Dim extent;
  bool operator==(const CheckIndex&) const = default;
};

/// (data, indices): the axes of the indices take the place of `axis`.
struct Gather {
  static constexpr std::string_view name = "gather";
  int axis;
  bool operator==(const Gather&) const = default;
};

/// (data [..., n], indices [..., k]) -> [..., k]
struct GatherElements {
  static constexpr std::string_view name = "gather_elements";
  bool operator==(const GatherElements&) const = default;
};

/// (data [n, ...], indices [k], updates [k, ...]): the data, with each update combined into its row, in order.
struct Scatter {
  static constexpr std::string_view name = "scatter";
  Reduction reduction;
  bool operator==(const Scatter&) const = default;
};

/// (data [..., n], indices [..., k], updates [..., k]), in order.
struct ScatterElements {
  static constexpr std::string_view name = "scatter_elements";
  Reduction reduction;
  bool operator==(const ScatterElements&) const = default;
};

// Arithmetic.

/// Its inputs, of which it may have none, all have the result's shape.
struct Map {
  static constexpr std::string_view name = "map";
  Expr expr;
  bool operator==(const Map&) const = default;
};

/// Removes `axis`. After the last pass for a CPU, a sum of 8-bit integers may be int32 or int64.
struct Reduce {
  static constexpr std::string_view name = "reduce";
  Reduction reduction;
  int axis;
  bool operator==(const Reduce&) const = default;
};

/// [..., n] -> values and int64 indices [..., k], best first. NaN is the largest value; of equals, the first is best.
struct TopK {
  static constexpr std::string_view name = "top_k";
  bool largest;
  bool operator==(const TopK&) const = default;
};

/// (a [..., m, k], b [..., k, n]) -> [..., m, n], or (a [..., k], b [k, n]) -> [..., n]
struct MatMul {
  static constexpr std::string_view name = "matmul";
  Finish finish{};
  bool operator==(const MatMul&) const = default;
};

/// A MatMul of int8 or uint8 less their zero points. byte_product.hpp lists its inputs.
struct ByteMatMul {
  static constexpr std::string_view name = "byte_matmul";
  Requantisation finish{};
  bool operator==(const ByteMatMul&) const = default;
};

/// Along the last axis.
struct Softmax {
  static constexpr std::string_view name = "softmax";
  bool logarithm;
  bool operator==(const Softmax&) const = default;
};

/// (x - mean) / sqrt(variance + epsilon) along the last axis. It ends as a row program.
struct Normalize {
  static constexpr std::string_view name = "normalize";
  double epsilon;
  bool operator==(const Normalize&) const = default;
};

/// Maps and reductions along the last axis. The result, and each input, is either rows of the first input's
/// shape or one number for each of those.
struct RowProgram {
  static constexpr std::string_view name = "row_program";

  struct Pass {
    /// What it makes: rows, one number per row from other such numbers, or the reduction of each row that it computes.
    enum Kind { elements, numbers, fold } kind;
    Expr expr;
    std::vector<int> operands;  ///< Counted through the inputs, and on through the earlier passes.
    Reduction reduction = Reduction::sum;
    bool operator==(const Pass&) const = default;
  };

  std::vector<Pass> passes;   ///< The last gives the result.
  bool is_sensitive = false;  ///< The rounding of its inputs must not change: see compiler/passes/rounding.hpp.

  /// What all its passes compute with: floats or doubles. At least one is a fold.
  DType lanes() const { return std::ranges::find(passes, Pass::fold, &Pass::kind)->expr.root().type; }
  bool operator==(const RowProgram&) const = default;
};

/// (q [..., m, d], k [..., d, n], v [..., n, e], others [..., m, n]...) ->
/// weights(softmax(scores(q k, others...)), others...) v, of floats or doubles.
struct Attention {
  static constexpr std::string_view name = "attention";
  Expr scores;
  Expr weights;        ///< If it has any terms, `divides_first` must hold.
  bool drops_nans;     ///< Where the softmax would give NaN, it gives 0.
  bool drops_blind;    ///< The softmax of nothing but minus infinity is 0.
  bool divides_first;  ///< The weights are divided by their total, as in a softmax, rather than the result.
  bool operator==(const Attention&) const = default;
};

// Windows. Images are [batch, extents..., channels].

/// (image, weights [taps..., channels / groups, outputs]) -> [batch, positions..., outputs]
struct Conv {
  static constexpr std::string_view name = "conv";
  Window window;
  std::int64_t groups;
  Finish finish{};
  bool operator==(const Conv&) const = default;
};

/// As ByteMatMul is to MatMul. The padding is the image's zero point.
struct ByteConv {
  static constexpr std::string_view name = "byte_conv";
  Window window;
  std::int64_t groups;
  Requantisation finish{};
  bool operator==(const ByteConv&) const = default;
};

/// image -> [batch, positions..., channels]: the sum or maximum of the taps that are inside the image.
struct Pool {
  static constexpr std::string_view name = "pool";
  Window window;
  Reduction reduction;
  bool operator==(const Pool&) const = default;
};

/// image -> [batch, positions..., taps, channels], with zeros for padding. Also known as im2col.
struct Unfold {
  static constexpr std::string_view name = "unfold";
  Window window;
  bool operator==(const Unfold&) const = default;
};

/// The reverse of Unfold: each pixel is the sum of the taps that lie on it. With more inputs, the patches are the
/// product of an image [batch, positions..., depth] and weights [depth, taps * channels].
struct Fold {
  static constexpr std::string_view name = "fold";
  Window window;
  Finish finish{};  ///< Only after a product, and without an addend.
  bool operator==(const Fold&) const = default;
};

struct Kernel {
  static constexpr std::string_view name = "kernel";
  PortableKernel function;
  Dim items;
  Dims arguments;
  bool operator==(const Kernel&) const = default;
};

// Control. These run in their block's order, even if no result is used.

/// Gives the symbols that its node defines the values of the elements of an int64 tensor.
struct ReadDims {
  static constexpr std::string_view name = "read_dims";
  bool operator==(const ReadDims&) const = default;
};

/// Fails if the condition is 0. Each "{}" in the message stands for one of the facts.
struct Require {
  static constexpr std::string_view name = "require";
  Dim condition;
  std::string message;
  Dims facts;
  bool operator==(const Require&) const = default;
};

/// (bool scalar) -> the results of the first block if it is true, otherwise of the second. An extent of a result that
/// is a symbol defined by the node takes its value from the block that ran.
struct If {
  static constexpr std::string_view name = "if";
  bool operator==(const If&) const = default;
};

/// (carried...) -> (carried..., stacked...). Runs its block `trips` times, with `iteration` counting from 0.
///
/// The block takes the carried values and returns their successors, then one slice of each stacked result. An extent
/// of a carried value that changes is a symbol defined by the node, in both the argument's type and the result's.
/// A conditional loop stops early when its first carried value, a bool scalar, is false, and has no stacked results.
struct Loop {
  static constexpr std::string_view name = "loop";
  Dim trips, iteration;
  bool conditional;
  bool operator==(const Loop&) const = default;
};

}  // namespace sofie::op

namespace sofie {

using Op =
    std::variant<op::Argument, op::Constant, op::Parameter, op::DimValues, op::Iota, op::RandomKey, op::Reshape,
                 op::Transpose, op::Slice, op::Broadcast, op::Concat, op::CheckIndex, op::Gather, op::GatherElements,
                 op::Scatter, op::ScatterElements, op::Map, op::Reduce, op::TopK, op::MatMul, op::ByteMatMul,
                 op::Softmax, op::Normalize, op::RowProgram, op::Attention, op::Conv, op::ByteConv, op::Pool,
                 op::Unfold, op::Fold, op::Kernel, op::ReadDims, op::Require, op::If, op::Loop>;

std::string_view name_of(const Op& op);
// These are null if it has none.
const op::Finish* finish_of(const Op& op);
const Window* window_of(const Op& op);

/// Visits the Dims among its fields, but for the symbols that it defines.
template <class AnyOp, class Visit>
void for_each_dim(AnyOp& op, const Visit& visit) {
  const auto visit_all = [&](auto& dims) { std::ranges::for_each(dims, visit); };
  if (auto* o = std::get_if<op::DimValues>(&op)) visit_all(o->values);
  if (auto* o = std::get_if<op::Slice>(&op)) visit(o->start), visit(o->step);
  if (auto* o = std::get_if<op::CheckIndex>(&op)) visit(o->extent);
  if (auto* o = std::get_if<op::Kernel>(&op)) visit_all(o->arguments), visit(o->items);
  if (auto* o = std::get_if<op::Require>(&op)) visit_all(o->facts), visit(o->condition);
  if (auto* o = std::get_if<op::Loop>(&op)) visit(o->trips);
  std::visit(
      [&](auto& o) {
        if constexpr (requires { o.window; })
          for (auto& axis : o.window) visit(axis.pad_before), visit(axis.positions);
      },
      op);
}

Dims dims_of(const Op& op);

}  // namespace sofie
