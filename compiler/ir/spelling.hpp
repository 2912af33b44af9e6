// Guesses what a mistyped name was meant to be.
#pragma once

#include <optional>
#include <set>
#include <string>

namespace sofie {

/// The name that is fewest edits away, if those are few, or else one that starts with `typed`. Case is ignored.
std::optional<std::string> likely_meant(const std::string& typed, const std::set<std::string>& names);

/// "it has 'batch', 'n'; did you mean 'batch'?", for a name that the model lacks.
std::string suggest_among(const std::string& typed, const std::set<std::string>& names);

}  // namespace sofie
