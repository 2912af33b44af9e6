// DFT and STFT. The last axis of a signal holds its real part and, if its extent is 2, its imaginary part.
#include <numbers>

#include "compiler/ir/portable_kernel.hpp"
#include "compiler/onnx/import/registry.hpp"
#include "compiler/onnx/ops/common/checked_inputs.hpp"
#include "compiler/onnx/ops/families.hpp"
#include "runtime_templates/kernels/fft.hpp"

namespace sofie::onnx {
namespace {

enum class Sense { forward, inverse };

/// [length, 2], in double: exp(-2 pi i k / length), or its conjugate for the inverse.
Value roots_of_unity(sofie::Graph& graph, const Dim& length, Sense sense) {
  const double turn = (sense == Sense::forward ? -2 : 2) * std::numbers::pi;
  const Value steps = cast(iota(graph, {length, 1}, 0), DType::f64) * turn;
  const Value angles = steps / from_dim(graph, length, DType::f64);
  return concat({apply(Fn::cos, {angles}), apply(Fn::sin, {angles})}, 1);
}

/// Cut off or padded with zeros.
Value with_length(Value x, int axis, const Dim& length) {
  const Dim kept = min(x.dim(axis), length);
  return pad(slice(x, axis, 0, kept), axis, 0, length - kept, 0);
}

/// [..., length, 1 or 2] -> [..., length, 2], in double and unscaled.
Value transform(Value signals, Sense sense) {
  sofie::Graph& graph = signals.graph();
  const Dim length = signals.dim(-2), count = product({signals.shape().begin(), signals.shape().end() - 2});
  const Value complex = with_length(cast(signals, DType::f64), -1, 2);
  const PortableKernel kernel = portable_kernel("fft", "runtime_templates/kernels/fft.hpp", sofie_runtime::fft);
  return call(graph, kernel, count, {complex, roots_of_unity(graph, length, sense)}, {complex.type(), complex.type()},
              {length})[0];
}

Dim half_spectrum(const Dim& length) { return floor_div(length, 2) + 1; }

/// The real signals of `length` that have these first halves of their spectra, unscaled.
Value from_half_spectra(Value spectra, const Dim& length) {
  sofie::Graph& graph = spectra.graph();
  const Value halves = with_length(spectra, -2, half_spectrum(length));
  // A bin's missing mirror image would add as much to the real part as the bin itself does.
  const Value bins = iota(graph, {half_spectrum(length), 1}, 0), end = from_dim(graph, length);
  const Value positive = greater(bins, 0), has_mirror = positive & less(bins * 2, end);
  const Value doubled = where(has_mirror, halves * 2, halves);
  return slice(transform(with_length(doubled, -2, length), Sense::inverse), -1, 0, 1);
}

void require_real_or_complex(Value signal) {
  require(signal.graph(), less(0, signal.dim(-1)) * less(signal.dim(-1), 3),
          "the signal's last extent is {}, but must be 1 (real) or 2 (complex)", {signal.dim(-1)});
}

/// From 0. It is an input from opset 20, so it may be known only at run time.
Dim transformed_axis(const Node& node, int rank) {
  const Dim given = node.opset() < 20   ? node.int_attr("axis", 1)
                    : node.has_input(2) ? node.dim(scalar_input(node, 2))
                                        : -2;
  const Dim axis = given + less(given, 0) * rank;
  require(node.graph(), less_equal(0, axis) * less(axis, rank - 1),
          "axis {} is not a signal axis of a tensor of rank {}", {given, rank});
  return axis;
}

Values import_dft(Node& node) {
  sofie::Graph& graph = node.graph();
  const Value x = float_input(node, 0);
  if (x.rank() < 2) throw invalid("{} has rank {}, but must have rank 2 or more", input_label(node, 0), x.rank());
  require_real_or_complex(x);
  const bool inverse = node.flag("inverse"), onesided = node.flag("onesided");

  const Dim axis = transformed_axis(node, x.rank());
  Dim outer = 1, extent = 1, inner = 1;
  for (int i = 0; i + 1 < x.rank(); ++i) {
    outer = outer * select(less(i, axis), x.dim(i), 1);
    extent = select(equal(i, axis), x.dim(i), extent);
    inner = inner * select(less(axis, i), x.dim(i), 1);
  }
  const Dim length = node.has_input(1)     ? node.dim(scalar_input(node, 1))
                     : inverse && onesided ? (extent - 1) * 2
                                           : extent;
  require(graph, less(0, length), "the transform's length is {}, but must be positive", {length});

  Value y = swap_axes(reshape(x, {outer, extent, inner, x.dim(-1)}), 1, 2);
  if (inverse) {
    y = onesided ? from_half_spectra(y, length) : transform(with_length(y, -2, length), Sense::inverse);
    y = y / from_dim(graph, length, DType::f64);
  } else {
    y = slice(transform(with_length(y, -2, length), Sense::forward), -2, 0, onesided ? half_spectrum(length) : length);
  }

  Shape shape;
  for (int i = 0; i + 1 < x.rank(); ++i) shape.push_back(select(equal(i, axis), y.dim(-2), x.dim(i)));
  shape.push_back(y.dim(-1));
  return {reshape(swap_axes(cast(y, x.dtype()), 1, 2), shape)};
}

struct Frames {
  Dim length, step, count, bins;
  std::optional<Value> window;  ///< [length, 1]
};

/// The basis of a longer frame is over a megabyte, which no longer stays in cache and bloats the header.
constexpr std::int64_t longest_convolved_frame = 512;

/// For a real signal: a convolution with the windowed basis. It does more arithmetic than an FFT, but at full speed.
Value convolved_spectra(Value signal, const Frames& frames) {
  sofie::Graph& graph = signal.graph();
  const Value times = iota(graph, {frames.length, 1}, 0);
  const Value phases = apply(Fn::remainder, {times * iota(graph, frames.bins), from_dim(graph, frames.length)});
  const Value roots = cast(roots_of_unity(graph, frames.length, Sense::forward), signal.dtype());
  Value basis = merge_axes(gather(roots, phases, 0), 1, 3);
  if (frames.window) basis = basis * *frames.window;
  const WindowAxis axis{.taps = frames.length.offset(), .stride = frames.step.offset(), .positions = frames.count};
  return split_axis(conv(signal, unsqueeze(basis, 1), {axis}, 1), 2, {frames.bins, 2});
}

Value transformed_spectra(Value signal, const Frames& frames) {
  sofie::Graph& graph = signal.graph();
  const Value step = from_dim(graph, frames.step), starts = iota(graph, {frames.count, 1}, 0) * step;
  Value pieces = gather(signal, starts + iota(graph, frames.length), 1);
  if (frames.window) pieces = pieces * *frames.window;
  return cast(slice(transform(pieces, Sense::forward), -2, 0, frames.bins), signal.dtype());
}

Values import_stft(Node& node) {
  sofie::Graph& graph = node.graph();
  // PyTorch leaves out the last axis of a real signal, and ONNX Runtime accepts that.
  const Value signal = node.input(0).rank() == 2 ? unsqueeze(float_input(node, 0), 2) : float_input(node, 0, 3);
  require_real_or_complex(signal);

  Frames frames;
  frames.step = node.dim(scalar_input(node, 1));
  frames.length = node.has_input(2) ? ranked_input(node, 2, 1).dim(0) : signal.dim(1);
  if (node.has_input(3)) frames.length = node.dim(scalar_input(node, 3));
  require(graph, less(0, frames.step) * less(0, frames.length),
          "frames have a length of {} and a step of {}, but both must be positive", {frames.length, frames.step});
  if (node.has_input(2)) frames.window = unsqueeze(shaped_input(node, 2, {frames.length}), 1);
  frames.count = max(floor_div(signal.dim(1) - frames.length, frames.step) + 1, 0);
  frames.bins = node.flag("onesided", true) ? half_spectrum(frames.length) : frames.length;

  const bool convolves = signal.dtype() == DType::f32 && signal.dim(2) == 1 && frames.step.is_constant() &&
                         frames.length.is_constant() && frames.length.offset() <= longest_convolved_frame;
  return {convolves ? convolved_spectra(signal, frames) : transformed_spectra(signal, frames)};
}

}  // namespace

void add_fourier(Registry& registry) {
  const std::string limits = "The time grows with the largest prime factor of the length.";
  registry.add("DFT", import_dft, Halves::widened, limits);
  registry.add("STFT", import_stft, Halves::widened, limits);
}

}  // namespace sofie::onnx
