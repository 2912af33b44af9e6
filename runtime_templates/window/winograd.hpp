// Convolution by Winograd's method, along one or two axes of stride 1; layouts.hpp describes the tiling.
//
// Tiles lie at fixed places in the image, so no bit depends on the range of lines. With dilation, a tile's pixels lie
// that far apart. The transforms would spread an infinity or a NaN, and raise flags on it or overflow sooner than the
// plain sums. So a tile that meets a huge number is summed directly, as is a column whose products are.
#pragma once

#include "runtime_templates/product/tiles.hpp"
#include "runtime_templates/window/winograd_tiles.hpp"

namespace sofie_runtime {

/// How the product for each point is taken.
struct PointProducts {
  Index factors;  ///< In one step in depth, which has the place of a float.
  void (*pack)(const Worker&, Index depth, Index columns, float* packed, Grid<const float>);
  void (*round)(float* plane, Index count);  ///< Makes steps of floats, unless they are that already.
  void (*multiply)(const Worker&, Index rows, Index columns, const Rows<float>&, const Left&, const float*,
                   const Finish&);
};

/// Other kinds of points replace these on the processors that they `suit`, perhaps with a smaller `side` of a tile.
struct FloatPoints {
  static bool suit(const Worker& /*worker*/) { return true; }
  static constexpr int side(int planned) { return planned; }
  static PointProducts products() { return {1, pack<float>, nullptr, multiply_tiles<>}; }
};

namespace winograd_detail {

/// Whether some lines of an image hold a huge number.
struct HasHuge {
  template <class V>
  SOFIE_INLINE static void run(const Window* window, const float* image, Range lines, bool* found) {
    Index counts[3] = {lines.last - lines.first, window->axes[1].extent, window->axes[2].extent};
    Index length = window->channels;
    for (int i = 2; i >= 0 && (counts[i] == 1 || window->axes[i].image_stride == length); --i)
      length *= std::exchange(counts[i], 1);
    const auto& [a, b, c] = window->axes;
    V signs = 0.0F;
    for (Index i = 0; i < counts[0]; ++i)
      for (Index j = 0; j < counts[1]; ++j)
        for (Index k = 0; k < counts[2]; ++k) {
          const float* const x = image + ((lines.first + i) * a.image_stride + j * b.image_stride + k * c.image_stride);
          for_each_vector<V>(length, [&](Index at, Index count) SOFIE_INLINE_LAMBDA {
            signs = bits_or(signs, carried(load_some<V>(x + at, count), huge_pixel));
          });
        }
    *found = *found || has_carried(signs);
  }
};

struct Lanes {
  template <class V>
  SOFIE_INLINE static void run(Index* lanes) {
    *lanes = V::lanes;
  }
};

/// The kernels that depend on the template arguments. The rest is compiled once.
struct Transforms {
  Index side;
  void (*to_points)(Isa, const Job*, const Source*, Index, Planes);
  void (*from_points)(Isa, const Job*, const Tile*, Index, Planes, Range, const float*);
  PointProducts products;
};

template <class Kernel, class... Args>
void run_kernel(Isa isa, Args... args) {
  dispatch<Kernel>(isa, args...);
}

template <int planned, int r, int inner, class Points>
Transforms transforms_of() {
  constexpr int m = Points::side(planned), n = m + r - 1, inner_n = inner < 0 ? 1 : n, inner_m = inner < 0 ? 1 : m;
  return {m, run_kernel<ToPoints<n, inner_n>>, run_kernel<FromPoints<n, m, inner_n, inner_m>>, Points::products()};
}

/// Panels of weights lie as far apart as the planned tiles need, since threads may be given one each.
inline Index panel_distance(WinogradFilter filter, Index planned_side) {
  filter.tiling.m = planned_side;
  return filter.panel_size(winograd_panel);
}

/// Gathers tiles, and computes them a batch at a time.
class Batch {
 public:
  Batch(Worker& worker, const Job& job, const Transforms& transforms, Index planned_side, Index outputs,
        const float* weights)
      : worker_(worker),
        job_(job),
        transforms_(transforms),
        filter_{job.tiling, {axis(0).taps, axis(1).taps, axis(2).taps}, job.window.channels},
        parts_{filter_.parts(0), filter_.parts(1), filter_.parts(2)},
        depth_(filter_.parts()),
        outputs_(outputs),
        step_count_(job.window.channels / transforms.products.factors),
        panel_distance_(panel_distance(filter_, planned_side)),
        weights_(weights) {
    for (int i = 0; i < 3; ++i)
      if (!job.tiling.transforms(i) && parts_[i] == depth_ && depth_ > 1 && axis(i).stride == 1 &&
          axis(i).dilation == 1)
        sliding_axis_ = i;
    const Index channels = filter_.channels, points = job.tiling.points();
    const Index width = lesser(winograd_panel, round_up(outputs, widest_vector));
    // A batch fills about half of a second-level cache, but is large enough to be worth reading the weights.
    const Index tile_floats = points * ((sliding_axis_ < 0 ? depth_ : 1) * channels + width);
    most_tiles_ = greater(1, lesser(longest / tile_rows, 96 * 1024 / tile_floats / tile_rows)) * tile_rows;
    most_sources_ = sliding_axis_ < 0 ? most_tiles_ * depth_ : most_tiles_ + (depth_ - 1) * (most_tiles_ / 3 + 1);
    // An odd number of cache lines keeps the planes in different sets.
    const Index input_plane = round_up(most_sources_ * channels, 32) + 16, output_plane = most_tiles_ * width + 16;
    const Index zero_count = round_up(greater(channels, winograd_panel), widest_vector);
    float* const zeros = worker.numbers.take<float>(zero_count + points * (input_plane + output_plane));
    std::memset(zeros, 0, static_cast<std::size_t>(zero_count) * sizeof(float));
    job_.zeros = zeros;
    inputs_ = {zeros + zero_count, input_plane, channels};
    products_ = {inputs_.data + points * input_plane, output_plane, width};
    sources_ = worker.indices.take<Source>(most_sources_);
    dispatch<Lanes>(worker.isa, &lanes_);
  }

  /// `row` is that of the image's first position in the result.
  void add_lines(Index image, Range lines, Index row) {
    const Axis& a = axis(0);
    const Index period = job_.tiling.outputs(0) * a.dilation;
    unscanned_ = {
        greater(0, a.pixel(lines.first / period * period, 0)),
        lesser(a.extent, a.pixel(round_up(lines.last, job_.tiling.transforms(0) ? period : 1) - 1, last_tap()) + 1)};
    if (!job_.tiling.transforms(0)) unscanned_.first = greater(0, a.pixel(lines.first, 0));

    // Neighbours along the sliding axis follow each other, and share all of their sources but one.
    const int last = sliding_axis_ < 0 ? (axis(2).positions > 1 ? 2 : axis(1).positions > 1 ? 1 : 0) : sliding_axis_;
    const int first = last == 0 ? 1 : 0, second = last == 2 ? 1 : 2;
    const Range ranges[3] = {lines, {0, axis(1).positions}, {0, axis(2).positions}};
    Tile tile{image, {}, 0, ranges[job_.tiling.outer], false};
    for_each_start(first, ranges[first], tile, [&] {
      for_each_start(second, ranges[second], tile, [&] {
        for_each_start(last, ranges[last], tile, [&] {
          tile.row = row + (tile.first[0] * axis(1).positions + tile.first[1]) * axis(2).positions + tile.first[2];
          add(tile, sliding_axis_ >= 0 && tile.first[last] > ranges[last].first);
        });
      });
    });
  }

  SOFIE_NOINLINE void finish() {
    if (tile_count_ == 0) return;
    transforms_.to_points(worker_.isa, &job_, sources_, source_count_, inputs_);
    const PointProducts& products = transforms_.products;
    const Index depth = depth_ * step_count_, points = job_.tiling.points();
    for (Index point = 0; point < points && products.round != nullptr; ++point)
      products.round(inputs_.data + point * inputs_.plane_stride, source_count_ * filter_.channels);
    for (Index first = 0; first < outputs_; first += winograd_panel) {
      const float* const weights = weights_ + first / winograd_panel * panel_distance_;
      const Index columns = lesser(winograd_panel, outputs_ - first), point_size = packed_size(depth, columns);
      // The padding's products are stored too, or the transform would compute with whatever lay there.
      const Index padded = round_up(columns, lanes_);
      const float* matrix = weights + filter_.plain_size(columns);
      for (Index point = 0; point < points; ++point, matrix += point_size) {
        const Left left{{inputs_.data + point * inputs_.plane_stride, depth, 1},
                        depth,
                        1,
                        nullptr,
                        sliding_axis_ < 0 ? nullptr : starts_};
        products.multiply(worker_, tile_count_, padded,
                          {products_.data + point * products_.plane_stride, products_.stride}, left, matrix, {});
      }
      transforms_.from_points(worker_.isa, &job_, tiles_, tile_count_, products_, {first, first + columns}, weights);
    }
    tile_count_ = source_count_ = 0;
  }

 private:
  static constexpr Index longest = 2 * tile_rows;

  const Axis& axis(int i) const { return job_.window.axes[i]; }
  /// Of the first axis, with the zeros that fill its last part.
  Index last_tap() const { return parts_[0] * job_.tiling.part_taps(0) - 1; }

  /// Sets the tile's first position along an axis to that of each tile with a position in `range`, and calls `f`.
  template <class F>
  void for_each_start(int i, Range range, Tile& tile, const F& f) const {
    const Index apart = job_.tiling.transforms(i) ? axis(i).dilation : 1, period = job_.tiling.outputs(i) * apart;
    for (Index base = range.first == 0 ? 0 : range.first / period * period; base < range.last; base += period)
      for (tile.first[i] = base; tile.first[i] < lesser(base + apart, range.last); ++tile.first[i])
        if (tile.first[i] + period - apart >= range.first) f();
  }

  SOFIE_NOINLINE void add(const Tile& tile, bool follows) {
    if (tile_count_ == most_tiles_ || source_count_ + (follows ? 1 : depth_) > most_sources_) finish();
    scan_for(tile);
    Tile& added = tiles_[tile_count_] = tile;
    // A source that was left out for a huge number must be met again by each tile that reads it.
    const bool shares = follows && tile_count_ > 0 && !tiles_[tile_count_ - 1].is_direct;
    if (follows && !shares && source_count_ + depth_ > most_sources_) {
      finish();
      return add(tile, false);
    }
    for (Index i = shares ? parts_[0] - 1 : 0; i < parts_[0]; ++i)
      for (Index j = shares ? parts_[1] - 1 : 0; j < parts_[1]; ++j)
        for (Index k = shares ? parts_[2] - 1 : 0; k < parts_[2]; ++k) {
          Source& source = sources_[source_count_++] = source_of(tile, {i, j, k});
          if (has_met_huge_ && is_huge(source)) {
            source.is_read = false;
            added.is_direct = true;
          }
        }
    starts_[tile_count_++] = (source_count_ - depth_) * step_count_;
  }

  Source source_of(const Tile& tile, const Index (&part)[3]) const {
    Source source{tile.image * job_.window.batch_stride, 0, 0, true};
    SOFIE_UNROLL
    for (int i = 0; i < 3; ++i) {
      const Index pixel = axis(i).pixel(tile.first[i], part[i] * job_.tiling.part_taps(i));
      source.offset += pixel * axis(i).image_stride;
      if (i == job_.tiling.outer) {
        source.outer_pixel = pixel;
      } else if (i == job_.tiling.inner) {
        source.inner_pixel = pixel;
      } else if (!axis(i).contains(pixel)) {
        source.is_read = false;
      }
    }
    return source;
  }

  /// Looks through the lines that the tile reads, and some more if they are short.
  void scan_for(const Tile& tile) {
    const Axis& a = axis(0);
    const Index needed = lesser(unscanned_.last, a.pixel(tile.first[0], last_tap() + job_.tiling.outputs(0) - 1) + 1);
    if (needed <= unscanned_.first) return;
    const Index ahead = 2048 / greater(1, axis(1).extent * axis(2).extent * filter_.channels);
    const Range lines{unscanned_.first, lesser(unscanned_.last, needed + ahead)};
    dispatch<HasHuge>(worker_.isa, &job_.window, job_.x + tile.image * job_.window.batch_stride, lines, &has_met_huge_);
    unscanned_.first = lines.last;
  }

  SOFIE_NOINLINE bool is_huge(const Source& source) const {
    const Axis &outer = job_.outer, &inner = job_.inner;
    const Index n = job_.tiling.m + job_.tiling.r - 1;
    Scalar signs = 0.0F;
    for (Index i = 0; i < n * outer.dilation && source.is_read; i += outer.dilation)
      for (Index j = 0; j < n * inner.dilation; j += inner.dilation) {
        if (!outer.contains(source.outer_pixel + i) || !inner.contains(source.inner_pixel + j)) continue;
        const float* const x = job_.x + (source.offset + i * outer.image_stride + j * inner.image_stride);
        for (Index c = 0; c < filter_.channels; ++c) signs = bits_or(signs, carried(Scalar(x[c]), huge_pixel));
      }
    return has_carried(signs);
  }

  Worker& worker_;
  Job job_;
  Transforms transforms_;
  WinogradFilter filter_;
  Index parts_[3], depth_, outputs_;  ///< The depth is in parts.
  Index step_count_;                  ///< Of one source's channels.
  Index panel_distance_;
  const float* weights_;
  int sliding_axis_ = -1;
  Index lanes_ = 1, most_tiles_, most_sources_, tile_count_ = 0, source_count_ = 0;
  Planes inputs_, products_;
  Source* sources_;
  Tile tiles_[longest];
  Index starts_[longest];  ///< Of each tile's sources in a plane.
  Range unscanned_{};
  bool has_met_huge_ = false;
};

SOFIE_NOINLINE inline void convolve(Worker& worker, const Window& window, Tiling tiling, Range lines, Index outputs,
                                    Rows<float> y, const float* x, const float* weights, const Finish& finish,
                                    const Transforms& transforms) {
  const Index height = window.axes[0].positions, rows[3] = {window.line_positions(), window.axes[2].positions, 1};
  const Axis outer = window.axes[tiling.outer], inner = tiling.inner < 0 ? Axis{} : window.axes[tiling.inner];
  const Index inner_rows = tiling.inner < 0 ? 0 : rows[tiling.inner] * inner.dilation;
  const Index planned_side = std::exchange(tiling.m, transforms.side);
  const Job job{window, tiling, outer, inner, rows[tiling.outer] * outer.dilation, inner_rows, y, x, nullptr, finish};
  Batch batch(worker, job, transforms, planned_side, outputs, weights);
  for (Index line = lines.first; line < lines.last; line += height - line % height) {
    const Index image = line / height, top = image * height;
    batch.add_lines(image, {line - top, lesser(height, lines.last - top)}, (top - lines.first) * rows[0]);
  }
  batch.finish();
}

using Share = double (*)(Index point, Index tap, Index r);

/// One part's matrix at one point, from the plain weights of a panel.
inline void transform_part(const WinogradFilter& filter, Share share, Index point, Index part, Index columns, float* to,
                           const float* plain) {
  const Tiling& tiling = filter.tiling;
  const Index n = tiling.m + tiling.r - 1, size = filter.channels * columns;
  const Index first[3] = {part / (filter.parts(1) * filter.parts(2)), part / filter.parts(2) % filter.parts(1),
                          part % filter.parts(2)};
  constexpr int most_terms = 16;
  double shares[most_terms];
  const float* terms[most_terms];
  int count = 0;
  for (Index i = 0; i < tiling.r; ++i)
    for (Index j = 0; j < (tiling.inner < 0 ? 1 : tiling.r); ++j) {
      Index tap = 0;
      bool exists = true;
      for (int axis = 0; axis < 3; ++axis) {
        const Index own = first[axis] * tiling.part_taps(axis) + (axis == tiling.outer   ? i
                                                                  : axis == tiling.inner ? j
                                                                                         : 0);
        exists = exists && own < filter.taps[axis];
        tap = tap * filter.taps[axis] + own;
      }
      if (!exists) continue;
      shares[count] = share(point % n, i, tiling.r) * (tiling.inner < 0 ? 1 : share(point / n, j, tiling.r));
      terms[count++] = plain + tap * size;
    }
  for (Index element = 0; element < size; ++element) {
    double sum = 0;
    for (int term = 0; term < count; ++term) sum += mul(shares[term], double{terms[term][element]});
    to[element] = static_cast<float>(sum);
  }
}

SOFIE_NOINLINE inline void pack_filter(Worker& worker, const WinogradFilter& filter, Index planned_side, Share share,
                                       const PointProducts& products, Index outputs, float* packed,
                                       const float* weights) {
  const Index depth = filter.parts() * filter.channels;
  float* const matrix = worker.numbers.take<float>(depth * winograd_panel);
  for (Index first = 0; first < outputs; first += winograd_panel) {
    const Index columns = lesser(winograd_panel, outputs - first);
    float* const plain = packed + first / winograd_panel * panel_distance(filter, planned_side);
    for (Index k = 0; k < filter.plain_depth(); ++k)
      std::memcpy(plain + k * columns, weights + k * outputs + first,
                  static_cast<std::size_t>(columns) * sizeof(float));
    float* to = plain + filter.plain_size(columns);
    for (Index point = 0; point < filter.tiling.points();
         ++point, to += packed_size(depth / products.factors, columns)) {
      for (Index part = 0; part < filter.parts(); ++part)
        transform_part(filter, share, point, part, columns, matrix + part * filter.channels * columns, plain);
      products.pack(worker, depth, columns, to, {matrix, columns, 1});
    }
  }
}

}  // namespace winograd_detail

/// Takes the weights [taps..., channels, outputs], and fills `WinogradFilter::size` floats.
template <int m, int r, int outer, int inner, class Points = FloatPoints>
void pack_winograd(Worker& worker, const Index (&taps)[3], Index channels, Index outputs, float* packed,
                   const float* weights) {
  if constexpr (!std::is_same_v<Points, FloatPoints>)
    if (!Points::suit(worker))
      return pack_winograd<m, r, outer, inner>(worker, taps, channels, outputs, packed, weights);
  constexpr int side = Points::side(m);
  winograd_detail::pack_filter(worker, {{side, r, outer, inner}, {taps[0], taps[1], taps[2]}, channels}, m,
                               filter_share<side + r - 1>, Points::products(), outputs, packed, weights);
}

/// The weights are from `pack_winograd`. There must be at least `least_winograd_channels`, side by side.
template <int m, int r, int outer, int inner, class Points = FloatPoints>
SOFIE_NOINLINE void winograd_conv(Worker& worker, const Window& window, Range lines, Index outputs, Rows<float> y,
                                  const float* x, const float* weights, const Finish& finish = {}) {
  using winograd_detail::transforms_of;
  winograd_detail::convolve(
      worker, window, {m, r, outer, inner}, lines, outputs, y, x, weights, finish,
      Points::suit(worker) ? transforms_of<m, r, inner, Points>() : transforms_of<m, r, inner, FloatPoints>());
}

}  // namespace sofie_runtime
