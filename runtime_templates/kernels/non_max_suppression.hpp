// Greedy non-maximum suppression. A list is the scores of one class in one image.
#pragma once

#include "runtime_templates/kernels/heap.hpp"
#include "runtime_templates/simd/scalar.hpp"

namespace sofie_runtime {
namespace suppression_detail {

SOFIE_PORTABLE inline float larger(float a, float b) { return a < b ? b : a; }
SOFIE_PORTABLE inline float smaller(float a, float b) { return b < a ? b : a; }
SOFIE_PORTABLE inline float area(const float* box) { return mul(box[2] - box[0], box[3] - box[1]); }

/// Whether the intersection, divided by the union, is above `most_overlap`.
SOFIE_PORTABLE inline bool overlap(const float* a, const float* b, float most_overlap) {
  const float shared[] = {larger(a[0], b[0]), larger(a[1], b[1]), smaller(a[2], b[2]), smaller(a[3], b[3])};
  if (shared[2] <= shared[0] || shared[3] <= shared[1]) return false;
  return area(shared) / (area(a) + area(b) - area(shared)) > most_overlap;
}

}  // namespace suppression_detail

/// An item is one list. Each of the `count` boxes of an image is its low corner, then its high one; no eligible score
/// is NaN. Gives each list's best boxes in `kept`, which has room for `limit`. `scratch` has the shape of `scores`.
SOFIE_PORTABLE inline void select_boxes(Range items, const float* boxes, const float* scores,
                                        const std::uint8_t* eligible, const float* most_overlap, Index* kept,
                                        Index* kept_counts, Index* scratch, Index classes, Index count, Index limit) {
  for (Index list = items.first; list < items.last; ++list) {
    const float* const box = boxes + list / classes * count * 4;
    const float* const score = scores + list * count;
    const auto worse = [score](Index a, Index b) { return score[a] < score[b] || (score[a] == score[b] && a > b); };

    // A heap, since the limit is usually reached long before the candidates run out.
    Index* const heap = scratch + list * count;
    Index size = 0;
    for (Index i = 0; i < count; ++i) {
      if (eligible[list * count + i] != 0) heap[size++] = i;
    }
    build_heap(heap, size, worse);

    Index* const chosen = kept + list * limit;
    Index chosen_count = 0;
    while (size > 0 && chosen_count < limit) {
      const Index best = pop_root(heap, size--, worse);
      bool hidden = false;
      for (Index i = 0; i < chosen_count && !hidden; ++i)
        hidden = suppression_detail::overlap(box + 4 * chosen[i], box + 4 * best, *most_overlap);
      if (!hidden) chosen[chosen_count++] = best;
    }
    kept_counts[list] = chosen_count;
  }
}

/// Writes what `select_boxes` kept as rows of (image, class, box). It is a single item.
SOFIE_PORTABLE inline void list_boxes(Range items, const Index* kept, const Index* kept_counts, Index* rows,
                                      Index lists, Index classes, Index limit) {
  if (items.first == items.last) return;
  for (Index list = 0; list < lists; ++list) {
    for (Index i = 0; i < kept_counts[list]; ++i) {
      *rows++ = list / classes;
      *rows++ = list % classes;
      *rows++ = kept[list * limit + i];
    }
  }
}

}  // namespace sofie_runtime
