// Windows that keep the channels apart: depthwise convolution and pooling. Each result takes its taps in order.
//
// The image is read in place, and its channels must lie side by side. A tap on the padding reads a row of fillers.
#pragma once

#include "runtime_templates/kernels/reductions.hpp"
#include "runtime_templates/product/finish.hpp"
#include "runtime_templates/session/worker.hpp"
#include "runtime_templates/window/geometry.hpp"
#include "runtime_templates/window/layouts.hpp"

namespace sofie_runtime {

namespace channelwise_detail {

struct AllLanes {
  template <class V>
  static constexpr Index size() {
    return V::lanes;
  }
  template <class V>
  SOFIE_INLINE static V load(const NumberOf<V>* p) {
    return V::load(p);
  }
  template <class V>
  SOFIE_INLINE static void store(NumberOf<V>* p, const V& x) {
    x.store(p);
  }
};

struct SomeLanes {
  Index count;

  template <class V>
  SOFIE_INLINE Index size() const {
    return count;
  }
  template <class V>
  SOFIE_INLINE V load(const NumberOf<V>* p) const {
    return sizeof(V) == 64 ? V::load(p, count) : load_some<V>(p, count);
  }
  template <class V>
  SOFIE_INLINE void store(NumberOf<V>* p, const V& x) const {
    sizeof(V) == 64 ? x.store(p, count) : store_some(p, x, count);
  }
};

struct AreFinite {
  template <class V>
  SOFIE_INLINE static void run(const NumberOf<V>* x, Index length, bool* result) {
    // Added to the exponent of an infinity or a NaN, this carries into the sign.
    const V exponent = V::from_bits(Format<V>::infinity), carry = V::from_bits(Format<V>::fraction + 1);
    V signs = 0.0F;
    for_each_vector<V>(length, [&](Index i, Index count) SOFIE_INLINE_LAMBDA {
      signs = bits_or(signs, bits_add(bits_and(load_some<V>(x + i, count), exponent), carry));
    });
    *result = lane_bits(bits_less(signs, V(0.0F))) == 0;
  }
};

/// Stores a tile's results, which are finished already.
template <class Lanes>
struct FloatResults {
  Lanes lanes;

  template <class V>
  SOFIE_INLINE void store(NumberOf<V>* to, const V& result, Index /*row*/) const {
    lanes.store(to, result);
  }
};

// A kernel follows a rule. Each sum begins as `start`, and `add` joins each `pixel` and its `weight` to it. Then
// `finish_tile` gives what stores the sums. It is told the total of the weights if the rule `sums_weights`.

template <class T>
struct OfNumbers {
  using Number = T;
  using Result = T;
  static constexpr bool sums_weights = false;

  template <class V, class Lanes>
  SOFIE_INLINE static V pixel(const T* p, Lanes lanes) {
    return lanes.template load<V>(p);
  }
};

template <class T>
struct Weighted : OfNumbers<T> {
  static constexpr T filler = 0;
  Rows<const T> weights;
  FinishOf<T> finish;

  template <class V>
  SOFIE_INLINE static V start() {
    return 0.0F;
  }
  /// Zero times an infinite weight is NaN.
  bool ignores_fillers(const Worker& worker, const Window& window) const {
    bool are_finite = false;
    dispatch<AreFinite, T>(worker.isa, weights.data, window.taps() * weights.stride, &are_finite);
    return are_finite;
  }
  template <class V, class Lanes>
  SOFIE_INLINE V weight(Index tap, Index channel, Lanes lanes) const {
    return lanes.template load<V>(weights[tap] + channel);
  }
  template <class V>
  SOFIE_INLINE static V add(const V& sum, const V& x, const V& weight) {
    return fma(x, weight, sum);
  }
  template <class V, int height, class Lanes>
  SOFIE_INLINE FloatResults<Lanes> finish_tile(V (&sums)[height], const V& /*weights*/, const Index (&rows)[height],
                                               Index channel, Lanes lanes) const {
    const auto for_each_sum = [&](const auto& f) SOFIE_INLINE_LAMBDA {
      SOFIE_UNROLL
      for (int r = 0; r < height; ++r) sums[r] = f(sums[r], rows[r]);
    };
    // As `Finish::bias_at`.
    const V bias = finish.bias != nullptr ? lanes.template load<V>(finish.bias + channel) + V(0.0F) : V(0.0F);
    for_each_sum([&](const V& sum, Index) SOFIE_INLINE_LAMBDA { return sum + bias; });
    if (finish.addend.data != nullptr)
      for_each_sum([&](const V& sum, Index row)
                       SOFIE_INLINE_LAMBDA { return sum + lanes.template load<V>(finish.addend[row] + channel); });
    if (finish.has_low())
      for_each_sum([&](const V& sum, Index) SOFIE_INLINE_LAMBDA { return at_least(sum, V(finish.low)); });
    if (finish.has_high())
      for_each_sum([&](const V& sum, Index) SOFIE_INLINE_LAMBDA { return at_most(sum, V(finish.high)); });
    return {lanes};
  }
};

template <class R, class T>
struct Pooled : OfNumbers<T> {
  static constexpr T filler = R::template identity<T>;

  template <class V>
  SOFIE_INLINE static V start() {
    return hidden_constant(filler);
  }
  static bool ignores_fillers(const Worker& /*worker*/, const Window& /*window*/) { return true; }
  template <class V, class Lanes>
  SOFIE_INLINE V weight(Index /*tap*/, Index /*channel*/, Lanes /*lanes*/) const {
    return 1.0F;
  }
  template <class V>
  SOFIE_INLINE static V add(const V& sum, const V& x, const V& /*weight*/) {
    return R::combine(sum, x);
  }
  template <class Sums, class V, class Places, class Lanes>
  SOFIE_INLINE FloatResults<Lanes> finish_tile(Sums& /*sums*/, const V& /*weights*/, const Places& /*rows*/,
                                               Index /*channel*/, Lanes lanes) const {
    return {lanes};
  }
};

/// Neighbouring positions for which the same taps are padding.
template <class Element>
struct Stretch {
  const Rows<const Element>* taps;  ///< Each has a row of channels per position.
  Index tap_count, channels, first_row, positions;
};

/// Takes `height` positions at once, which share each weight. The last tile overlaps the one before it.
template <int height>
struct Kernel {
  template <class V, class Element, class Result, class Rule>
  SOFIE_INLINE static void run(const Stretch<Element>* of_call, Rows<Result> y, const Rule* given) {
    const Stretch<Element> stretch = *of_call;
    const Rule rule = *given;
    for (Index first = 0; first < stretch.positions; first += height) {
      const Index top = lesser(first, greater(0, stretch.positions - height));
      for_each_vector<V>(stretch.channels, [&](Index channel, Index count) SOFIE_INLINE_LAMBDA {
        const SomeLanes lanes{count};
        V sums[height], total_weight = 0.0F;
        SOFIE_UNROLL
        for (int r = 0; r < height; ++r) sums[r] = Rule::template start<V>();
        for (Index tap = 0; tap < stretch.tap_count; ++tap) {
          const V weight = rule.template weight<V>(tap, channel, lanes);
          if constexpr (Rule::sums_weights) total_weight = total_weight + weight;
          const Rows<const Element> x{stretch.taps[tap][top] + channel, stretch.taps[tap].stride};
          SOFIE_UNROLL
          for (int r = 0; r < height; ++r) sums[r] = Rule::add(sums[r], Rule::template pixel<V>(x[r], lanes), weight);
        }
        Index rows[height];
        SOFIE_UNROLL
        for (int r = 0; r < height; ++r) rows[r] = stretch.first_row + top + r;
        const auto results = rule.finish_tile(sums, total_weight, rows, channel, lanes);
        SOFIE_UNROLL
        for (int r = 0; r < height; ++r)
          if (top + r >= first) results.store(y[rows[r]] + channel, sums[r], rows[r]);
      });
    }
  }
};

/// The positions of which no tap is padding.
inline Range interior(const Axis& axis) {
  const Index first = ceil_div(greater(axis.pad, 0), axis.stride);
  return {first, floor_div(axis.extent + axis.pad - axis.reach(1), axis.stride) + 1};
}

template <class T>
void locate_taps(const Window& window, const Index (&at)[3], const T* image, Index step, const T* fillers,
                 Rows<const T>* taps) {
  for (Index tap = 0; tap < window.taps(); ++tap) taps[tap] = {fillers, 0};
  window.for_each_tap(at[0], at[1], at[2], [&](Index tap, Index pixel) { taps[tap] = {image + pixel, step}; });
}

template <class T>
const T* row_of(Worker& worker, Index channels, T value) {
  T* const row = worker.numbers.take<T>(channels);
  for (Index c = 0; c < channels; ++c) row[c] = value;
  return row;
}

template <class Rule, class Element>
void slide(Worker& worker, const Window& window, Range lines, Rows<typename Rule::Result> y, const Element* x,
           const Rule& rule) {
  constexpr int height = 6;
  const Element* const fillers = row_of(worker, window.channels, hidden_constant(rule.filler));
  auto* const taps = worker.indices.take<Rows<const Element>>(window.taps());
  const int inner = window.axes[2].positions > 1 ? 2 : window.axes[1].positions > 1 ? 1 : 0;
  const Axis& along = window.axes[inner];
  const Range inside = interior(along);

  const Index rows = (lines.last - lines.first) * window.line_positions();
  Index image = lines.first / greater(window.axes[0].positions, 1),
        at[3] = {lines.first - image * window.axes[0].positions};
  for (Index row = 0; row < rows;) {
    const Index whole =
        at[inner] >= inside.first ? lesser(lesser(inside.last, along.positions) - at[inner], rows - row) : 0;
    const Stretch<Element> stretch{taps, window.taps(), window.channels, row, greater(whole, 1)};
    locate_taps(window, at, x + image * window.batch_stride, along.stride * along.image_stride, fillers, taps);
    if (stretch.positions >= height) {
      dispatch<Kernel<height>, NumberOf<Rule>>(worker.isa, &stretch, y, &rule);
    } else {
      dispatch<Kernel<1>, NumberOf<Rule>>(worker.isa, &stretch, y, &rule);
    }
    row += stretch.positions;
    at[inner] += stretch.positions;
    for (int i = inner; i >= 0 && at[i] == window.axes[i].positions; --i) {
      at[i] = 0;
      ++(i > 0 ? at[i - 1] : image);
    }
  }
}

}  // namespace channelwise_detail

/// The weights have a row of channels per tap.
template <class T>
SOFIE_NOINLINE void depthwise_conv(Worker& worker, const Window& window, Range lines, Rows<T> y, const T* x,
                                   Rows<const T> weights, const FinishOf<T>& finish = {}) {
  channelwise_detail::slide(worker, window, lines, y, x, channelwise_detail::Weighted<T>{{}, weights, finish});
}

template <class R, class T>
SOFIE_NOINLINE void pool(Worker& worker, const Window& window, Range lines, Rows<T> y, const T* x) {
  channelwise_detail::slide(worker, window, lines, y, x, channelwise_detail::Pooled<R, T>{});
}

}  // namespace sofie_runtime
