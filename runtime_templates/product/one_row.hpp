// The product of a single row with a packed matrix, with the bits of tiles.hpp.
//
// Reading the matrix, or waiting for each sum's last term, is what takes the time. So if the matrix is finite, its rows
// that meet a zero are left out.
#pragma once

#include "runtime_templates/product/finish.hpp"
#include "runtime_templates/product/tile_sums.hpp"

namespace sofie_runtime {

namespace one_row_detail {

template <class T>
struct RowProduct {
  Index depth, columns;
  T* y;
  const Grid<const T>& a;
  const T* b;
  const FinishOf<T>& finish;
  Index terms;         ///< The number of positions.
  const T* positions;  ///< Of the elements of `a` that count, as the bits of integers. Null for all.
};

/// Stores the unfinished sums of `width` vectors of columns.
template <class Arithmetic, class V, int width, class T>
SOFIE_INLINE void add_up(const RowProduct<T>& p, Index column, T* to) {
  const Strip<V, width> b(p.b, p.depth, column);
  V sums[width];
  SOFIE_UNROLL
  for (int v = 0; v < width; ++v) sums[v] = 0.0F;
  const auto add_terms = [&](const T* step, Index k) SOFIE_INLINE_LAMBDA {
    const V element = Arithmetic::template left<V>(step);
    SOFIE_UNROLL
    for (int v = 0; v < width; ++v) sums[v] = Arithmetic::add(element, b.at(k, v), sums[v]);
  };
  if (p.positions != nullptr) {
    for (Index i = 0; i < p.terms; ++i) {
      const Index k = bit_cast<std::make_signed_t<BitsOf<T>>>(p.positions[i]);
      add_terms(p.a.data + k, k);
    }
  } else {
    for (Index k = 0; k < p.depth; ++k) add_terms(&p.a(0, k), k);
  }
  SOFIE_UNROLL
  for (int v = 0; v < width; ++v) sums[v].store(to + v * V::lanes);
}

template <class V, class T>
SOFIE_INLINE void store_finished(const RowProduct<T>& p, Index column, Index columns, const T* sums) {
  for_each_vector<V>(columns, [&](Index i, Index count) SOFIE_INLINE_LAMBDA {
    const V biased = V::load(sums + i) + p.finish.template bias_at<V>(column + i, count);
    store_some(p.y + column + i, p.finish.after_bias(biased, 0, column + i, count), count);
  });
}

/// Finishes the sums that `add_up(column, columns, to)` stores for each strip. A recurrent cell's matrix that outgrows
/// a cache is gone through to and fro, so that a call starts with what the last one left there.
template <class V, int vectors, class T, class AddUp>
SOFIE_INLINE void for_each_strip(const RowProduct<T>& p, bool backwards, const AddUp& add_up) {
  constexpr Index width = Index{vectors} * V::lanes;
  const Index last = (p.columns - 1) / width * width;
  alignas(V) T sums[width];
  for (Index done = 0; done < p.columns; done += width) {
    const Index column = backwards ? last - done : done, columns = lesser(width, p.columns - column);
    add_up(column, columns, sums);
    store_finished<V>(p, column, columns, sums);
  }
}

/// In vectors: enough sums to hide the latency of a multiply-add.
template <class V>
inline constexpr int widest_strip = is_tuned<V> ? 8 : 4;

/// Lists the elements that are not zero, if enough are.
template <class Arithmetic, class V, class T>
SOFIE_INLINE void skip_zeros(RowProduct<T>& p, T* positions) {
  // A sample is enough to tell the output of a ReLU from anything else.
  const T* const a = p.a.data;
  unsigned zeros = 0;
  for (int k = 0; k < 16; k += V::lanes) zeros |= lane_bits(Arithmetic::are_zero(V::load(a + k)));
  if (zeros == 0) return;
  V places = lane_positions<V>();
  Index terms = 0;
  for_each_vector<V>(p.depth, [&](Index k, Index count) SOFIE_INLINE_LAMBDA {
    terms += store_chosen(places, lane_bits(!Arithmetic::are_zero(load_some<V>(a + k, count))), positions + terms);
    places = bits_add(places, V::from_bits(V::lanes));
  });
  p.terms = terms;
  p.positions = positions;
}

template <class Arithmetic, Index... widths>
struct Kernel {
  template <class V>
  static constexpr Index next(Index left) {
    return lesser(left, widest_strip<V>);
  }

  template <class V, int width = widest_strip<V>, class T>
  SOFIE_INLINE static void add_up_strip(const RowProduct<T>& p, [[maybe_unused]] Index column, Index vectors,
                                        [[maybe_unused]] T* to) {
    if constexpr (has_strip<Kernel, V, widths...>(width)) {
      if (vectors == width) return add_up<Arithmetic, V, width>(p, column, to);
    }
    if constexpr (width > 1) add_up_strip<V, width - 1>(p, column, vectors, to);
  }

  template <class V, class T>
  SOFIE_INLINE static void run(RowProduct<T>* p, T* positions, bool backwards) {
    if (positions != nullptr) skip_zeros<Arithmetic, V>(*p, positions);
    for_each_strip<V, widest_strip<V>>(*p, backwards, [&](Index column, Index columns, T* to) SOFIE_INLINE_LAMBDA {
      add_up_strip<V>(*p, column, ceil_div(columns, V::lanes), to);
    });
  }
};

}  // namespace one_row_detail

/// Room to list the row's elements that are not zero, or null if that would not pay or would lose a NaN.
template <class T>
T* room_for_positions(Worker& worker, Index depth, const Grid<const T>& a, const T* packed) {
  // Timed with half of the elements zero at random, listing them loses at a depth of 16, and gains a seventh at 32.
  const bool pays = depth >= 32 && depth <= std::numeric_limits<std::int32_t>::max() && a.step == 1;
  return pays && is_known_finite(packed) ? worker.indices.take<T>(depth + widest_vector) : nullptr;
}

template <Index... widths, class T>
void multiply_row(Worker& worker, Index depth, Index columns, T* y, const Grid<const T>& a, const T* packed,
                  const FinishOf<T>& finish, T* positions) {
  one_row_detail::RowProduct<T> product{depth, columns, y, a, packed, finish, 0, nullptr};
  dispatch<one_row_detail::Kernel<FusedProductsOf<T>, widths...>, T>(worker.isa, &product, positions,
                                                                     worker.backwards = !worker.backwards);
}

}  // namespace sofie_runtime
