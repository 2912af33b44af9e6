// Gives a product of dequantised bytes the form of ONNX's integer operators, with ONNX Runtime's arithmetic:
//
//     float(integer sums + integer bias) * (x_scale * weight_scale / y_scale)
//
// It runs on the graph as imported, in which no dequantised weight has been folded yet.
#include <cmath>

#include "compiler/passes/patterns.hpp"
#include "compiler/passes/phases.hpp"
#include "compiler/passes/quantised.hpp"
#include "compiler/passes/rules.hpp"

namespace sofie::rules {

namespace {

/// sums * scale + bias, where the bias may be missing.
struct IntegerLayer {
  Value sums, scale, bias{};
  double most = 0;  ///< No sum is larger in magnitude.

  Value result() const { return with_bias(cast(sums, DType::f32) * scale, bias); }
  Value divided_by(Value divisor) const {
    return with_bias(cast(sums, DType::f32) * (scale / divisor), bias ? bias / divisor : bias);
  }

 private:
  static Value with_bias(Value x, Value bias) { return bias ? x + bias : x; }
};

constexpr double largest_sum = 0x1p31 - 1;

/// Whether it is unknown, or so near to 1 that no product or quotient of a few such numbers overflows or vanishes.
bool is_ordinary_scale(Value scale, Context& context) {
  const std::optional<Tensor> known = context.known.tensor(scale);
  return !known || std::ranges::all_of(known->doubles(), [](double x) { return x > 1e-12 && x < 1e12; });
}

std::optional<IntegerLayer> as_integer_product(Value y, Context& context) {
  if (!is_product(y) || y.dtype() != DType::f32 || !is_live(y)) return std::nullopt;
  const Node& node = y.node();
  const std::optional<Quantised> x = as_quantised(node.inputs[0]);
  const std::optional<Quantised> w = x ? as_quantised(node.inputs[1]) : std::nullopt;
  if (!w || !x->scale || !w->scale || !per_tensor(x->zero_point) || !per_column(w->zero_point, y)) return std::nullopt;
  const std::optional<Value> x_scale = per_tensor(x->scale), w_scale = per_column(w->scale, y);
  if (!x_scale || !w_scale || !is_ordinary_scale(*x_scale, context) || !is_ordinary_scale(*w_scale, context))
    return std::nullopt;
  const Shape& shape = w->bytes.shape();
  const Dim depth = node.is<op::Conv>() ? product({shape.begin(), shape.end() - 1}) : w->bytes.dim(-2);
  const double most = 255.0 * 255 * static_cast<double>(depth.bounds().high);
  if (most > largest_sum) return std::nullopt;

  const auto centred = [](const Quantised& q) {
    return q.zero_point ? cast(q.bytes, DType::i32) - q.zero_point : cast(q.bytes, DType::i32);
  };
  const Value sums = y.graph().add(node.op, {centred(*x), centred(*w)}, Type{DType::i32, y.shape()});
  return IntegerLayer{sums, *x_scale * *w_scale, {}, most};
}

/// The integers of a bias, if they are known to count in the units of the layer's sums and to leave room for those.
std::optional<Value> as_whole_bias(Value bias, const IntegerLayer& layer, Context& context) {
  const std::optional<Quantised> q = as_quantised(bias, true);
  if (!q || !q->scale || q->bytes.dtype() != DType::i32) return std::nullopt;
  const Value whole = q->zero_point ? q->bytes - q->zero_point : q->bytes;
  const std::optional<Value> own_scale = per_column(q->scale, layer.sums);
  const auto counts = context.known.tensor(whole);
  const auto ratios = own_scale ? context.known.tensor(*own_scale / layer.scale) : std::nullopt;
  const bool fits =
      counts && ratios &&
      std::ranges::all_of(counts->doubles(), [&](double x) { return std::abs(x) + layer.most <= largest_sum; }) &&
      std::ranges::all_of(ratios->doubles(), [](double x) { return std::abs(x - 1) < 3e-7; });
  return fits ? std::optional(whole) : std::nullopt;
}

/// Goes through the broadcasts of a row, which keep what it is made of in sight.
std::optional<Value> as_row(Value x) {
  while (made_by<op::Broadcast>(x)) x = source(x);
  return x.rank() > 0 && x.size() == x.dim(-1) && !is_live(x) ? std::optional(flatten(x)) : std::nullopt;
}

std::optional<IntegerLayer> as_integer_layer(Value y, Context& context) {
  const auto sum = match(y, Fn::add, [&](Value x) { return is_product(x) && context.is_private(x); });
  if (!sum) return as_integer_product(y, context);
  const std::optional<Value> bias = sum->second.value ? as_row(sum->second.value) : std::nullopt;
  std::optional<IntegerLayer> layer = bias ? as_integer_product(sum->first, context) : std::nullopt;
  if (!layer) return std::nullopt;
  if (const std::optional<Value> whole = as_whole_bias(*bias, *layer, context)) {
    layer->sums = layer->sums + *whole;
  } else {
    layer->bias = *bias;
  }
  return layer;
}

std::optional<Value> as_scalar(Graph& graph, const Operand& operand) {
  if (!operand.value) return scalar(graph, DType::f32, operand.number);
  return per_tensor(operand.value);
}

/// y / divisor, if y is a layer behind views and clamps.
std::optional<Value> divided_layer(Value y, Value divisor, Context& context) {
  if (!context.is_private(y)) return std::nullopt;
  if (made_by<op::Transpose>(y) || made_by<op::Reshape>(y)) {
    const std::optional<Value> inner = divided_layer(source(y), divisor, context);
    return inner ? std::optional(with_inputs(y.node(), {*inner}, y.shape())) : std::nullopt;
  }
  for (const Fn fn : {Fn::at_least, Fn::at_most})
    if (const auto clamp = match(y, fn)) {
      const std::optional<Value> limit = as_scalar(y.graph(), (*clamp)[1]);
      // The divisor is known to be positive only if it is known.
      if (!limit || !(*clamp)[0].value || !context.known.tensor(*limit / divisor)) return std::nullopt;
      const std::optional<Value> inner = divided_layer((*clamp)[0].value, divisor, context);
      return inner ? std::optional(apply(fn, {*inner, *limit / divisor})) : std::nullopt;
    }
  const std::optional<IntegerLayer> layer = as_integer_layer(y, context);
  return layer ? std::optional(layer->divided_by(divisor)) : std::nullopt;
}

/// A fold would add up floats. The phases are convolutions, which the later rules give to the integer kernels.
std::optional<Value> quantised_phases(Value folded, Value bias, Context& context) {
  return by_phases(folded, context, [&](Value phase) {
    return as_integer_product(phase, context) ? std::optional(bias ? phase + bias : phase) : std::nullopt;
  });
}

Rewrite convolve_biased_phases(Node& node, Context& context) {
  const auto is_folded = [&](Value x) { return made_by<op::Fold>(x) && context.is_private(x); };
  const auto sum = node.is<op::Map>() ? match(node.result(), Fn::add, is_folded) : std::nullopt;
  const std::optional<Value> bias = sum && sum->second.value ? as_row(sum->second.value) : std::nullopt;
  const std::optional<Value> phases = bias ? quantised_phases(sum->first, *bias, context) : std::nullopt;
  return phases ? *phases : no_match();
}

Rewrite convolve_phases(Node& node, Context& context) {
  const std::optional<Value> phases = node.is<op::Fold>() ? quantised_phases(node.result(), {}, context) : std::nullopt;
  return phases ? *phases : no_match();
}

Rewrite requantise_sums(Node& node, Context& context) {
  const bool gives_floats = node.types.size() == 1 && node.types[0].dtype == DType::f32;
  const auto rounded = gives_floats ? match(node.result(), Fn::round_even) : std::nullopt;
  const Value steps = rounded ? (*rounded)[0].value : Value();
  const auto quotient = steps && context.is_private(steps) ? match(steps, Fn::divide) : std::nullopt;
  const std::optional<Value> scale =
      quotient && (*quotient)[0].value ? as_scalar(*node.graph, (*quotient)[1]) : std::nullopt;
  if (!scale || is_live(*scale) || !is_ordinary_scale(*scale, context)) return no_match();
  const std::optional<Value> divided = divided_layer((*quotient)[0].value, *scale, context);
  return divided ? round_even(*divided) : no_match();
}

Rewrite add_bias_to_sums(Node& node, Context& context) {
  const auto layer = node.is<op::Map>() ? as_integer_layer(node.result(), context) : std::nullopt;
  return layer ? layer->result() : no_match();
}

Rewrite multiply_integers(Node& node, Context& context) {
  const auto layer = as_integer_product(node.result(), context);
  return layer ? layer->result() : no_match();
}

}  // namespace

Rules quantised_layers() {
  return {{"convolve each phase, and add its bias", convolve_biased_phases},
          {"convolve each phase", convolve_phases},
          {"requantise integer sums", requantise_sums},
          {"add a bias to integer sums", add_bias_to_sums},
          {"multiply integers", multiply_integers}};
}

}  // namespace sofie::rules
