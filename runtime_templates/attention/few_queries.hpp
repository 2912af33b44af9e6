// Attention for one query at a time, as when a model decodes from a cache. The lanes hold keys, and then columns.
//
// Each sum has the order that attention.hpp gives it, so the bits are the same.
#pragma once

#include "runtime_templates/attention/attention.hpp"
#include "runtime_templates/simd/prefetch.hpp"

namespace sofie_runtime {

namespace attention_detail {

/// Adds to y the rows of x, each times its factor. y has room for whole vectors.
template <class T>
struct RowSum {
  T* y;
  Rows<const T> x;
  const T* factors;
  Index factor_step, rows, length;
};

struct AddRows {
  /// A cache has left the processor's by the time that its layer runs again.
  static constexpr Index rows_ahead = 8;

  template <class V, int width = 8>
  SOFIE_INLINE static void add(const RowSum<NumberOf<V>>& p, Index first) {
    constexpr Index per_line = cache_line / Index{sizeof(NumberOf<V>)};
    const auto ahead = static_cast<std::uintptr_t>(rows_ahead * p.x.stride) * sizeof(NumberOf<V>);
    for (; first + (width > 1 ? width * V::lanes : 1) <= p.length; first += width * V::lanes) {
      const Index count = width > 1 ? V::lanes : lesser(V::lanes, p.length - first);
      V sums[width];
      SOFIE_UNROLL
      for (int i = 0; i < width; ++i) sums[i] = V::load(p.y + first + i * V::lanes);
      for (Index row = 0; row < p.rows; ++row) {
        const NumberOf<V>* const x = p.x[row] + first;
        const V factor = p.factors[row * p.factor_step];
        SOFIE_UNROLL
        for (int i = 0; i < width; ++i) {
          if (i * V::lanes % per_line == 0)
            prefetch<Cache::second>(bit_cast<const void*>(bit_cast<std::uintptr_t>(x + i * V::lanes) + ahead));
          sums[i] = fma(load_padded<V>(x + i * V::lanes, count), factor, sums[i]);
        }
      }
      SOFIE_UNROLL
      for (int i = 0; i < width; ++i) sums[i].store(p.y + first + i * V::lanes);
    }
    if constexpr (width > 1) add<V, width / 2>(p, first);
  }

  template <class V>
  SOFIE_INLINE static void run(RowSum<NumberOf<V>> sum) {
    add<V>(sum, 0);
  }
};

/// Lanes past the last key repeat another, so they raise no flag of their own.
template <class V>
struct Query {
  using T = NumberOf<V>;

  const Head<T>& head;
  Index query;
  T* scores = head.scores.data;
  Index keys = head.shape.keys;

  template <class X>
  SOFIE_INLINE V operand(Grid<const X> x, Index first) const {
    return Spaced<X>{&x(query, 0), 0, x.step}.template load<V>(first, lesser(V::lanes, keys - first));
  }

  /// Keys with a row for each feature are read as a few long streams at a time. Others are transposed on the way.
  SOFIE_INLINE void multiply() const {
    const Index depth = head.shape.depth, step = head.q.step;
    const T* const q = &head.q(query, 0);
    fill_floats(scores, V(0.0F), round_up(keys, V::lanes));
    if (head.keys.stride == 1) {
      for (Index first = 0; first < depth; first += AddRows::rows_ahead) {
        const Rows<const T> features{&head.keys(0, first), head.keys.step};
        const Index count = lesser(AddRows::rows_ahead, depth - first);
        V::template call<AddRows>(RowSum<T>{scores, features, q + first * step, step, count, keys});
      }
      return;
    }
    for (Index first = 0; first < keys; first += V::lanes) {
      T* const plane = head.features.data;
      V::template call<ToPlane>(plane, &head.keys, Range{first, lesser(keys, first + V::lanes)}, Range{0, depth});
      V::template call<AddRows>(
          RowSum<T>{scores + first, {plane, V::lanes}, q, step, depth, lesser(V::lanes, keys - first)});
    }
  }

  /// Returns the highest score, in each lane.
  template <class F, class... X>
  SOFIE_INLINE V score(const F f, const X&... x) const {
    V peak = -infinite<V>();
    for (Index i = 0; i < keys; i += V::lanes) {
      const V result = f.template apply<V>(V::load(scores + i), operand(x.x, i)...);
      result.store(scores + i);
      peak = at_least(peak, result);
    }
    T lanes[V::lanes];
    peak.store(lanes);
    for (const T lane : lanes) peak = at_least(peak, V(lane));
    return peak;
  }

  /// Returns their total, in each lane.
  SOFIE_INLINE V take_powers(const V& peak) const {
    // As in Band::drop_blind.
    const bool is_blind = head.weighing.drops_blind && lane_bits(peak == -infinite<V>()) != 0;
    const V shift = pinned(is_blind ? V(0.0F) : peak);
    for (Index i = 0; i < keys; i += V::lanes) Power<V>::of(V::load(scores + i) - shift).value().store(scores + i);
    ScalarOf<T> total = is_blind ? 1.0F : 0.0F;
    for (Index i = 0; i < keys; ++i) total = total + ScalarOf<T>(scores[i]);
    return total.raw;
  }

  template <class F, class... X>
  SOFIE_INLINE void attend(const F& f, const X&... x) const {
    multiply();
    const V total = take_powers(score(f, x...));
    const bool divides_first = head.weighing.divides_first;
    const bool is_dropped = head.weighing.drops_nans && lane_bits(is_nan(total)) != 0;
    const V reciprocal = 1.0F / total;
    for (Index i = 0; i < keys && (divides_first || is_dropped); i += V::lanes) {
      const V weight = is_dropped ? V(0.0F) : softmax_share(V::load(scores + i), total, reciprocal);
      reweighed(f, weight, operand(x.x, i)...).store(scores + i);
    }

    const Index columns = head.shape.columns;
    T* const sums = head.sums.data;
    fill_floats(sums, V(0.0F), round_up(columns, V::lanes));
    V::template call<AddRows>(RowSum<T>{sums, {head.values.data, head.values.stride}, scores, 1, keys, columns});
    const V factor = divides_first ? V(1.0F) : is_dropped ? V(0.0F) : reciprocal;
    for (Index i = 0; i < columns; i += V::lanes)
      store_some(head.y[query] + i, V::load(sums + i) * factor + V(0.0F), lesser(V::lanes, columns - i));
  }
};

struct EachQuery {
  template <class V, class... Function>
  SOFIE_INLINE static void run(const Head<NumberOf<V>>* head, const Function*... function) {
    for (Index query = 0; query < head->shape.queries; ++query) Query<V>{*head, query}.attend(*function...);
  }
};

}  // namespace attention_detail

/// As `attention`, which it calls unless that would leave most lanes empty.
template <class F, bool may_hide, class T = float, class... X>
SOFIE_NOINLINE void few_queries_attention(Worker& worker, AttentionShape shape, Rows<T> y, Grid<const T> q,
                                          Grid<const T> k, Grid<const T> v, Weighing weighing, F f, X... x) {
  const Index few = k.step == 1 ? 4 : 1;
  if (shape.queries > few || shape.keys == 0 || v.step != 1)
    return attention<F, may_hide, T>(worker, shape, y, q, k, v, weighing, f, x...);
  attention_detail::Head<T> head{shape, y, q, {k.data, k.step, k.stride}, v, weighing};
  attention_detail::take_memory(worker, head, sizeof...(x));
  dispatch<attention_detail::EachQuery, T>(worker.isa, &std::as_const(head), &std::as_const(f), &std::as_const(x)...);
}

}  // namespace sofie_runtime
