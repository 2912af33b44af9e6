// lwtnn's activations, and the layers that take one vector at a time.
#include "compiler/readers/file/checks.hpp"
#include "compiler/readers/file/text.hpp"
#include "compiler/readers/lwtnn/layers.hpp"

namespace sofie::readers::lwtnn {
namespace {

Units affine(const Json& part, const Units& x) {
  const std::int64_t width = rows_of(part["weights"], x.width);
  return {dense(x.values, x.width, width, part["weights"].numbers(), part["bias"].numbers(width)), width};
}

/// The matrix and the bias may each be empty.
Units dense_layer(const Json& layer, const Units& x) {
  const Numbers matrix = layer["weights"].numbers();
  const std::int64_t width = matrix.empty() ? x.width : rows_of(layer["weights"], x.width);
  Signal y = matrix.empty() ? x.values : dense(x.values, x.width, width, matrix, {});
  if (!layer["bias"].numbers().empty()) y = y + y.network->weights("bias", layer["bias"].numbers(width));
  return {Activation(layer["activation"])(y), width};
}

Units normalization(const Json& layer, const Units& x) {
  Network& network = *x.values.network;
  const Signal shifted = x.values + network.weights("offset", layer["bias"].numbers(x.width));
  return {shifted * network.weights("scale", layer["weights"].numbers(x.width)), x.width};
}

Units maxout(const Json& layer, const Units& x) {
  std::optional<Units> best;
  for (const Json& piece : layer["sublayers"].items()) {
    const Units y = affine(piece, x);
    if (best) in_range(y.width, best->width, best->width, "the width of " + piece.place());
    best = best ? Units{node("Max", best->values, y.values), y.width} : y;
  }
  if (!best) throw layer.at_fault(invalid("it has no sublayers"));
  return *best;
}

/// Despite its name, the gate "carry" admits the transformed values.
Units highway(const Json& layer, const Units& x) {
  const auto component = [&](const std::string& name) {
    const Units y = affine(layer["components"][name], x);
    in_range(y.width, x.width, x.width, "the width of " + layer["components"][name].place());
    return y.values;
  };
  const Signal gate = node("Sigmoid", component("carry"));
  const Signal admitted = gate * Activation(layer["activation"])(component("t"));
  return {admitted + (1 - gate) * x.values, x.width};
}

}  // namespace

Activation::Activation(const Json& entry) : name((entry.is_text() ? entry : entry["function"]).text()) {
  constexpr std::string_view old_code = "_legacy";  // For the same function.
  if (name.ends_with(old_code)) name.resize(name.size() - old_code.size());
  if (!is_one_of(name, "linear sigmoid rectified softmax tanh hard_sigmoid elu leakyrelu swish abs"))
    throw entry.at_fault(unsupported("the activation '{}' is not supported", name));
  if (!entry.is_text())
    alpha = entry["alpha"].number();
  else if (name == "leakyrelu" || name == "swish")
    throw entry.at_fault(invalid("'{}' needs an alpha", name));
}

Signal Activation::operator()(const Signal& x) const {
  Network& network = *x.network;
  if (name == "sigmoid") return node("Sigmoid", x);
  if (name == "rectified") return node("Relu", x);
  if (name == "softmax") return node("Softmax", x);
  if (name == "tanh") return node("Tanh", x);
  if (name == "abs") return node("Abs", x);
  if (name == "hard_sigmoid") return network.node("Clip", {x * 0.2 + 0.5, network.constant(0), network.constant(1)});
  // An attribute would round the alpha to float.
  const auto leaky = [&](const Signal& y) { return alpha == 1 ? y : node("PRelu", y, network.constant(alpha)); };
  if (name == "elu") return leaky(node("Elu", x));
  if (name == "leakyrelu") return leaky(x);
  if (name == "swish") return x * node("Sigmoid", x * network.weights("alpha", {alpha}));  // Its alpha is trained.
  return x;
}

std::int64_t rows_of(const Json& list, std::int64_t width) {
  const std::int64_t size = std::ssize(list.numbers());
  if (size == 0 || size % width != 0) throw list.at_fault(invalid("{} numbers make no rows of {}", size, width));
  return size / width;
}

std::string architecture_of(const Json& layer) {
  std::string kind = layer["architecture"].text();
  if (!reads_sequences(layer) && !is_one_of(kind, "dense normalization maxout highway"))
    throw layer.at_fault(unsupported("the architecture '{}' is not supported", kind));
  layer.refuse_all_but(
      "activation architecture bias components dilation_rate inner_activation name padding sublayers weights");
  return kind;
}

Units feed_forward(const Json& layer, const Units& x) {
  x.values.network->now_reading(layer.place());
  const std::string kind = architecture_of(layer);
  if (kind == "dense") return dense_layer(layer, x);
  if (kind == "normalization") return normalization(layer, x);
  if (kind == "maxout") return maxout(layer, x);
  if (kind == "highway") return highway(layer, x);
  throw layer.at_fault(invalid("the architecture '{}' needs a sequence", kind));
}

}  // namespace sofie::readers::lwtnn
