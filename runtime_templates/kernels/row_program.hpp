// Runs a row program, with the bits of its maps and reductions taken one by one. y may be one of its operands.
//
// A program is a struct whose `apply` asks a Group for its passes. A group has a row for each lane, so that what is
// computed once per row, such as a root, takes one vector. Its rows stay in cache from pass to pass.
#pragma once

#include "runtime_templates/kernels/long_map.hpp"
#include "runtime_templates/kernels/reductions.hpp"

namespace sofie_runtime {

namespace row_program_detail {

/// One for each row of a group. The other lanes repeat the first.
template <class V>
struct Numbers {
  NumberOf<V> at[V::lanes];
};

template <class X>
SOFIE_INLINE X along_row(const X& x) {
  return x;
}

template <class V>
SOFIE_INLINE Repeated<NumberOf<V>> along_row(const Numbers<V>& x) {
  return {x.at, 1};
}

template <class R, class F>
struct Fold {
  template <class V, class... X>
  SOFIE_INLINE static void run(Index rows, Index length, F f, NumberOf<V>* results, X... x) {
    fold_rows<R, V>(rows, length, [&](Index row, Index i, Index count) SOFIE_INLINE_LAMBDA {
      return f.template apply<V>(at_row(x, row).template load<V>(i, count)...);
    }).store(results);
  }
};

template <class V, class Y, bool is_long>
struct Group {
  Index rows, length;
  Rows<Y> y;
  Rows<NumberOf<V>> kept;  ///< Has room for `room` rows of each pass that is kept.
  Index room;

  /// Of an input that has one number for each row.
  template <class T>
  SOFIE_INLINE Numbers<V> numbers(const Repeated<T>& x) const {
    Numbers<V> result;
    Spaced<T>{x.data, 0, x.stride}.template load<V>(0, rows).store(result.at);
    return result;
  }

  template <class F, class... X>
  SOFIE_INLINE Numbers<V> combine(const F& f, const X&... x) const {
    Numbers<V> result;
    f.template apply<V>(V::load(x.at)...).store(result.at);
    return result;
  }

  template <class R, class F, class... X>
  SOFIE_INLINE Numbers<V> fold(const F& f, const X&... x) const {
    Numbers<V> result;
    V::template call<Fold<R, F>>(rows, length, f, &result.at[0], along_row(x)...);
    return result;
  }

  template <class F, class... X>
  SOFIE_INLINE Dense<NumberOf<V>> keep(int place, const F& f, const X&... x) const {
    const Rows<NumberOf<V>> to{kept[place * room], kept.stride};
    V::template call<map_detail::Kernel<F>>(rows, length, f, to, along_row(x)...);
    return {to.data, to.stride};
  }

  template <class F, class... X>
  SOFIE_INLINE void store(const F& f, const X&... x) const {
    using Map = std::conditional_t<is_long, long_map_detail::Kernel<F>, map_detail::Kernel<F>>;
    V::template call<Map>(rows, length, f, y, along_row(x)...);
  }

  SOFIE_INLINE void store_numbers(const Numbers<V>& x) const {
    if (y.stride == 1) return store_some(y.data, V::load(x.at), rows);
    for (Index row = 0; row < rows; ++row) *y[row] = x.at[row];
  }
};

template <class P, bool is_long>
struct Kernel {
  template <class V, class Y, class... X>
  SOFIE_INLINE static void run(Index rows, Index length, const P* program, Rows<Y> y, Rows<NumberOf<V>> kept,
                               Index room, X... x) {
    const Index most = lesser(room, V::lanes);
    for (Index row = 0; row < rows; row += most)
      program->apply(Group<V, Y, is_long>{lesser(most, rows - row), length, {y[row], y.stride}, kept, room},
                     from_row(x, row)...);
  }
};

}  // namespace row_program_detail

/// The operands are those of `map`. One that has a single number for each row is Repeated. With `is_long`, the last
/// pass is a `long_map`.
template <class P, class Y, bool is_long, class... X>
SOFIE_NOINLINE void row_program(Worker& worker, Index rows, Index length, const P& program, Rows<Y> y, X... x) {
  if (length == 0 && P::gives_rows) return;
  // A group fills about half of a first-level cache.
  using T = NumberOf<P>;
  constexpr Index group_size = 16384 / sizeof(T), most_rows = 16;
  const Index stride = round_up(length, 16), room = lesser(most_rows, ceil_div(group_size, greater(stride, 1)));
  T* const kept = P::kept > 0 ? worker.numbers.take<T>(P::kept * (group_size + stride)) : nullptr;
  dispatch<row_program_detail::Kernel<P, is_long>, T>(worker.isa, rows, length, &program, y, Rows<T>{kept, stride},
                                                      room, x...);
}

}  // namespace sofie_runtime
