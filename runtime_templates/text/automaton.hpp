// Regular expressions, which the compiler has turned into deterministic automata. Items are strings.
#pragma once

#include "runtime_templates/text/characters.hpp"
#include "runtime_templates/text/strings.hpp"

namespace sofie_runtime {

/// What stands before or after a place in a string, as far as ^, $ and \b care.
enum class Neighbour { nothing, newline, word, other };

SOFIE_PORTABLE constexpr Neighbour neighbour_of(Index code) {
  const Index letter = code | 0x20;
  if ((code >= '0' && code <= '9') || (letter >= 'a' && letter <= 'z') || code == '_') return Neighbour::word;
  return code == '\n' ? Neighbour::newline : Neighbour::other;
}

struct Automaton {
  /// Class i has the characters from `class_starts[i]` up to the next class.
  const Index* class_starts;
  /// A row for each state, with an entry for each class and one for the string's end. An entry is twice the next
  /// state, plus 1 if there is a match up to, and without, that character. State 0 is a dead end. States 1 to 4 are
  /// the starts after each Neighbour.
  const std::int32_t* moves;
  Index classes;

  /// Where the longest match from `at` ends, or -1.
  SOFIE_PORTABLE Index longest_match(Index string, const std::uint8_t* text, Index at) const {
    const Index last = first_byte(string) + byte_count(string);
    const Neighbour before = at == first_byte(string) ? Neighbour::nothing : neighbour_of(text[at - 1]);
    Index end = -1;
    for (Index state = 1 + static_cast<Index>(before); state != 0;) {
      const Character next = at < last ? character_at(text, at, last) : Character{0, 0};
      const Index move =
          moves[state * (classes + 1) + (at < last ? last_at_most(next.code, class_starts, 0, classes) : classes)];
      if (move % 2 != 0) end = at;
      state = move / 2;
      at += next.size;
    }
    return end;
  }
};

SOFIE_PORTABLE inline void match_strings(Range items, const Index* x, const std::uint8_t* text,
                                         const Index* class_starts, const std::int32_t* moves, std::uint8_t* matches,
                                         Index classes) {
  const Automaton automaton{class_starts, moves, classes};
  for (Index i = items.first; i < items.last; ++i)
    matches[i] = automaton.longest_match(x[i], text, first_byte(x[i])) == first_byte(x[i]) + byte_count(x[i]);
}

/// The leftmost longest matches that have at least `shortest` characters, which is 1 or more.
SOFIE_PORTABLE inline void find_tokens(Range items, const Index* x, const std::uint8_t* text, const Index* class_starts,
                                       const std::int32_t* moves, Index* counts, Index* tokens, Index width,
                                       Index classes, Index shortest) {
  const Automaton automaton{class_starts, moves, classes};
  for (Index i = items.first; i < items.last; ++i) {
    PartRow row(tokens, i, width);
    const Index last = first_byte(x[i]) + byte_count(x[i]);
    for (Index at = first_byte(x[i]); at < last;) {
      const Index end = automaton.longest_match(x[i], text, at);
      Index length = 0;
      for (Index k = at; k < end; k += character_at(text, k, last).size) ++length;
      if (length >= shortest) row.add(at, end);
      at = length >= shortest ? end : at + character_at(text, at, last).size;
    }
    counts[i] = row.count;
  }
}

}  // namespace sofie_runtime
