// A 3 by 3 convolution of stride 1 in tiles of m by m outputs, with (m + 2)^2 products where the direct way has 9 m^2.
//
// Tiles lie at fixed places in the image, so no bit depends on the range of lines. With dilation, a tile's pixels lie
// that far apart. The transforms would spread an infinity or a NaN, and raise flags on it or overflow sooner than the
// plain sums. So a row of tiles that meets a huge number is summed directly, as is a tile whose results are not finite.
#pragma once

#include "runtime_templates/math/basic.hpp"
#include "runtime_templates/product/tiles.hpp"
#include "runtime_templates/window/geometry.hpp"
#include "runtime_templates/window/winograd_transforms.hpp"

namespace sofie_runtime {

namespace winograd_detail {

/// Outputs are taken this many at a time. For each such panel there is one packed matrix per point.
inline constexpr Index panel = winograd_panel;

struct Job {
  const Window& window;
  Range lines;
  Index outputs;
  Rows<float> y;
  const float *x, *weights;
  const Finish& finish;
  const float* zeros;
};

/// The first position of a tile.
struct Corner {
  Index image, row, column;
  bool is_direct = false;
};

/// One matrix [tiles, channels] for each point.
struct Planes {
  float* data;
  Index plane_stride, stride;
};

/// Whether the row of tiles that starts at `corner` reads a NaN, or a number of 2^100 or more.
template <int m>
struct MeetsHuge {
  template <class V>
  SOFIE_INLINE static void run(const Job* job, Corner corner, bool* found) {
    const Axis rows = job->window.axes[0], columns = job->window.axes[1];
    const bool has_gaps = columns.image_stride != job->window.channels;
    const Index runs = has_gaps ? columns.extent : 1, length = job->window.channels * (has_gaps ? 1 : columns.extent);
    // Added to the bits of such a magnitude, this carries into the sign.
    const V carry = V::from_bits(0x80000000U - ((127U + 100) << 23));
    V signs = 0.0F;
    for (int i = 0; i < m + 2; ++i) {
      const Index row = rows.pixel(corner.row, i);
      for (Index run = 0; run < runs && rows.contains(row); ++run) {
        const float* const x =
            job->x + corner.image * job->window.batch_stride + row * rows.image_stride + run * columns.image_stride;
        for_each_vector<V>(length, [&](Index at, Index count) SOFIE_INLINE_LAMBDA {
          signs = bits_or(signs, bits_add(abs(load_some<V>(x + at, count)), carry));
        });
      }
    }
    *found = lane_bits(bits_less(signs, V(0.0F))) != 0;
  }
};

/// Rounds up to whole vectors.
struct WholeVectors {
  template <class V>
  SOFIE_INLINE static void run(Index* count) {
    *count = round_up(*count, V::lanes);
  }
};

template <int m>
struct ToPoints {
  template <class V>
  SOFIE_INLINE static void run(const Job* job, const Corner* corners, Index tiles, Planes to) {
    constexpr int n = m + 2;
    const Axis rows = job->window.axes[0], columns = job->window.axes[1];
    const Index channels = job->window.channels;
    for (Index tile = 0; tile < tiles; ++tile) {
      const float* pixels[n][n];
      for (int i = 0; i < n; ++i)
        for (int j = 0; j < n; ++j) {
          const Index row = rows.pixel(corners[tile].row, i), column = columns.pixel(corners[tile].column, j);
          const Index offset =
              corners[tile].image * job->window.batch_stride + row * rows.image_stride + column * columns.image_stride;
          const bool is_read = rows.contains(row) && columns.contains(column) && !corners[tile].is_direct;
          pixels[i][j] = is_read ? job->x + offset : job->zeros;
        }
      // The last vector overlaps the one before it.
      for (Index next = 0; next < channels; next += V::lanes) {
        const Index channel = lesser(next, channels - V::lanes);
        V half[n][n], in[n], out[n];
        for (int i = 0; i < n; ++i) {
          SOFIE_UNROLL
          for (int j = 0; j < n; ++j) in[j] = V::load(pixels[i][j] + channel);
          Winograd<m>::input(in, half[i]);
        }
        float* point = to.data + tile * to.stride + channel;
        for (int j = 0; j < n; ++j) {
          SOFIE_UNROLL
          for (int i = 0; i < n; ++i) in[i] = half[i][j];
          Winograd<m>::input(in, out);
          SOFIE_UNROLL
          for (int i = 0; i < n; ++i, point += to.plane_stride) out[i].store(point);
        }
      }
    }
  }
};

SOFIE_NOINLINE inline void sum_directly(const Job& job, Corner at, Index first, Index count, float* sums) {
  const Window& window = job.window;
  for (Index i = 0; i < count; ++i) sums[i] = 0;
  window.for_each_tap(at.row, at.column, 0, [&](Index tap, Index pixel) {
    for (Index c = 0; c < window.channels; ++c)
      for (Index i = 0; i < count; ++i)
        sums[i] += mul(job.x[at.image * window.batch_stride + pixel + c],
                       job.weights[(tap * window.channels + c) * job.outputs + first + i]);
  });
}

template <int m>
struct FromPoints {
  template <class V>
  SOFIE_INLINE static void run(const Job* of_call, const Corner* corners, Index tiles, Planes from, Index first,
                               Index outputs) {
    constexpr int n = m + 2;
    const Job job = *of_call;
    const Finish finish = job.finish;
    const Axis rows = job.window.axes[0], columns = job.window.axes[1];
    for (Index tile = 0; tile < tiles; ++tile)
      for (Index channel = 0; channel < outputs; channel += V::lanes) {
        V half[n][m], result[m][m], in[n], check = 0.0F;
        const float* point = from.data + tile * from.stride + channel;
        for (int j = 0; j < n; ++j) {
          SOFIE_UNROLL
          for (int i = 0; i < n; ++i, point += from.plane_stride) in[i] = V::load(point);
          Winograd<m>::output(in, half[j]);
        }
        for (int i = 0; i < m; ++i) {
          SOFIE_UNROLL
          for (int j = 0; j < n; ++j) in[j] = half[j][i];
          Winograd<m>::output(in, result[i]);
          check = check + (result[i][0] + result[i][m - 1]);
        }

        const Index column = first + channel, count = lesser(V::lanes, outputs - channel);
        const bool is_direct = corners[tile].is_direct ||
                               lane_bits(both(V::first_lanes(count), !bits_less(abs(check), infinite<V>()))) != 0;
        const V bias = finish.bias_at<V>(column, count);
        for (int i = 0; i < m; ++i) {
          Corner at{corners[tile].image, corners[tile].row + i * rows.dilation, corners[tile].column};
          const Index line = at.image * rows.positions + at.row;
          if (at.row >= rows.positions || line < job.lines.first || line >= job.lines.last) continue;
          for (int j = 0; j < m && at.column < columns.positions; ++j, at.column += columns.dilation) {
            if (is_direct) sum_directly(job, at, column, count, reinterpret_cast<float*>(&result[i][j]));
            const Index row = (line - job.lines.first) * columns.positions + at.column;
            store_some(job.y[row] + column, finish.after_bias(result[i][j] + bias, row, column, count), count);
          }
        }
      }
  }
};

/// Calls `f` with the first position of each tile along an axis that has one in `range`.
template <class F>
void for_each_start(const Axis& axis, Index m, Range range, const F& f) {
  const Index period = m * axis.dilation;
  for (Index base = range.first / period * period; base < range.last; base += period)
    for (Index start = base; start < lesser(base + axis.dilation, range.last); ++start)
      if (start + period - axis.dilation >= range.first) f(start);
}

}  // namespace winograd_detail

/// Takes the weights [3, 3, channels, outputs], and fills `winograd_size` floats.
template <int m>
SOFIE_NOINLINE void pack_winograd(Worker& worker, Index channels, Index outputs, float* packed, const float* weights) {
  using winograd_detail::panel;
  constexpr int n = m + 2;
  std::memcpy(packed, weights, static_cast<std::size_t>(9 * channels * outputs) * sizeof(float));
  packed += plain_filter_size(channels, outputs);
  float* const matrix = worker.numbers.take<float>(channels * panel);
  for (Index first = 0; first < outputs; first += panel)
    for (int point = 0; point < n * n; ++point) {
      const Index columns = lesser(panel, outputs - first);
      double shares[9];
      for (int tap = 0; tap < 9; ++tap)
        shares[tap] = filter_share<m>(point % n, tap / 3) * filter_share<m>(point / n, tap % 3);
      for (Index c = 0; c < channels; ++c)
        for (Index i = 0; i < columns; ++i) {
          double sum = 0;
          for (int tap = 0; tap < 9; ++tap)
            sum += mul(shares[tap], double{weights[(tap * channels + c) * outputs + first + i]});
          matrix[c * panel + i] = static_cast<float>(sum);
        }
      pack(worker, channels, columns, packed, {matrix, panel, 1});
      packed += packed_size(channels, columns);
    }
}

/// The weights are from `pack_winograd`. There must be at least `least_winograd_channels`, side by side.
template <int m>
SOFIE_NOINLINE void winograd_conv(Worker& worker, const Window& window, Range lines, Index outputs, Rows<float> y,
                                  const float* x, const float* weights, const Finish& finish = {}) {
  using namespace winograd_detail;
  constexpr Index points = (m + 2) * (m + 2), most_tiles = 2 * tile_rows;
  const Index channels = window.channels, stride = round_up(channels, 16), width = lesser(panel, round_up(outputs, 16));
  // A batch of tiles fills about half of a second-level cache, but is large enough to be worth reading the weights.
  const Index batch =
      greater(tile_rows, lesser(most_tiles, 96 * 1024 / (points * (stride + width)) / tile_rows * tile_rows));
  // An odd number of cache lines keeps the planes in different sets.
  const Index input_plane = batch * stride + 16, output_plane = batch * width + 16;
  float* const zeros = worker.numbers.take<float>(stride + points * (input_plane + output_plane));
  std::memset(zeros, 0, static_cast<std::size_t>(stride) * sizeof(float));
  const Planes inputs{zeros + stride, input_plane, stride},
      products{inputs.data + points * input_plane, output_plane, width};
  const Job job{window, lines, outputs, y, x, weights, finish, zeros};

  Corner corners[most_tiles];
  Index tiles = 0;
  const auto finish_batch = [&] {
    dispatch<ToPoints<m>>(worker.isa, &job, &corners[0], tiles, inputs);
    const float* matrix = weights + plain_filter_size(channels, outputs);
    for (Index first = 0; first < outputs; first += panel) {
      const Index columns = lesser(panel, outputs - first);
      // The padding's products are stored too, or the transform would compute with whatever lay there.
      Index padded = columns;
      dispatch<WholeVectors>(worker.isa, &padded);
      for (Index point = 0; point < points; ++point, matrix += packed_size(channels, columns))
        multiply_tiles(worker, tiles, padded, {products.data + point * output_plane, width},
                       {{inputs.data + point * input_plane, stride, 1}, channels}, matrix, {});
      dispatch<FromPoints<m>>(worker.isa, &job, &corners[0], tiles, products, first, columns);
    }
    tiles = 0;
  };
  const Axis &rows = window.axes[0], &columns = window.axes[1];
  for (Index line = lines.first; line < lines.last; line += rows.positions - line % rows.positions) {
    const Index image = line / rows.positions;
    for_each_start(rows, m, {line % rows.positions, lesser(rows.positions, lines.last - image * rows.positions)},
                   [&](Index row) {
                     bool is_direct = false;
                     dispatch<MeetsHuge<m>>(worker.isa, &job, Corner{image, row, 0}, &is_direct);
                     for_each_start(columns, m, {0, columns.positions}, [&](Index column) {
                       corners[tiles++] = {image, row, column, is_direct};
                       if (tiles == batch) finish_batch();
                     });
                   });
  }
  if (tiles > 0) finish_batch();
}

}  // namespace sofie_runtime
