#include "emitters/text/code_writer.hpp"

#include <fmt/ranges.h>

namespace sofie {

void CodeWriter::list(const std::string& before, const Strings& items, const std::string& after) {
  std::string current = before;
  for (std::size_t i = 0; i < items.size(); ++i) {
    const std::string item = items[i] + (i + 1 < items.size() ? "," : after);
    if (i > 0 && !fits(current.size() + 1 + item.size())) add_line(std::exchange(current, "   "));
    current += (i > 0 ? " " : "") + item;
  }
  add_line(items.empty() ? current + after : current);
}

void CodeWriter::wrap(const std::string& slashes, const std::string& lead, std::string_view text) {
  std::string current = slashes + " " + lead;
  const std::size_t margin = current.size();
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find(' '));
    text.remove_prefix(std::min(text.size(), word.size() + 1));
    if (current.size() > margin && !fits(current.size() + 1 + word.size()))
      add_line(std::exchange(current, slashes + std::string(margin - slashes.size(), ' ')));
    current.append(current.size() > margin ? " " : "").append(word);
  }
  add_line(current.substr(0, current.find_last_not_of(' ') + 1));
}

std::string braced(const Strings& items) { return fmt::format("{{{}}}", fmt::join(items, ", ")); }

}  // namespace sofie
