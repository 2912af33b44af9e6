#include "emitters/text/macro_shield.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace sofie {

namespace {

using NameSet = std::set<std::string_view>;

// The macros that start with a small letter, of headers that programs often include first.
const NameSet small_macros = {
    "cdecl",   "far",       "hyper",   "interface", "max",     "min",     "near",    "pascal",  "small",  // windows.h
    "emit",    "foreach",   "forever", "signals",   "slots",                                              // Qt
    "complex", "imaginary", "major",   "minor",                                                           // C and POSIX
    "check",   "require",   "verify",                                                                     // macOS
    "border",  "box",       "clear",   "erase",     "move",    "refresh", "scroll",  "timeout",           // curses.h
    "columns", "lines",     "newline", "tab",       "buttons",                                            // term.h
    "error",   "length",    "match",   "ncols",     "nrows",   "warning", "install", "cons",              // R
    "abs",     "dabs",      "dmax",    "dmin"};                                                           // f2c.h

bool is_capital(char c) { return c >= 'A' && c <= 'Z'; }
bool is_small(char c) { return c >= 'a' && c <= 'z'; }
bool is_in_word(char c) { return is_capital(c) || is_small(c) || (c >= '0' && c <= '9') || c == '_'; }

/// The length of the comment, literal, number, name or other character that `code` starts with.
std::size_t token_length(std::string_view code) {
  if (code.starts_with("//") || code.starts_with('#')) return std::min(code.find('\n'), code.size());
  if (code.starts_with("/*")) return code.find("*/") + 2;
  std::size_t end = 1;
  if (code[0] == '"' || code[0] == '\'') {
    while (end < code.size() && code[end] != code[0]) end += code[end] == '\\' ? 2 : 1;
    return std::min(end + 1, code.size());
  }
  if (!is_in_word(code[0])) return 1;
  const bool is_number = code[0] >= '0' && code[0] <= '9';
  while (end < code.size() && (is_in_word(code[end]) || (is_number && (code[end] == '.' || code[end] == '\'')))) ++end;
  return end;
}

template <class Visit>
void for_each_token(std::string_view code, const Visit& visit) {
  for (std::size_t start = 0, length = 0; start < code.size(); start += length) {
    length = token_length(code.substr(start));
    visit(code.substr(start, length), start + length);
  }
}

NameSet possible_macros(std::string_view code) {
  NameSet names;
  for_each_token(code, [&](std::string_view token, std::size_t) {
    if (is_capital(token[0]) ? !token.starts_with("SOFIE_") : is_small(token[0]) && small_macros.contains(token))
      names.insert(token);
  });
  return names;
}

/// The end of the last #include, or of the outermost #if block around it.
std::size_t end_of_includes(std::string_view code) {
  std::size_t found = 0;
  int depth = 0;
  bool is_pending = false;
  for_each_token(code, [&](std::string_view token, std::size_t end) {
    if (token.starts_with("#if")) ++depth;
    if (token.starts_with("#endif")) --depth;
    if (token.starts_with("#include")) is_pending = true;
    if (is_pending && depth == 0) {
      found = std::min(end + 1, code.size());
      is_pending = false;
    }
  });
  return found;
}

/// The runtime's own names in capitals are template parameters of a letter or two.
bool is_system_macro(std::string_view name) { return name.size() > 2 && std::ranges::none_of(name, is_small); }

std::string set_aside(const NameSet& names) {
  std::string text;
  for (const std::string_view name : names) text += fmt::format("#pragma push_macro(\"{0}\")\n#undef {0}\n", name);
  return text;
}

}  // namespace

std::string shield_from_macros(std::string_view code) {
  const std::string_view opening = code.substr(0, end_of_includes(code)), rest = code.substr(opening.size());
  NameSet early = possible_macros(opening), late = possible_macros(rest);
  std::erase_if(early, is_system_macro);
  early.insert({"max", "min"});  // The standard headers have these names too.
  std::erase_if(late, [&](std::string_view name) { return early.contains(name); });

  std::string text = "// Any macros of these names are set aside, and restored at the end.\n" + set_aside(early);
  text.append(opening).append(set_aside(late)).append(rest);
  for (const NameSet* names : {&early, &late})
    for (const std::string_view name : *names) text += fmt::format("#pragma pop_macro(\"{}\")\n", name);
  return text;
}

}  // namespace sofie
