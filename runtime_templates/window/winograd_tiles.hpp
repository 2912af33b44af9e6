// Takes the pixels of Winograd's tiles to their points, and the points' products to results.
#pragma once

#include "runtime_templates/math/basic.hpp"
#include "runtime_templates/product/finish.hpp"
#include "runtime_templates/window/geometry.hpp"
#include "runtime_templates/window/layouts.hpp"
#include "runtime_templates/window/winograd_transforms.hpp"

namespace sofie_runtime::winograd_detail {

/// Pixels from 2^100 on, and half transformed products from 2^120 on, could overflow in a transform.
inline constexpr std::uint32_t huge_pixel = 100, huge_product = 120;

/// Has its sign set if x is a NaN, or at least 2 to that power. Raises no flag.
template <class V>
SOFIE_INLINE V carried(const V& x, std::uint32_t power) {
  return bits_add(abs(x), V::from_bits(0x80000000U - ((127 + power) << 23)));
}

template <class V>
SOFIE_INLINE bool has_carried(const V& signs) {
  return lane_bits(bits_less(signs, V(0.0F))) != 0;
}

struct Job {
  const Window& window;
  Tiling tiling;
  Axis outer, inner;             ///< The transformed axes.
  Index outer_rows, inner_rows;  ///< From one result of a tile to the next.
  Rows<float> y;
  const float *x, *zeros;
  Finish finish;
};

/// The pixels that one part of the window reads for a tile.
struct Source {
  Index offset;  ///< Of the first, wherever that lies.
  Index outer_pixel, inner_pixel;
  bool is_read;  ///< Otherwise they count as zeros.
};

struct Tile {
  Index image, first[3];  ///< Its first position.
  Index row;              ///< Of that in the result, wherever it lies.
  Range wanted;           ///< Of the positions along the outer axis.
  bool is_direct;
};

/// One matrix for each point.
struct Planes {
  float* data;
  Index plane_stride, stride;
};

/// Calls `f(i, j)` for the results of a tile that are wanted.
template <class F>
SOFIE_INLINE void for_each_wanted(const Job& job, const Tile& tile, Index m, Index inner_m, const F& f) {
  const Index top = tile.first[job.tiling.outer], left = job.tiling.inner < 0 ? 0 : tile.first[job.tiling.inner];
  for (Index i = 0; i < m; ++i) {
    const Index position = top + i * job.outer.dilation;
    if (position < tile.wanted.first || position >= tile.wanted.last) continue;
    for (Index j = 0; j < inner_m && left + j * job.inner.dilation < job.inner.positions; ++j) f(i, j);
  }
}

/// Some columns of a tile, as plain sums, with a row for each result. `weights` starts at the first of those columns.
SOFIE_NOINLINE inline void sum_directly(const Job& job, const Tile& tile, Rows<const float> weights, Index columns,
                                        Rows<float> sums) {
  const Window& window = job.window;
  const Tiling& tiling = job.tiling;
  const Index inner_m = tiling.inner < 0 ? 1 : tiling.m;
  std::memset(sums.data, 0, static_cast<std::size_t>(tiling.m * inner_m * sums.stride) * sizeof(float));
  for_each_wanted(job, tile, tiling.m, inner_m, [&](Index i, Index j) {
    Index at[3] = {tile.first[0], tile.first[1], tile.first[2]};
    at[tiling.outer] += i * job.outer.dilation;
    if (tiling.inner >= 0) at[tiling.inner] += j * job.inner.dilation;
    for (Index column = 0; column < columns; ++column)
      window.for_each_tap(at[0], at[1], at[2], [&](Index tap, Index pixel) {
        for (Index c = 0; c < window.channels; ++c)
          sums[i * inner_m + j][column] +=
              mul(job.x[tile.image * window.batch_stride + pixel + c], weights[tap * window.channels + c][column]);
      });
  });
}

template <int n, int inner_n>
struct ToPoints {
  template <class V>
  SOFIE_INLINE static void run(const Job* job, const Source* sources, Index count, Planes to) {
    const Axis outer = job->outer, inner = job->inner;
    const Index channels = job->window.channels;
    const float *const x = job->x, *const zeros = job->zeros;
    for (Index s = 0; s < count; ++s) {
      const Source source = sources[s];
      const float* pixels[n][inner_n];
      for (int i = 0; i < n; ++i) {
        const Index row = source.offset + i * outer.dilation * outer.image_stride;
        const Index width =
            source.is_read && outer.contains(source.outer_pixel + i * outer.dilation) ? inner.extent : 0;
        SOFIE_UNROLL
        for (int j = 0; j < inner_n; ++j) {
          const bool is_inside =
              static_cast<std::uint64_t>(source.inner_pixel + j * inner.dilation) < static_cast<std::uint64_t>(width);
          pixels[i][j] = is_inside ? x + (row + j * inner.dilation * inner.image_stride) : zeros;
        }
      }
      // The last vector overlaps the one before it.
      for (Index next = 0; next < channels; next += V::lanes) {
        const Index channel = lesser(next, channels - V::lanes);
        V half[n][inner_n];
        const auto transform_row = [&](int i) SOFIE_INLINE_LAMBDA {
          V in[inner_n];
          SOFIE_UNROLL
          for (int j = 0; j < inner_n; ++j) in[j] = V::load(pixels[i][j] + channel);
          Winograd<inner_n>::input(in, half[i]);
        };
        if constexpr (inner_n == 1) {
          SOFIE_UNROLL
          for (int i = 0; i < n; ++i) transform_row(i);
        } else {
          for (int i = 0; i < n; ++i) transform_row(i);
        }
        float* point = to.data + s * to.stride + channel;
        for (int j = 0; j < inner_n; ++j) {
          V in[n], out[n];
          SOFIE_UNROLL
          for (int i = 0; i < n; ++i) in[i] = pinned(half[i][j]);
          Winograd<n>::input(in, out);
          SOFIE_UNROLL
          for (int i = 0; i < n; ++i, point += to.plane_stride) out[i].store(point);
        }
      }
    }
  }
};

template <int n, int m, int inner_n, int inner_m>
struct FromPoints {
  /// Where a tile's results go, and their addends. Those that are not wanted go to a spare row, and add zeros.
  struct Places {
    float* results[m * inner_m];
    const float* addends[m * inner_m];
  };

  template <int count, class V>
  SOFIE_INLINE static void store(V (&sums)[count], const float* plain, const Finish& finish, const V& bias,
                                 const Places& places, int first, Index channel, Index lanes) {
    const auto for_each_sum = [&](const auto& f) SOFIE_INLINE_LAMBDA {
      SOFIE_UNROLL
      for (int k = 0; k < count; ++k) f(sums[k], first + k);
    };
    if (plain != nullptr)
      for_each_sum([&](V& sum, int k) SOFIE_INLINE_LAMBDA { sum = sum + V::load(plain + k * V::lanes); });
    for_each_sum([&](V& sum, int) SOFIE_INLINE_LAMBDA { sum = sum + bias; });
    if (finish.addend.data != nullptr)
      for_each_sum([&](V& sum, int k)
                       SOFIE_INLINE_LAMBDA { sum = sum + load_some<V>(places.addends[k] + channel, lanes); });
    if (finish.has_low()) for_each_sum([&](V& sum, int) SOFIE_INLINE_LAMBDA { sum = at_least(sum, V(finish.low)); });
    if (finish.has_high()) for_each_sum([&](V& sum, int) SOFIE_INLINE_LAMBDA { sum = at_most(sum, V(finish.high)); });
    if (lanes == V::lanes)
      return for_each_sum([&](V& sum, int k) SOFIE_INLINE_LAMBDA { sum.store(places.results[k] + channel); });
    for_each_sum([&](V& sum, int k) SOFIE_INLINE_LAMBDA { sum.store(places.results[k] + channel, lanes); });
  }

  /// `weights` are the plain ones of these columns.
  template <class V>
  SOFIE_INLINE static void run(const Job* job, const Tile* tiles, Index count, Planes from, Range columns,
                               const float* weights) {
    const Finish finish = job->finish.from(0, columns.first);
    const Rows<float> y{job->y.data + columns.first, job->y.stride};
    const Index width = columns.last - columns.first;
    float spare[winograd_panel], plain_sums[m * inner_m * V::lanes];
    for (Index t = 0; t < count; ++t) {
      Places places;
      for (int k = 0; k < m * inner_m; ++k) places.results[k] = spare, places.addends[k] = job->zeros;
      for_each_wanted(*job, tiles[t], m, inner_m, [&](Index i, Index j) SOFIE_INLINE_LAMBDA {
        const Index row = tiles[t].row + i * job->outer_rows + j * job->inner_rows;
        places.results[i * inner_m + j] = y[row];
        if (finish.addend.data != nullptr) places.addends[i * inner_m + j] = finish.addend[row];
      });
      for (Index channel = 0; channel < width; channel += V::lanes) {
        const float* point = from.data + t * from.stride + channel;
        // The first and the last output have a share of every product between them.
        V half[inner_n][m], check = 0.0F;
        for (int j = 0; j < inner_n; ++j) {
          V in[n];
          SOFIE_UNROLL
          for (int i = 0; i < n; ++i, point += from.plane_stride) in[i] = V::load(point);
          Winograd<n>::output(in, half[j]);
          check = bits_or(check, carried(half[j][0] + half[j][m - 1], huge_product));
        }
        const Index lanes = lesser(V::lanes, width - channel);
        // Each column decides for itself, so that no bit depends on which others share its vector. The transforms
        // give it zeros then, to which its plain sums are added.
        const float* plain = nullptr;
        if (tiles[t].is_direct || has_carried(check)) {
          sum_directly(*job, tiles[t], {weights + channel, width}, lanes, {plain_sums, V::lanes});
          const auto is_plain = bits_less(tiles[t].is_direct ? V(-1.0F) : check, V(0.0F));
          for (int j = 0; j < inner_n; ++j)
            for (V& sum : half[j]) sum = select(is_plain, V(0.0F), sum);
          for (float* sum = plain_sums; sum != plain_sums + m * inner_m * V::lanes; sum += V::lanes)
            select(is_plain, V::load(sum), V(-0.0F)).store(sum);
          plain = plain_sums;
        }
        const V bias = finish.bias_at<V>(channel, lanes);
        if constexpr (inner_n == 1) {
          store(half[0], plain, finish, bias, places, 0, channel, lanes);
        } else {
          for (int i = 0; i < m; ++i) {
            V in[inner_n], out[inner_m];
            SOFIE_UNROLL
            for (int j = 0; j < inner_n; ++j) in[j] = pinned(half[j][i]);
            Winograd<inner_n>::output(in, out);
            store(out, plain, finish, bias, places, i * inner_m, channel, lanes);
          }
        }
      }
    }
  }
};

}  // namespace sofie_runtime::winograd_detail
