// Kernels that take strings as bytes. Unless it says otherwise, a kernel's items are its strings.
#pragma once

#include "runtime_templates/kernels/heap.hpp"
#include "runtime_templates/text/handle.hpp"

namespace sofie_runtime {

/// Negative, zero or positive, as std::string::compare.
SOFIE_PORTABLE inline Index compare_strings(Index a, const std::uint8_t* a_text, Index b, const std::uint8_t* b_text) {
  for (Index i = 0; i < lesser(byte_count(a), byte_count(b)); ++i)
    if (const Index difference = a_text[first_byte(a) + i] - b_text[first_byte(b) + i]; difference != 0)
      return difference;
  return byte_count(a) - byte_count(b);
}

SOFIE_PORTABLE inline void equal_strings(Range items, const Index* a, const std::uint8_t* a_text, const Index* b,
                                         const std::uint8_t* b_text, std::uint8_t* same) {
  for (Index i = items.first; i < items.last; ++i) same[i] = compare_strings(a[i], a_text, b[i], b_text) == 0;
}

/// Gives the position of each string among `count` ascending keys, or `count` if it is not there.
SOFIE_PORTABLE inline void look_up_strings(Range items, const Index* x, const std::uint8_t* text, const Index* keys,
                                           const std::uint8_t* key_text, Index* positions, Index count) {
  for (Index i = items.first; i < items.last; ++i) {
    positions[i] = count;
    for (Index low = 0, high = count; low < high && positions[i] == count;) {
      const Index middle = (low + high) / 2, order = compare_strings(x[i], text, keys[middle], key_text);
      if (order == 0) positions[i] = middle;
      if (order < 0) high = middle;
      if (order > 0) low = middle + 1;
    }
  }
}

/// One item. Gives `count` numbers that compare as the strings do. `order` is scratch.
SOFIE_PORTABLE inline void rank_strings(Range /*items*/, const Index* x, const std::uint8_t* text, Index* ranks,
                                        Index* order, Index count) {
  const auto precedes = [=](Index a, Index b) { return compare_strings(x[a], text, x[b], text) < 0; };
  for (Index i = 0; i < count; ++i) order[i] = i;
  build_heap(order, count, precedes);
  heap_to_sorted(order, count, precedes);
  for (Index i = 0; i < count; ++i)
    ranks[order[i]] = i > 0 && !precedes(order[i - 1], order[i]) ? ranks[order[i - 1]] : i;
}

/// One item. Gives handles to `count` strings of these sizes that follow each other, and the size of their text.
SOFIE_PORTABLE inline void lay_out_strings(Range /*items*/, const Index* sizes, Index* handles, Index* total,
                                           Index count) {
  *total = 0;
  for (Index i = 0; i < count; *total += sizes[i++]) handles[i] = handle_of(*total & longest_text, sizes[i]);
}

/// Writes each a, followed by its b, at its place in the new text.
SOFIE_PORTABLE inline void join_strings(Range items, const Index* a, const std::uint8_t* a_text, const Index* b,
                                        const std::uint8_t* b_text, const Index* places, std::uint8_t* text) {
  for (Index i = items.first; i < items.last; ++i) {
    Index end = first_byte(places[i]);
    for (Index k = 0; k < byte_count(a[i]); ++k) text[end++] = a_text[first_byte(a[i]) + k];
    for (Index k = 0; k < byte_count(b[i]); ++k) text[end++] = b_text[first_byte(b[i]) + k];
  }
}

/// One string's row of a table of parts, which lie in the same text. A first pass, with a width of 0, only counts.
struct PartRow {
  SOFIE_PORTABLE PartRow(Index* table, Index row, Index its_width) : parts(table + row * its_width), width(its_width) {
    for (Index i = 0; i < width; ++i) parts[i] = 0;
  }

  SOFIE_PORTABLE void add(Index first, Index last) {
    if (count < width) parts[count] = handle_of(first, last - first);
    ++count;
  }

  Index* parts;
  Index width, count = 0;
};

/// Splits at each delimiter or, if that is empty, takes the words between blanks. An empty string has no parts.
SOFIE_PORTABLE inline void split_strings(Range items, const Index* x, const std::uint8_t* text,
                                         const std::uint8_t* delimiter, Index* counts, Index* parts, Index width,
                                         Index delimiter_size, Index most_splits) {
  const bool takes_words = delimiter_size == 0;
  for (Index i = items.first; i < items.last; ++i) {
    PartRow row(parts, i, width);
    Index first = first_byte(x[i]), last = first + byte_count(x[i]);
    while (takes_words && first < last && text[first] == ' ') ++first;
    while (takes_words && first < last && text[last - 1] == ' ') --last;
    for (Index at = first; at < last && at + delimiter_size <= last && row.count != most_splits;) {
      Index end = at;
      while (takes_words && text[end] == ' ') ++end;
      if (!takes_words && compare_strings(handle_of(at, delimiter_size), text, delimiter_size, delimiter) == 0)
        end += delimiter_size;
      if (end > at) {
        row.add(first, at);
        first = end;
      }
      at = greater(end, at + 1);
    }
    if (first < last || row.count > 0) row.add(first, last);
    counts[i] = row.count;
  }
}

}  // namespace sofie_runtime
