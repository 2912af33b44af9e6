// top_k for floats and small k, as in a search for nearest neighbours. It neither sorts nor branches on values.
//
// One pass finds a threshold that at least k elements meet, and a second collects those candidates. The place of each
// is then the number of candidates that beat it. Rows with NaN or very many ties are left to the general kernel.
#pragma once

#include "runtime_templates/kernels/reductions.hpp"
#include "runtime_templates/kernels/top_k.hpp"

namespace sofie_runtime {

namespace top_few_detail {

inline constexpr Index most_k = 64, capacity = 256, slack = 32;

/// Keys are the values, negated if need be so that the smallest is best.
template <class V>
struct Selector {
  const float* x;
  Index length;
  V sign;
  float keys[capacity + slack], places[capacity + slack], positions[capacity + slack];

  SOFIE_INLINE V key_at(Index i, Index count) const {
    const V key = bits_xor(load_some<V>(x + i, count), sign);
    return count == V::lanes ? key : select(V::first_lanes(count), key, infinite<V>());
  }

  /// For each key, how many are smaller.
  SOFIE_INLINE void count_places(Index count) {
    for (Index i = 0; i < count; i += 2 * V::lanes) {
      const V own[2] = {V::load(keys + i), V::load(keys + i + V::lanes)};
      V place[2] = {0.0F, 0.0F};
      for (Index j = 0; j < count; ++j) {
        SOFIE_UNROLL
        for (int v = 0; v < 2; ++v) place[v] = select(V(keys[j]) < own[v], place[v] + V(1.0F), place[v]);
      }
      place[0].store(places + i);
      place[1].store(places + i + V::lanes);
    }
  }

  /// The k-th best among the winners of about 2k groups of elements.
  SOFIE_INLINE float threshold(Index k) {
    const Index groups = round_up(2 * k, 2 * V::lanes);
    if (length < 2 * groups) return infinite<V>().first();
    for (Index group = 0; group < groups; group += 2 * V::lanes) {
      V best[2] = {infinite<V>(), infinite<V>()};
      for (Index i = group; i + 2 * V::lanes <= length; i += groups) {
        SOFIE_UNROLL
        for (int v = 0; v < 2; ++v) best[v] = at_most(best[v], key_at(i + v * V::lanes, V::lanes));
      }
      best[0].store(keys + group);
      best[1].store(keys + group + V::lanes);
    }
    count_places(groups);
    V limit = -infinite<V>();
    for (Index i = 0; i < groups; i += V::lanes)
      limit = select(V::load(places + i) < V(static_cast<float>(k)), at_least(limit, V::load(keys + i)), limit);
    return across_lanes<Maximum, V::lanes / 2>(limit).first();
  }

  /// The number of candidates, or more than `capacity` to give up.
  SOFIE_INLINE Index collect(float limit) {
    Index found = 0;
    for_each_vector<V>(length, [&](Index i, Index count) SOFIE_INLINE_LAMBDA {
      // NaN passes too.
      const unsigned bits = lane_bits(!(key_at(i, count) > V(limit))) & ((1U << count) - 1);
      found += store_chosen(V::lane_numbers() + V(static_cast<float>(i)), bits, positions + lesser(found, capacity));
    });
    if (found > capacity) return found;
    bool has_nan = false;
    for (Index i = 0; i < found; ++i) {
      const float value = x[static_cast<Index>(positions[i])];
      keys[i] = bits_xor(Scalar(value), Scalar(sign.first())).raw;
      has_nan |= is_nan(Scalar(value));
    }
    return has_nan ? capacity + 1 : found;
  }
};

struct Kernel {
  template <class V>
  SOFIE_INLINE static void run(Index rows, const Ranking<float>* ranking) {
    const Index k = ranking->k;
    Selector<V> selector{nullptr, ranking->length, V::from_bits(ranking->largest ? 0x80000000U : 0), {}, {}, {}};
    for (Index row = 0; row < rows; ++row) {
      selector.x = ranking->x[row];
      const Index found = selector.collect(selector.threshold(k));
      if (found > capacity) {
        rank_row(*ranking, row);
        continue;
      }
      selector.count_places(found);
      // Equal keys have the same place, and take it and those after it in their own order.
      std::uint16_t ties[capacity], order[capacity];
      for (Index i = 0; i < found; i += 32) std::memset(ties + i, 0, 32 * sizeof *ties);
      for (Index i = 0; i < found; ++i) {
        const auto place = static_cast<Index>(selector.places[i]);
        order[place + ties[place]++] = static_cast<std::uint16_t>(i);
      }
      for (Index i = 0; i < k; ++i) {
        const auto position = static_cast<Index>(selector.positions[order[i]]);
        ranking->indices[row][i] = position;
        ranking->values[row][i] = selector.x[position];
      }
    }
  }
};

}  // namespace top_few_detail

SOFIE_NOINLINE inline void top_few(const Worker& worker, Index rows, const Ranking<float>& ranking) {
  using namespace top_few_detail;
  // Positions are held in floats. A short row needs no threshold, so any k will do.
  const bool suits = ranking.k > 1 && (ranking.k <= most_k || ranking.length <= capacity) && ranking.length < 1 << 24;
  if (!suits) return top_k(rows, ranking);
  dispatch<Kernel>(worker.isa, rows, &ranking);
}

}  // namespace sofie_runtime
