// The product that quantised layers and convolutions come down to: (a - its zero point) (b - its zero points).
//
// Tiles multiply the bytes as they are. What the zero points change is added when a few rows' sums are requantised.
#pragma once

#include "runtime_templates/bytes/pack.hpp"
#include "runtime_templates/bytes/stage.hpp"
#include "runtime_templates/product/shape.hpp"

namespace sofie_runtime {

struct QuantisedRows {
  ByteRows rows;
  bool is_signed;
  std::int32_t zero_point;
};

namespace byte_detail {

struct Job;

/// The sums of some rows and of one panel's columns.
struct Block {
  Index row, rows, column, width;
  float* sums;
  const float* column_terms;
  const std::uint32_t* row_sums;
};

struct Job {
  Worker& worker;
  const ProductShape& shape;
  const float* packed;
  Rows<void> y;
  const Requantisation& how;
  void (*store)(const Job&, const Block&);

  // These depend on the arithmetic.
  std::uint32_t zero_point = 0;
  bool has_own_terms = false;
};

template <class Y>
struct Store {
  template <class V>
  SOFIE_INLINE static void run(const Job* job, const Block* given) {
    const Block block = *given;
    const Index stride = job->y.stride;
    const Index columns = lesser(block.width, job->shape.columns - block.column);
    for_each_vector<V>(columns, [&](Index i, Index count) SOFIE_INLINE_LAMBDA {
      const auto term = [&](ColumnTerm which) SOFIE_INLINE_LAMBDA {
        return load_words<V>(block.column_terms + static_cast<Index>(which) * block.width + i);
      };
      float* const sums = block.sums + i;
      if (block.row_sums != nullptr)
        for (Index r = 0; r < block.rows; ++r) {
          const V excess = bits_multiply(term(ColumnTerm::zero_point), V::from_bits(block.row_sums[r]));
          store_words(sums + r * block.width, bits_sub(load_words<V>(sums + r * block.width), excess));
        }
      V offset = bits_multiply(term(ColumnTerm::centred_sum), V::from_bits(0U - job->zero_point));
      if (job->has_own_terms) offset = bits_sub(offset, term(ColumnTerm::paired_products));

      const Requantiser<V, Y> requantiser(job->how, block.column + i, count, offset);
      Y* to = static_cast<Y*>(job->y.data) + block.row * stride + block.column + i;
      for (Index r = 0; r < block.rows; ++r, to += stride)
        requantiser.store(to, load_words<V>(sums + r * block.width), block.row + r);
    });
  }
};

template <class Y>
void store_block(const Job& job, const Block& block) {
  dispatch<Store<Y>>(job.worker.isa, &job, &block);
}

/// Rows of the left side, as the tiles read them.
struct Band {
  ByteRows a;
  Index first_row, rows;
  StagedRows staged;
};

/// Goes through the band for one panel of `width` vectors.
template <class Arithmetic, int width>
struct Panel {
  template <class V>
  using Right = typename Arithmetic::template Right<V, width>;

  template <int height, class V>
  SOFIE_INLINE static void tile(float* to, const Band& band, const Right<V>& b, Index row,
                                tile_detail::ReadAhead<V>& ahead) {
    V sums[height][width];
    SOFIE_UNROLL
    for (int i = 0; i < height * width; ++i)
      sums[i / width][i % width] = V::from_bits(Arithmetic::has_own_terms ? band.staged.own_terms[row + i / width] : 0);
    tile_detail::TileSums<Arithmetic, height, width>::accumulate(sums, band.a, b, row, band.rows - row, ahead);
    SOFIE_UNROLL
    for (int i = 0; i < height * width; ++i) store_words(to + i * V::lanes, sums[i / width][i % width]);
  }

  template <class V>
  SOFIE_INLINE static void run(const Job* job, const Band* band, Index column) {
    constexpr int tall = Arithmetic::template tallest<V>(width);
    constexpr Index columns = width * V::lanes;
    const Index steps = band->a.depth();
    const Right<V> b(job->packed, packed_byte_rows(4 * steps), job->shape.first_column + column);
    auto ahead = tile_detail::TileSums<Arithmetic, tall, width>::template what_comes_next<V>(band->a, b.row(0), column,
                                                                                             {0, band->rows});
    alignas(V) float sums[(tile_rows + tall) * columns];
    for (Index first = 0; first < band->rows; first += tile_rows) {
      const Index rows = lesser(tile_rows, band->rows - first);
      // A tile of one row takes about a third of the time of a tall one.
      const Index rest = is_tuned<V> && rows % tall <= tall / 3 ? rows % tall : 0;
      for (Index r = 0; r < rows - rest; r += tall) tile<tall>(sums + r * columns, *band, b, first + r, ahead);
      if constexpr (is_tuned<V>)
        for (Index r = rows - rest; r < rows; ++r) tile<1>(sums + r * columns, *band, b, first + r, ahead);
      const std::uint32_t* const row_sums = band->staged.sums != nullptr ? band->staged.sums + first : nullptr;
      job->store(*job, {band->first_row + first, rows, column, columns, sums, b.row(steps), row_sums});
    }
  }
};

struct Kernel {
  template <class Arithmetic, class V, int width = panel_vectors<V>>
  SOFIE_INLINE static void multiply_panel(const Job& job, const Band& band, Index column) {
    if constexpr (width > 1)
      if (job.shape.columns - column <= (width - 1) * V::lanes)
        return multiply_panel<Arithmetic, V, width - 1>(job, band, column);
    V::template call<Panel<Arithmetic, width>>(&job, &band, column);
  }

  template <class Arithmetic, class V>
  SOFIE_INLINE static void run(Job* given, const QuantisedRows* a) {
    Job& job = *given;
    const QuantisedRows& left = *a;
    const std::uint32_t flips = left.is_signed != Arithmetic::takes_signed ? sign_bits : 0;
    job.zero_point = static_cast<std::uint32_t>(left.zero_point + (flips == 0 ? 0 : left.is_signed ? 128 : -128));
    job.has_own_terms = Arithmetic::has_own_terms;
    const bool needs_sums = has_zero_points(job.packed);
    const bool is_staged = Arithmetic::has_own_terms || flips != 0 || needs_sums;
    const Index run_length = left.rows.run_length;
    const bool is_ragged = run_length % 4 != 0 || (is_staged && left.rows.runs > 1 && run_length < 4 * V::lanes);

    // A band of rows stays in the second-level cache while the panels pass by.
    constexpr Index band_bytes = 192 * 1024, most_rows = 8 * tile_rows;
    const Index steps = ceil_div(job.shape.depth, 4), row_bytes = steps * Arithmetic::step_bytes;
    const Index rows = lesser(most_rows, round_up(1 + band_bytes / greater(row_bytes, 1), tile_rows));
    const Index whole_bytes = is_ragged ? 4 * rows * steps : 0;
    const Index staged_bytes = is_staged ? rows * row_bytes + 8 * widest_vector : 0;
    auto* const memory = job.worker.staged.take<std::uint8_t>(staged_bytes + whole_bytes);
    std::uint32_t own_terms[most_rows + spare_rows], sums[most_rows];

    for (Index first = 0; first < job.shape.rows; first += rows) {
      Band band{left.rows.from(first),
                first,
                lesser(rows, job.shape.rows - first),
                {memory, own_terms, needs_sums ? sums : nullptr}};
      if (is_ragged) band.a = with_whole_words(memory + staged_bytes, band.a, band.rows, flips);
      if (is_staged) {
        V::template call<RowStaging<Arithmetic>>(band.staged, &band.a, band.rows, flips);
        band.a = {{memory, row_bytes, Arithmetic::step_bytes}, steps};
      } else {
        band.a.matrix.step = 4;
        band.a.run_length /= 4;
      }
      for (Index column = 0; column < job.shape.columns; column += panel_width<V>)
        multiply_panel<Arithmetic, V>(job, band, column);
    }
  }
};

}  // namespace byte_detail

/// y = requantised(a b), where b is from `pack_bytes`. The addend may be y.
template <class Y>
void multiply_bytes(Worker& worker, const ProductShape& shape, const Rows<Y>& y, const QuantisedRows& a,
                    const float* packed, const Requantisation& how) {
  // The two kinds of byte differ only in the limits of their clamp.
  using Stored = std::conditional_t<sizeof(Y) == 1, std::uint8_t, Y>;
  byte_detail::Job job{worker, shape, packed, {y.data, y.stride}, how, byte_detail::store_block<Stored>};
  dispatch<WithByteArithmetic<byte_detail::Kernel>>(worker.isa, &job, &a);
}

}  // namespace sofie_runtime
