// The arithmetic of a sweep, which takes an image through several windows a band at a time. The compiler uses it too.
//
// The last stage advances by a fixed number of rows. Working backwards, each earlier stage then computes what the later
// ones are about to read, and it has not computed yet. Places count from the start of the image.
#pragma once

#include "runtime_templates/core/base.hpp"

namespace sofie_runtime {

inline constexpr int most_stages = 8, most_links = 16, most_footprints = 40;

/// Steps that have the same rows.
struct Stage {
  Index rows;      ///< Of one image.
  Index multiple;  ///< Its tiles have this many rows, and read all that those would.
  bool is_whole;   ///< Whether it must compute even the rows that no later stage reads.
};

/// Row r of a stage touches `span` elements of a link, from `r * step - before` on.
struct Footprint {
  int stage, link;
  bool writes;
  Index step, before, span;
};

struct Sweep {
  Index images, band_rows;
  Index image_cost;  ///< Roughly in processor cycles.
  int stage_count, link_count, footprint_count;
  Stage stages[most_stages];
  Index link_sizes[most_links];           ///< A link is a tensor that several stages use. Elements of one image.
  Footprint footprints[most_footprints];  ///< Sorted by stage.

  Index bands() const { return greater(1, ceil_div(stages[stage_count - 1].rows, band_rows)); }
};

class Band {
 public:
  explicit Band(const Sweep& sweep) : sweep_(sweep) {}

  /// Sets `most` and `room`. If the sweep `is_shared` among threads, any band may be the first of one.
  SOFIE_NOINLINE void measure(bool is_shared) {
    for (int afresh = 0; afresh <= (is_shared ? 1 : 0); ++afresh)
      for (Index band = 0, bands = sweep_.bands(); band < bands; ++band) {
        move_to(band, afresh == 0);
        for (int i = 0; i < sweep_.stage_count; ++i) most[i] = greater(most[i], count(i));
        for (int i = 0; i < sweep_.link_count; ++i) room[i] = greater(room[i], held[i].last - held[i].first);
      }
  }

  /// Bands are counted through the batch. Unless this one `follows` the last, it computes all that it reads.
  SOFIE_NOINLINE void move_to(Index number, bool follows) {
    const Index bands = sweep_.bands(), band = number % bands;
    image = number / bands;
    follows = follows && band > 0;
    for (int i = 0; i < sweep_.link_count; ++i) {
      before_[i] = follows ? held[i] : Range{0, 0};
      held[i] = nothing;
    }
    const Footprint* end = sweep_.footprints + sweep_.footprint_count;
    for (int i = sweep_.stage_count - 1; i >= 0; --i) {
      const Footprint* first = end;
      while (first != sweep_.footprints && first[-1].stage == i) --first;
      const Stage& stage = sweep_.stages[i];
      Range wanted =
          i + 1 == sweep_.stage_count ? Range{band * sweep_.band_rows, (band + 1) * sweep_.band_rows} : nothing;
      for (const Footprint* own = first; own != end; ++own)
        if (const Range read = held[own->link]; own->writes && read.first <= read.last && own->step > 0)
          include(wanted, {read.first / own->step, ceil_div(read.last, own->step)});
      if (stage.is_whole) include(wanted, {0, band + 1 == bands ? stage.rows : 0});

      const Index last = lesser(stage.rows, round_up(wanted.last, stage.multiple));
      rows[i] = {follows ? rows[i].last : lesser(wanted.first - wanted.first % stage.multiple, last), last};
      for (const Footprint* own = first; own != end; ++own) include(held[own->link], touched(*own));
      end = first;
    }
  }

  /// Moves what the link keeps of the last band to the start of its memory.
  template <class T>
  void slide(int link, T* memory) const {
    const Index kept = before_[link].last - held[link].first, gone = held[link].first - before_[link].first;
    if (kept > 0 && gone > 0)
      std::memmove(static_cast<void*>(memory), memory + gone, static_cast<std::size_t>(kept) * sizeof(T));
  }

  Index count(int stage) const { return rows[stage].last - rows[stage].first; }

  Index image = 0;
  Range rows[most_stages] = {}, held[most_links] = {};
  Index most[most_stages] = {}, room[most_links] = {};  ///< The most rows and held elements of any band.

 private:
  static constexpr Range nothing{largest_size, 0};

  static void include(Range& hull, Range part) {
    hull = {lesser(hull.first, part.first), greater(hull.last, part.last)};
  }

  Range touched(const Footprint& footprint) const {
    const auto clipped = [&](Index place) { return greater(0, lesser(place, sweep_.link_sizes[footprint.link])); };
    const Range own = rows[footprint.stage];
    const Index final_row = round_up(own.last, sweep_.stages[footprint.stage].multiple) - 1;
    const Index last = clipped(final_row * footprint.step - footprint.before + footprint.span);
    return {lesser(clipped(own.first * footprint.step - footprint.before), last), last};
  }

  const Sweep& sweep_;
  Range before_[most_links] = {};
};

}  // namespace sofie_runtime
