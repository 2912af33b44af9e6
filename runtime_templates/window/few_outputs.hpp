// A convolution with too few outputs to fill a vector, with the bits of conv.hpp. Its vectors run along the positions.
#pragma once

#include "runtime_templates/product/finish.hpp"
#include "runtime_templates/session/worker.hpp"
#include "runtime_templates/window/planes.hpp"

namespace sofie_runtime {

namespace few_outputs_detail {

/// One group of some lines. They have `rows` of `length` positions.
struct Job {
  const float* planes;
  const Index *starts, *terms;
  Index rows, length, depth;
  Rows<const float> weights;
  Rows<float> y;
  Finish finish;
};

template <int outputs>
struct Kernel {
  /// The sums of `width` outputs, from the `first` on.
  template <int width, class V, int vectors>
  SOFIE_INLINE static void multiply(const Job& job, const float* const (&from)[vectors], int first,
                                    V (&results)[vectors][outputs]) {
    V sums[vectors][width];
    SOFIE_UNROLL
    for (int i = 0; i < vectors * width; ++i) sums[i / width][i % width] = 0.0F;
    const float* weights = job.weights.data + first;
    for (Index k = 0; k < job.depth; ++k) {
      V x[vectors];
      SOFIE_UNROLL
      for (int v = 0; v < vectors; ++v) x[v] = V::load(from[v] + job.terms[k]);
      if constexpr (width > 1) {
        SOFIE_UNROLL
        for (V& each : x) each = pinned(each);
      }
      SOFIE_UNROLL
      for (int o = 0; o < width; ++o) {
        const V weight = weights[k * job.weights.stride + o];
        SOFIE_UNROLL
        for (int v = 0; v < vectors; ++v) sums[v][o] = fma(x[v], weight, sums[v][o]);
      }
    }
    SOFIE_UNROLL
    for (int i = 0; i < vectors * width; ++i) results[i / width][first + i % width] = sums[i / width][i % width];
  }

  /// Takes a vector of positions for each output.
  template <class V>
  SOFIE_INLINE static void store(const Job& job, const V (&sums)[outputs], Index row, Index count) {
    const Finish& finish = job.finish;
    if constexpr (outputs > 2 && outputs <= V::lanes) {
      V square[V::lanes];
      SOFIE_UNROLL
      for (int i = 0; i < V::lanes; ++i) square[i] = pinned(sums[i % outputs]);
      transpose_square(square);
      const V bias = finish.bias_at<V>(0, outputs);
      for (Index i = 0; i < count; ++i)
        store_some(job.y[row + i], finish.after_bias(square[i] + bias, row + i, 0, outputs), outputs);
      return;
    }
    for (int o = 0; o < outputs; ++o) {
      const auto bias = finish.bias_at<Scalar>(o, 1);
      if (outputs == 1 && job.y.stride == 1 && (finish.addend.data == nullptr || finish.addend.stride == 1)) {
        const V own = select(V::first_lanes(count), sums[0], V(0.0F));
        return store_some(job.y[row], finish.after_bias(own + V(bias.raw), row, 0, count), count);
      }
      float staged[V::lanes];
      sums[o].store(staged);
      for (Index i = 0; i < count; ++i)
        job.y[row + i][o] = finish.after_bias(Scalar(staged[i]) + bias, row + i, o, 1).raw;
    }
  }

  template <class V>
  SOFIE_INLINE static void run(const Job* of_call) {
    const Job job = *of_call;
    // Three vectors of positions make a weight worth its load. If the registers do not allow that, there are two
    // passes.
    constexpr int width = 3 * (outputs + 1) < V::registers ? outputs : (outputs + 1) / 2;
    constexpr int vectors = lesser(8, (V::registers - 1) / (width + 1));
    for (Index row = 0, along = 0; row < job.rows;) {
      const float* from[vectors];
      Range covered[vectors];
      for (int v = 0; v < vectors; ++v) {
        const Index count = row < job.rows ? lesser(V::lanes, job.length - along) : 0;
        from[v] = count > 0 ? job.planes + job.starts[row] + along : from[0];
        covered[v] = {row * job.length + along, row * job.length + along + count};
        along += count;
        if (along == job.length) along = 0, ++row;
      }
      V results[vectors][outputs];
      for (int first = 0; first < outputs; first += width)
        multiply<width>(job, from, static_cast<int>(lesser(first, outputs - width)), results);
      for (int v = 0; v < vectors && covered[v].first < covered[v].last; ++v)
        store(job, results[v], covered[v].first, covered[v].last - covered[v].first);
    }
  }
};

template <int outputs>
void run_kernel(Isa isa, const Job& job) {
  dispatch<Kernel<outputs>>(isa, &job);
}

struct Bands {
  Index most_lines;
  Index room;  ///< For the planes of a band, also of any smaller image, which has more lines in each.
};

/// The planes stay near the first-level cache, unless neighbouring bands would then copy too much twice.
inline Bands bands_of(const Window& window) {
  constexpr Index cached_floats = 8 * 1024, least_in_a_column = 8 * widest_vector;
  const auto& [a, b, c] = window.axes;
  const auto pixels = [](const Axis& axis, Index positions) { return round_up(axis.reach(positions), axis.stride); };
  const Index slice = greater(1, window.channels) * pixels(b, b.positions) * pixels(c, c.positions);
  const Index thinnest_slice = greater(1, window.channels) * pixels(b, 1) * pixels(c, 1);
  const Index least_lines = greater(1, 2 * (a.reach(1) - 1) / a.stride);
  const Index cached_band = cached_floats + (pixels(a, 1) - a.stride) * slice;
  const Index room =
      greater(greater(cached_band, pixels(a, least_lines) * slice), pixels(a, least_in_a_column) * thinnest_slice);
  const Index lines = greater(cached_floats / (a.stride * slice), least_lines);
  return {window.line_positions() == 1 ? greater(lines, least_in_a_column) : lines,
          lesser(room, pixels(a, a.positions) * slice)};
}

SOFIE_NOINLINE inline void convolve(Worker& worker, const Window& window, Range lines, Index groups, Index outputs,
                                    Rows<float> y, const float* x, const float* weights, const Finish& finish,
                                    void (*kernel)(Isa, const Job&)) {
  const Axis &a = window.axes[0], &b = window.axes[1];
  if (window.line_positions() == 0 || lines.first >= lines.last) return;
  const Index channels = window.channels / groups, depth = window.taps() * channels;
  const auto [most_lines, room] = bands_of(window);
  float* const copy = worker.numbers.take<float>(room + widest_vector);
  const Index most_rows = lesser(a.positions * b.positions, room / greater(1, window.channels));
  Index* const terms = worker.indices.take<Index>(depth + most_rows);
  for (Index line = lines.first, count = 0, listed = 0; line < lines.last; line += count) {
    count = lesser(lesser(most_lines, lines.last - line), a.positions - line % a.positions);
    const PaddedPlanes planes(window, line % a.positions, count);
    dispatch<PaddedPlanes>(worker.isa, &planes, copy, x + line / a.positions * window.batch_stride);
    if (std::exchange(listed, count) != count) {
      planes.list_terms(channels, terms);
      planes.list_rows(terms + depth);
    }
    const Index row = (line - lines.first) * window.line_positions(), length = planes.inner().positions;
    for (Index group = 0; group < groups; ++group)
      kernel(worker.isa, {copy + group * channels * planes.plane(),
                          terms + depth,
                          terms,
                          planes.positions() / length,
                          length,
                          depth,
                          {weights + group * outputs, groups * outputs},
                          {y[row] + group * outputs, y.stride},
                          finish.from(row, group * outputs)});
  }
}

}  // namespace few_outputs_detail

/// Each group has that many outputs. The weights are [taps * channels of a group, all outputs], with no gaps.
template <int outputs>
SOFIE_NOINLINE void few_outputs_conv(Worker& worker, const Window& window, Range lines, Index groups, Rows<float> y,
                                     const float* x, const float* weights, const Finish& finish = {}) {
  few_outputs_detail::convolve(worker, window, lines, groups, outputs, y, x, weights, finish,
                               few_outputs_detail::run_kernel<outputs>);
}

}  // namespace sofie_runtime
