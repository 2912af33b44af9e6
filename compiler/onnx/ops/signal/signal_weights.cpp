// The window functions and MelWeightMatrix: tables that are nearly always constants, and are computed in double.
#include <numbers>

#include "compiler/onnx/import/registry.hpp"
#include "compiler/onnx/ops/common/checked_inputs.hpp"
#include "compiler/onnx/ops/families.hpp"

namespace sofie::onnx {
namespace {

Dim count_input(const Node& node, int i) {
  const Dim count = node.dim(scalar_input(node, i));
  require(node.graph(), less_equal(0, count), "a size of {} is negative", {count});
  return count;
}

Value counting(sofie::Graph& graph, const Dim& count) { return cast(iota(graph, count), DType::f64); }

Values as_output_datatype(const Node& node, Value table) {
  const auto type = static_cast<ElementType>(node.int_attr("output_datatype", 1));
  const std::optional<DType> stored = exact_type(type);
  if (!stored) throw invalid("the output cannot be of type {}", name_of(type));
  return {cast(table, *stored)};
}

/// a0 - a1 cos(x) + a2 cos(2x), over one period.
Importer cosine_window(double a0, double a1, double a2) {
  return [=](Node& node) {
    const Dim size = count_input(node, 0);
    const Value period = from_dim(node.graph(), node.flag("periodic", true) ? size : size - 1, DType::f64);
    const Value angles = counting(node.graph(), size) * (2 * std::numbers::pi) / period;
    const Value window = a0 - apply(Fn::cos, {angles}) * a1;
    return as_output_datatype(node, a2 == 0 ? window : window + apply(Fn::cos, {angles * 2}) * a2);
  };
}

Values import_hamming_window(Node& node) {
  if (node.opset() < 29) return cosine_window(25.0 / 46, 21.0 / 46, 0)(node);
  return cosine_window(node.float_attr("alpha", 0.54F), node.float_attr("beta", 0.46F), 0)(node);
}

/// The bins of the spectrum at which the triangles start, peak and end: `count` of them, evenly spaced in mel.
Value mel_corners(const Node& node, const Dim& count, const Dim& dft_length) {
  sofie::Graph& graph = node.graph();
  const auto number = [&](int i) { return cast(scalar_input(node, i), DType::f64); };
  // The mel scale is this logarithm times a constant, which cancels.
  constexpr double knee_hertz = 700;
  const auto pitch = [&](int i) { return apply(Fn::log1p, {number(i) / knee_hertz}); };
  const Value low = pitch(3), range = pitch(4) - low, step = range / from_dim(graph, count, DType::f64);
  const Value hertz = apply(Fn::expm1, {counting(graph, count) * step + low}) * knee_hertz;
  const Value scaled = hertz * from_dim(graph, dft_length + 1, DType::f64);
  return floor(scaled / number(2));
}

Values import_mel_weight_matrix(Node& node) {
  const Dim bands = count_input(node, 0), dft_length = count_input(node, 1);
  const Value corners = mel_corners(node, bands + 2, dft_length);
  const Value start = slice(corners, 0, 0, bands), peak = slice(corners, 0, 1, bands),
              end = slice(corners, 0, 2, bands);
  const Value bins = unsqueeze(counting(node.graph(), floor_div(dft_length, 2) + 1), 1);

  // Widths are whole numbers. A side without any drops straight from the peak, as one of width 1 does.
  const Value offsets = bins - peak, rise = peak - start, fall = end - peak;
  const Value width = where(less(offsets, 0), rise, fall);
  return as_output_datatype(node, relu(1 - abs(offsets) / at_least(width, 1)));
}

}  // namespace

void add_signal_weights(Registry& registry) {
  registry.add("BlackmanWindow", cosine_window(0.42, 0.5, 0.08));
  registry.add("HammingWindow", import_hamming_window);
  registry.add("HannWindow", cosine_window(0.5, 0.5, 0));
  registry.add("MelWeightMatrix", import_mel_weight_matrix);
}

}  // namespace sofie::onnx
