// What turns attention's products into scores: a function as for `map`, and its further operands, such as masks.
#pragma once

#include "runtime_templates/attention/planes.hpp"
#include "runtime_templates/session/repeats.hpp"

namespace sofie_runtime {

namespace attention_detail {

/// The keys that go through the kernels together. Their scores stay in the first-level cache meanwhile.
inline constexpr Index block_keys = 48;
/// For each operand of a plane.
inline constexpr Index staging_size = block_keys * 16;

/// Up to a vector of queries, and up to a block of keys.
struct Pairs {
  Range queries, keys;
};

}  // namespace attention_detail

// The three kinds of operand are matrices [queries, keys] that differ in what they repeat along. `reader` gives a
// function from the number of a key within the pairs to a vector. `bytes` gives what may differ between queries.

template <class T>
struct OfKeys {
  Grid<const T> x;

  RowBytes bytes(Index /*first*/, Index /*keys*/) const { return bytes_of_rows(x, 0, 0); }
  template <class V>
  SOFIE_INLINE auto reader(const attention_detail::Pairs& pairs, NumberOf<V>* /*room*/) const {
    return [from = &x(0, pairs.keys.first), step = x.step](Index key)
               SOFIE_INLINE_LAMBDA { return V(convert<NumberOf<V>>(from[key * step])); };
  }
};

template <class T>
struct OfQueries {
  Grid<const T> x;

  RowBytes bytes(Index first, Index /*keys*/) const { return bytes_of_rows(x, first, 1); }
  template <class V>
  SOFIE_INLINE auto reader(const attention_detail::Pairs& pairs, NumberOf<V>* room) const {
    const Spaced<T> column{&x(pairs.queries.first, 0), 0, x.stride};
    column.template load<V>(0, pairs.queries.last - pairs.queries.first).store(room);
    // The lanes without a query repeat the last, as in a plane.
    for (Index lane = pairs.queries.last - pairs.queries.first; lane < V::lanes; ++lane) room[lane] = room[lane - 1];
    return [room](Index /*key*/) SOFIE_INLINE_LAMBDA { return V::load(room); };
  }
};

template <class T>
struct OfPairs {
  Grid<const T> x;

  RowBytes bytes(Index first, Index keys) const { return bytes_of_rows(x, first, keys); }
  template <class V>
  SOFIE_INLINE auto reader(const attention_detail::Pairs& pairs, NumberOf<V>* room) const {
    V::template call<attention_detail::ToPlane>(room, &x, pairs.queries, pairs.keys);
    return [room](Index key) SOFIE_INLINE_LAMBDA { return V::load(room + key * V::lanes); };
  }
};

namespace attention_detail {

/// Calls `use(score)`, where `score(product, key)` gives the scores of a plane's vector.
template <class V, std::size_t... i, class Use, class F, class... X>
SOFIE_INLINE void with_scores(std::index_sequence<i...> /*numbers*/, [[maybe_unused]] const Pairs& pairs,
                              [[maybe_unused]] NumberOf<V>* room, const Use& use, const F f, const X&... x) {
  [&](const auto&... read) SOFIE_INLINE_LAMBDA {
    use([&](const V& product, [[maybe_unused]] Index key)
            SOFIE_INLINE_LAMBDA { return f.template apply<V>(product, read(key)...); });
  }(x.template reader<V>(pairs, room + i * staging_size)...);
}

/// Turns the products of the pairs into scores, and raises the peaks to them.
struct Score {
  template <class V, class F, class... X>
  SOFIE_INLINE static void run(const Pairs* pairs, NumberOf<V>* plane, NumberOf<V>* peaks, NumberOf<V>* room,
                               const F* f, const X*... x) {
    const auto use = [&](const auto& score) SOFIE_INLINE_LAMBDA {
      // A NaN that the peak passes over reaches the result through the total.
      V peak = V::load(peaks);
      for (Index key = 0, keys = pairs->keys.last - pairs->keys.first; key < keys; ++key, plane += V::lanes) {
        const V result = score(V::load(plane), key);
        result.store(plane);
        peak = at_least(peak, result);
      }
      peak.store(peaks);
    };
    with_scores<V>(std::index_sequence_for<X...>(), *pairs, room, use, *f, *x...);
  }
};

/// Passes the weights of the pairs through a function.
struct Reweigh {
  template <class V, class G, class... X>
  SOFIE_INLINE static void run(const Pairs* pairs, NumberOf<V>* plane, NumberOf<V>* room, const G* g, const X*... x) {
    const auto use = [&](const auto& changed) SOFIE_INLINE_LAMBDA {
      for (Index key = 0, keys = pairs->keys.last - pairs->keys.first; key < keys; ++key, plane += V::lanes)
        changed(V::load(plane), key).store(plane);
    };
    with_scores<V>(std::index_sequence_for<X...>(), *pairs, room, use, *g, *x...);
  }
};

/// Drops the keys at both ends whose scores are below the limits, even for a product as large as `bound`.
struct Trim {
  template <class V, class F, class... X>
  SOFIE_INLINE static void run(Pairs* pairs, NumberOf<V> bound, const NumberOf<V>* limits, NumberOf<V>* room,
                               const F* f, const X*... x) {
    Range left{0, pairs->keys.last - pairs->keys.first};
    const auto use = [&](const auto& score) SOFIE_INLINE_LAMBDA {
      const V limit = V::load(limits);
      const auto is_hidden = [&](Index key)
                                 SOFIE_INLINE_LAMBDA { return lane_bits(!(score(V(bound), key) < limit)) == 0; };
      while (left.first < left.last && is_hidden(left.first)) ++left.first;
      while (left.first < left.last && is_hidden(left.last - 1)) --left.last;
    };
    with_scores<V>(std::index_sequence_for<X...>(), *pairs, room, use, *f, *x...);
    pairs->keys = {pairs->keys.first + left.first, pairs->keys.first + left.last};
  }
};

}  // namespace attention_detail

}  // namespace sofie_runtime
