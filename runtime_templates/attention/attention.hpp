// softmax(f(q k, others...)) v for one head, a few queries at a time, so that the scores are never all in memory.
//
// Each query has a lane, so nothing is combined across lanes. Its powers are summed in the order of the keys. A key is
// left out only where its power is sure to be 0 and its value is finite, so leaving it out changes no bit.
#pragma once

#include "runtime_templates/attention/powers.hpp"
#include "runtime_templates/attention/reweighing.hpp"
#include "runtime_templates/attention/scores.hpp"
#include "runtime_templates/kernels/reductions.hpp"
#include "runtime_templates/product/shape.hpp"

namespace sofie_runtime {

namespace attention_detail {

template <class T>
struct Head {
  AttentionShape shape;
  Rows<T> y;
  Grid<const T> q, keys, values;  ///< Each has a row for each query or key.
  Weighing weighing;
  // The worker's memory.
  Rows<T> features{}, scores{}, sums{};
  T *copies = nullptr, *room = nullptr;
  Range* blocks = nullptr;  ///< What is left of each block of keys.
  T bound = 0;              ///< See `compact`.
};

/// Copies a matrix to rows without gaps, and finds its largest magnitude. NaN counts as larger than infinity.
struct Compact {
  template <class V>
  SOFIE_INLINE static void run(NumberOf<V>* to, Grid<const NumberOf<V>> x, Index rows, Index columns,
                               NumberOf<V>* largest) {
    using S = ScalarOf<NumberOf<V>>;
    V negated = 0.0F;
    for (Index row = 0; row < rows; ++row, to += columns)
      for_each_vector<V>(columns, [&](Index i, Index count) SOFIE_INLINE_LAMBDA {
        const V part = Spaced<NumberOf<V>>{&x(row, 0), 0, x.step}.template load<V>(i, count);
        part.store(to + i);
        negated = bits_lesser(negated, bits_sub(V(0.0F), abs(part)));
      });
    NumberOf<V> lanes[V::lanes];
    bits_sub(V(0.0F), negated).store(lanes);
    *largest = 0;
    for (const NumberOf<V> lane : lanes) *largest = bits_less(S(*largest), S(lane)) ? lane : *largest;
  }
};

/// Turns the scores of up to a block of keys into powers, and adds those to the totals.
struct Powers {
  template <class V>
  SOFIE_INLINE static void run(NumberOf<V>* plane, Index keys, const NumberOf<V>* peaks, NumberOf<V>* totals) {
    V scales[block_keys], total = V::load(totals);
    const V peak = V::load(peaks);
    for (Index key = 0; key < keys; ++key) {
      const Power<V> power = Power<V>::of(V::load(plane + key * V::lanes) - peak);
      scales[key] = power.scale;
      power.fraction.store(plane + key * V::lanes);
    }
    for (Index key = 0; key < keys; ++key) {
      const V power = Power<V>{scales[key], V::load(plane + key * V::lanes)}.value();
      power.store(plane + key * V::lanes);
      total = total + power;
    }
    total.store(totals);
  }
};

/// The queries that go through the kernels together.
template <class V>
struct Band {
  using T = NumberOf<V>;

  SOFIE_INLINE Band(const Head<T>& of_head, Range own) : head(of_head), queries(own) {}

  const Head<T>& head;
  Range queries;
  Index planes = ceil_div(queries.last - queries.first, V::lanes), blocks = ceil_div(head.shape.keys, block_keys);
  T peaks[most_queries], totals[most_queries], limits[most_queries];

  SOFIE_INLINE Range queries_of(Index plane) const {
    const Index first = queries.first + plane * V::lanes;
    return {first, lesser(queries.last, first + V::lanes)};
  }
  SOFIE_INLINE T* scores_at(Index plane, Index key) const { return head.scores[plane] + key * V::lanes; }

  /// Below its limit, a score's power is 0, since the query's peak is at least its lowest possible score for any key.
  /// The first and the last key, and those at the places of the queries, are the likeliest not to be hidden.
  template <class... Function>
  SOFIE_INLINE void find_limits(T bound, const Function&... function) {
    const Index last = head.shape.keys - 1, shift = head.shape.keys - head.shape.queries;
    for (Index plane = 0; plane < planes; ++plane) {
      const Range own = queries_of(plane);
      T* const limit = limits + plane * V::lanes;
      (-infinite<V>()).store(limit);
      for (const Index place : {Index{0}, last, own.first + shift, own.last - 1 + shift}) {
        const Index key = greater(place, 0);
        V(-bound).store(scores_at(plane, 0));
        const Pairs pairs{own, {key, key + 1}};
        V::template call<Score>(&pairs, scores_at(plane, 0), limit, head.room, function...);
      }
      (V::load(limit) + Power<V>::least).store(limit);
    }
  }

  template <class... Function>
  SOFIE_INLINE Range trimmed(Range keys, T bound, const Function&... function) const {
    Range needed{keys.last, keys.first};
    for (Index plane = 0; plane < planes && (needed.first > keys.first || needed.last < keys.last); ++plane) {
      Pairs pairs{queries_of(plane), keys};
      V::template call<Trim>(&pairs, bound, &limits[plane * V::lanes], head.room, function...);
      if (pairs.keys.first < pairs.keys.last)
        needed = {lesser(needed.first, pairs.keys.first), greater(needed.last, pairs.keys.last)};
    }
    return needed;
  }

  template <class... Function>
  SOFIE_INLINE void score(Range keys, const Function&... function) {
    const Grid<const T> rows{&head.keys(keys.first, 0), head.keys.stride, head.keys.step};
    multiply_planes<V>(planes, {{scores_at(0, keys.first), head.scores.stride},
                                {head.features.data, head.features.stride},
                                rows,
                                keys.last - keys.first,
                                head.shape.depth,
                                false});
    for (Index plane = 0; plane < planes; ++plane) {
      const Pairs pairs{queries_of(plane), keys};
      V::template call<Score>(&pairs, scores_at(plane, keys.first), &peaks[plane * V::lanes], head.room, function...);
    }
  }

  template <class F>
  SOFIE_INLINE void for_each_block(const F& f) const {
    for (Index block = 0; block < blocks; ++block)
      if (const Range keys = head.blocks[block]; keys.first < keys.last) f(keys);
  }

  SOFIE_INLINE void take_powers(Range keys) {
    for (Index plane = 0; plane < planes; ++plane)
      V::template call<Powers>(scores_at(plane, keys.first), keys.last - keys.first,
                               &std::as_const(peaks)[plane * V::lanes], &totals[plane * V::lanes]);
  }

  SOFIE_INLINE void divide_powers(Range keys) const {
    for (Index plane = 0; plane < planes; ++plane) {
      const V total = V::load(totals + plane * V::lanes), reciprocal = 1.0F / total;
      for (Index key = keys.first; key < keys.last; ++key)
        softmax_share(V::load(scores_at(plane, key)), total, reciprocal).store(scores_at(plane, key));
    }
  }

  /// The zeros are multiplied all the same, since a value may be NaN. Earlier blocks are cancelled by the last factor.
  SOFIE_INLINE void drop_nans(Range keys) const {
    for (Index plane = 0; plane < planes; ++plane) {
      const auto is_dropped = is_nan(V::load(totals + plane * V::lanes));
      if (lane_bits(is_dropped) == 0) continue;
      for (Index key = keys.first; key < keys.last; ++key)
        select(is_dropped, V(0.0F), V::load(scores_at(plane, key))).store(scores_at(plane, key));
    }
  }

  /// With a peak of 0 their powers are 0, and with a total of 1 so are their weights.
  SOFIE_INLINE void drop_blind() {
    for (Index i = 0; i < planes * V::lanes; i += V::lanes) {
      const auto is_blind = V::load(peaks + i) == -infinite<V>();
      select(is_blind, V(0.0F), V::load(peaks + i)).store(peaks + i);
      select(is_blind, V(1.0F), V(0.0F)).store(totals + i);
    }
  }

  template <class F, class... X>
  SOFIE_INLINE void reweigh([[maybe_unused]] Range keys, [[maybe_unused]] const F* f,
                            [[maybe_unused]] const X*... x) const {
    if constexpr (reweighs<F>)
      for (Index plane = 0; plane < planes; ++plane) {
        const Pairs pairs{queries_of(plane), keys};
        V::template call<Reweigh>(&pairs, scores_at(plane, keys.first), head.room, &f->of_weights, x...);
      }
  }

  template <class... Function>
  SOFIE_INLINE void weigh_values(const Function&... function) {
    if (head.weighing.drops_blind) drop_blind();
    const Index columns = head.shape.columns;
    const bool divides_first = head.weighing.divides_first;
    for (Index plane = 0; plane < planes; ++plane) fill_floats(head.sums[plane], V(0.0F), (columns + 7) * V::lanes);
    if (divides_first) for_each_block([&](Range keys) SOFIE_INLINE_LAMBDA { take_powers(keys); });
    for_each_block([&](Range keys) SOFIE_INLINE_LAMBDA {
      divides_first ? divide_powers(keys) : take_powers(keys);
      if (head.weighing.drops_nans) drop_nans(keys);
      reweigh(keys, function...);
      const Grid<const T> rows{&head.values(keys.first, 0), head.values.step, head.values.stride};
      multiply_planes<V>(
          planes,
          {head.sums, {scores_at(0, keys.first), head.scores.stride}, rows, columns, keys.last - keys.first, true});
    });
    for (Index plane = 0; plane < planes; ++plane) {
      const V total = V::load(totals + plane * V::lanes);
      const V factor = select(is_nan(head.weighing.drops_nans && !divides_first ? total : V(0.0F)), V(0.0F),
                              1.0F / pinned(divides_first || blocks == 0 ? V(1.0F) : total));
      // As after any product, -0 becomes +0.
      for (T *sum = head.sums[plane], *const end = sum + columns * V::lanes; sum != end; sum += V::lanes)
        (V::load(sum) * factor + V(0.0F)).store(sum);
      const Range own = queries_of(plane);
      V::template call<FromPlane>(Rows<T>{head.y[own.first], head.y.stride}, head.sums[plane], own.last - own.first,
                                  columns);
    }
  }
};

/// Gives the keys and values rows without gaps, which a cache holds better. Returns a bound on the magnitude of any
/// product of a query and a key, or 0 if something is too large or not finite.
template <class V>
SOFIE_INLINE NumberOf<V> compact(Head<NumberOf<V>>& head, bool needs_bound) {
  using S = ScalarOf<NumberOf<V>>;
  const auto [queries, depth, keys, columns] = head.shape;
  NumberOf<V>* const values = head.copies + keys * depth;
  NumberOf<V> largest[3] = {};
  if (needs_bound) V::template call<Compact>(head.copies, head.q, queries, depth, &largest[0]);
  V::template call<Compact>(head.copies, head.keys, keys, depth, &largest[1]);
  V::template call<Compact>(values, head.values, keys, columns, &largest[2]);
  head.keys = {head.copies, depth, 1};
  head.values = {values, columns, 1};
  for (const NumberOf<V> magnitude : largest)
    if (!needs_bound || !bits_less(S(magnitude), S(0x1p20F))) return 0;
  // The rest is for rounding.
  return mul(mul(largest[0], largest[1]), 1.125F * static_cast<NumberOf<V>>(depth)) + 1.0F;
}

struct Compaction {
  template <class V>
  SOFIE_INLINE static void run(Head<NumberOf<V>>* head, bool needs_bound) {
    head->bound = compact<V>(*head, needs_bound);
  }
};

template <bool may_hide>
struct Kernel {
  template <class V, class... Function>
  SOFIE_INLINE static void run(const Head<NumberOf<V>>* given, Range queries, Function... function) {
    const Head<NumberOf<V>>& head = *given;
    const AttentionShape shape = head.shape;
    [[maybe_unused]] const NumberOf<V> bound = head.bound;
    for (Index first = queries.first, planes = 0; first < queries.last; first += planes * V::lanes) {
      // A plane that is left over would have too few sums to fill the pipelines.
      const Index left = ceil_div(queries.last - first, V::lanes);
      planes = lesser(left == 4 ? 2 : left, planes_of<V>);
      Band<V> band{head, {first, lesser(queries.last, first + planes * V::lanes)}};
      for (Index plane = 0; plane < planes; ++plane) {
        V::template call<ToPlane>(head.features[plane], &head.q, band.queries_of(plane), Range{0, shape.depth});
        V(0.0F).store(band.totals + plane * V::lanes);
        (-infinite<V>()).store(band.peaks + plane * V::lanes);
      }
      if constexpr (may_hide)
        if (bound > 0) band.find_limits(bound, function...);
      for (Index block = 0; block < band.blocks; ++block) {
        Range keys{block * block_keys, lesser(shape.keys, (block + 1) * block_keys)};
        if constexpr (may_hide)
          if (bound > 0) keys = band.trimmed(keys, bound, function...);
        head.blocks[block] = keys;
        if (keys.first < keys.last) band.score(keys, function...);
      }
      band.weigh_values(function...);
    }
  }
};

template <class T>
SOFIE_NOINLINE void take_memory(Worker& worker, Head<T>& head, Index operands) {
  const auto [queries, depth, keys, columns] = head.shape;
  // A tile may reach past the end. An odd number of cache lines keeps the planes in different sets.
  const auto plane = [](Index length) { return (round_up(length, 16) + 9) * (64 / Index{sizeof(T)}); };
  const Index planes = most_planes * (plane(depth) + plane(keys) + plane(columns)), room = operands * staging_size;
  const Index copies = queries > block_keys ? greater(queries * depth, keys * (depth + columns)) + 16 : 0;
  head.room = worker.numbers.take<T>(room + planes + copies);
  head.features = {head.room + room, plane(depth)};
  head.sums = {head.features[most_planes], plane(columns)};
  head.scores = {head.sums[most_planes], plane(keys)};
  head.copies = head.scores[most_planes];
  head.blocks = worker.indices.take<Range>(ceil_div(keys, block_keys));
}

}  // namespace attention_detail

/// k is [depth, keys]. `may_hide` promises that f never falls as the product grows, and that a weight of 0
/// stays 0.
template <class F, bool may_hide, class T = float, class... X>
SOFIE_NOINLINE void attention(Worker& worker, AttentionShape shape, Rows<T> y, Grid<const T> q, Grid<const T> k,
                              Grid<const T> v, Weighing weighing, F f, X... x) {
  using namespace attention_detail;
  Head<T> head{shape, y, q, {k.data, k.step, k.stride}, v, weighing};
  take_memory(worker, head, sizeof...(x));
  if (shape.keys > block_keys && shape.queries > block_keys && shape.depth < 1 << 16)
    dispatch<Compaction, T>(worker.isa, &head, may_hide);
  // Each stretch of queries ends with a vector that is only partly filled.
  const Index query_cost = shape.keys * (shape.depth + shape.columns + 16) / 16;
  for_distinct_rows(
      worker, {0, shape.queries}, {query_cost, 8 * query_cost + 2500},
      [&](Index first) {
        return RowOperands<1 + sizeof...(x), 1>{{bytes_of_rows(q, first, shape.depth), x.bytes(first, shape.keys)...},
                                                {{y[first], y.stride, shape.columns}}};
      },
      [&](Index first, Index count) {
        dispatch<Kernel<may_hide>, T>(worker.isa, &std::as_const(head), Range{first, first + count}, &std::as_const(f),
                                      &std::as_const(x)...);
      });
}

}  // namespace sofie_runtime
