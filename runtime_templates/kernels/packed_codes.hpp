// Rows of small codes as streams of bits, lowest first.
//
// A group of `digits` codes is a number in base `radix`, lowest digit first, and takes `width` bits, at most 63. A row
// has `codes` codes, and `words` words.
#pragma once

#include "runtime_templates/core/base.hpp"

namespace sofie_runtime {

/// Towards the high bits, or the low ones if `distance` is negative.
SOFIE_PORTABLE constexpr std::uint64_t moved_bits(std::uint64_t bits, Index distance) {
  return distance < 0 ? bits >> -distance : bits << distance;
}

/// An item is a word of y.
template <class Word>
SOFIE_PORTABLE void pack_codes(Range items, const std::uint8_t* x, Word* y, Index codes, Index words, Index radix,
                               Index digits, Index width) {
  constexpr Index word_bits = 8 * sizeof(Word);
  for (Index item = items.first; item < items.last; ++item) {
    const std::uint8_t* row = x + item / words * codes;
    const Index start = item % words * word_bits;
    std::uint64_t word = 0;
    for (Index group = start / width; group * width < start + word_bits; ++group) {
      std::uint64_t number = 0;
      for (Index i = lesser(codes, (group + 1) * digits) - 1; i >= group * digits; --i)
        number = number * static_cast<std::uint64_t>(radix) + row[i];
      word |= moved_bits(number, group * width - start);
    }
    y[item] = static_cast<Word>(word);
  }
}

/// An item is a group of y.
template <class Word>
SOFIE_PORTABLE void unpack_codes(Range items, const Word* x, std::uint8_t* y, Index codes, Index words, Index radix,
                                 Index digits, Index width) {
  constexpr Index word_bits = 8 * sizeof(Word);
  const Index groups = ceil_div(codes, digits);
  for (Index item = items.first; item < items.last; ++item) {
    const Index row = item / groups, group = item % groups, start = group * width;
    std::uint64_t bits = 0;
    for (Index word = start / word_bits; word * word_bits < start + width; ++word)
      bits |= moved_bits(x[row * words + word], word * word_bits - start);
    auto number = static_cast<Index>(bits & ((std::uint64_t{1} << width) - 1));
    for (Index i = group * digits; i < lesser(codes, (group + 1) * digits); ++i, number /= radix)
      y[row * codes + i] = static_cast<std::uint8_t>(number % radix);
  }
}

}  // namespace sofie_runtime
