// Finds the elementwise functions that can turn a change in the last bit into a large one: steps, such as Floor, and
// edges, such as a root near 0.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "compiler/passes/ranges.hpp"

namespace sofie {

/// A constant above this, added to an ordinary number, rounds it to four decimals or fewer.
inline constexpr double large_addend = 1024;

/// The term of a sum, or the bias of a product, that does not depend on the inputs.
std::optional<Quantity> fixed_addend(Quantity sum);

struct Amplified {
  Quantity input;
  std::string_view by;  ///< "a comparison"
};

/// The numbers whose last bits the term amplifies. That includes what it learns of them through `decided_by_use`.
std::vector<Amplified> amplified_by(Quantity term, Ranges& ranges);

/// If x is the outcome of a comparison or a ranking: the numbers whose last bits decide it, for whoever uses it.
std::vector<Amplified> decided_by_use(Quantity x);

}  // namespace sofie
