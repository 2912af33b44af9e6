#include "compiler/ir/spelling.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <vector>

namespace sofie {
namespace {

std::size_t edit_distance(const std::string& a, const std::string& b) {
  const auto lower = [](unsigned char c) { return std::tolower(c); };
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (lower(c) == lower(b[j - 1]) ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::optional<std::string> likely_meant(const std::string& typed, const std::set<std::string>& names) {
  std::optional<std::string> best;
  std::size_t fewest = std::min<std::size_t>(2, typed.size() / 2) + 1;
  for (const std::string& name : names)
    if (const std::size_t edits = edit_distance(typed, name); edits < fewest) {
      fewest = edits;
      best = name;
    }
  const auto longer = names.lower_bound(typed);
  return !best && longer != names.end() && longer->starts_with(typed) ? *longer : best;
}

std::string suggest_among(const std::string& typed, const std::set<std::string>& names) {
  if (names.empty()) return "it has none";
  std::string list;
  for (const std::string& name : names) list += (list.empty() ? "'" : ", '") + name + "'";
  const std::optional<std::string> meant = likely_meant(typed, names);
  return "it has " + list + (meant ? "; did you mean '" + *meant + "'?" : "");
}

}  // namespace sofie
