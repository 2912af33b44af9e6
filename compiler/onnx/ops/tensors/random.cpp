// The random operators. Each element is a hash of the Session's next key, the node's seed and the element's position,
// so the numbers do not depend on the order in which they are computed.
#include <bit>
#include <numbers>

#include "compiler/onnx/import/registry.hpp"
#include "compiler/onnx/ops/common/axes.hpp"
#include "compiler/onnx/ops/common/checked_inputs.hpp"
#include "compiler/onnx/ops/families.hpp"

namespace sofie::onnx {
namespace {

Value word(sofie::Graph& graph, std::uint64_t bits) {
  return constant(graph, Tensor::from_ints(DType::u64, {}, Ints{static_cast<std::int64_t>(bits)}));
}

Value shifted_right(Value x, int count) { return apply(Fn::shift_right, {x, count}); }

/// Output number `position` of the SplitMix64 generator that starts in `state`.
Value split_mix(Value state, Value position) {
  const auto folded = [](Value x, int count) { return x ^ shifted_right(x, count); };
  const auto times = [](Value x, std::uint64_t factor) { return x * word(x.graph(), factor); };
  const Value x = state + times(position + 1, 0x9e3779b97f4a7c15);
  return folded(times(folded(times(folded(x, 30), 0xbf58476d1ce4e5b9), 27), 0x94d049bb133111eb), 31);
}

/// In [0, 1), as doubles if `type` is double, and otherwise as floats.
Value uniform(const Node& n, const Shape& shape, DType type) {
  const Value seed = word(n.graph(), std::bit_cast<std::uint32_t>(n.float_attr("seed", 0)));
  const Value state = split_mix(seed, random_key(n.graph()));
  const Value bits = split_mix(state, cast(iota(n.graph(), product(shape)), DType::u64));
  return reshape(type == DType::f64 ? cast(shifted_right(bits, 11), type) * 0x1p-53
                                    : cast(shifted_right(bits, 40), DType::f32) * 0x1p-24,
                 shape);
}

Value uniform_between(const Node& n, const Shape& shape, DType type) {
  const double low = n.float_attr("low", 0), high = n.float_attr("high", 1);
  return uniform(n, shape, type) * (high - low) + low;
}

/// By Box and Muller's transform.
Value normal(const Node& n, const Shape& shape, DType type) {
  const Value radius = sqrt(-2 * log(1 - uniform(n, shape, type)));
  const Value angle = uniform(n, shape, type) * (2 * std::numbers::pi);
  return radius * apply(Fn::cos, {angle}) * n.float_attr("scale", 1) + n.float_attr("mean", 0);
}

/// Sets the type of the output from the attribute `dtype`.
DType output_type(Node& n, ElementType fallback) {
  const auto type = static_cast<ElementType>(n.int_attr("dtype", static_cast<std::int64_t>(fallback)));
  n.set_output_type(0, type);
  return storage_type(type);
}

using Distribution = Value (*)(const Node&, const Shape&, DType);

Values draw(Node& n, Distribution distribution, const Shape& shape, ElementType fallback) {
  const DType type = output_type(n, fallback);
  if (!is_float(type)) throw invalid("it gives floats, not {}", name_of(type));
  return {distribution(n, shape, type)};
}

Importer of_given_shape(Distribution distribution) {
  return [distribution](Node& n) {
    const auto extents = n.attr<Ints>("shape");
    const Shape shape(extents.begin(), extents.end());
    require_extents(n.graph(), shape, "an extent");
    return draw(n, distribution, shape, ElementType::float32);
  };
}

Importer like_input(Distribution distribution) {
  return [distribution](Node& n) { return draw(n, distribution, n.input(0).shape(), n.input_type(0)); };
}

Values import_bernoulli(Node& n) {
  const Value probability = float_input(n, 0);
  output_type(n, n.input_type(0));
  return {less(uniform(n, probability.shape(), probability.dtype()), probability)};
}

/// With Gumbel noise added, each class is the largest with just its probability.
Values import_multinomial(Node& n) {
  const Value logits = float_input(n, 0, 2);
  const std::int64_t samples = n.int_attr("sample_size", 1);
  if (samples < 0) throw invalid("the attribute 'sample_size' is {}, but must not be negative", samples);
  output_type(n, ElementType::int32);
  const Value negated_noise = log(-log(uniform(n, {logits.dim(0), samples, logits.dim(1)}, logits.dtype())));
  return {squeeze(top_k(unsqueeze(logits, 1) - negated_noise, 2, 1, true).indices, 2)};
}

bool may_train(const Node& n) {
  if (!n.has_input(2)) return false;
  const std::optional<Tensor> training = n.known(scalar_input(n, 2));
  return !training || training->int_at(0) != 0;
}

Values import_dropout(Node& n) {
  const Value x = n.input(0);
  for (const char* name : {"is_test", "ratio", "seed"}) n.ignore_attr(name);
  if (!may_train(n)) return {x, full(n.graph(), {n.opset() < 10 ? x.dtype() : DType::boolean, x.shape()}, 1)};

  const Value asked = n.has_input(1) ? cast(scalar_input(n, 1), x.dtype()) : scalar(n.graph(), x.dtype(), 0.5);
  const Value ratio = where(scalar_input(n, 2), asked, 0);
  const Value kept = less_equal(ratio, uniform(n, x.shape(), x.dtype()));
  return {where(kept, x / (1 - ratio), 0), kept};
}

}  // namespace

void add_random(Registry& registry) {
  const auto add = [&](const std::string& name, const Importer& import) {
    registry.add(
        name, import, Halves::widened,
        "Random numbers come from the Session's generator, varied by 'seed', and differ from other runtimes'.");
  };
  add("Bernoulli", import_bernoulli);
  add("Dropout", import_dropout);
  add("Multinomial", import_multinomial);
  add("RandomNormal", of_given_shape(normal));
  add("RandomNormalLike", like_input(normal));
  add("RandomUniform", of_given_shape(uniform_between));
  add("RandomUniformLike", like_input(uniform_between));
}

}  // namespace sofie::onnx
