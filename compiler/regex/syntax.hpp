// Reads a regular expression in RE2's syntax. What it does not know, it refuses.
#pragma once

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

namespace sofie::regex {

/// Ranges of Unicode characters, each from its first to its last.
using Characters = std::vector<std::pair<std::int64_t, std::int64_t>>;

struct Pattern {
  enum class Kind {
    character,
    sequence,
    choice,
    repetition,
    // These match no character, and hold only at some places.
    text_start,
    text_end,
    line_start,
    line_end,
    word_edge,
    no_word_edge
  };

  Kind kind;
  Characters characters{};
  std::vector<Pattern> parts{};
  int least = 0, most = -1;  ///< Of a repetition. -1 is no limit.
};

/// Whether a repetition is greedy is left out, since it changes neither a full match nor the longest.
Pattern parse(std::string_view text);

}  // namespace sofie::regex
