// The ways of combining many numbers into one.
#pragma once

#include <string_view>

namespace sofie {

/// A maximum or minimum is NaN if any number is. Of no numbers, it is the lowest or highest value of the type,
/// infinity included. For bool they are "any" and "all". Only a scatter can `replace`.
enum class Reduction { sum, product, maximum, minimum, replace };

constexpr std::string_view name_of(Reduction reduction) {
  constexpr std::string_view names[] = {"sum", "product", "maximum", "minimum", "replace"};
  return names[static_cast<int>(reduction)];
}

}  // namespace sofie
