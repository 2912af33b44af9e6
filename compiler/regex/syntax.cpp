#include "compiler/regex/syntax.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <optional>

#include "compiler/ir/error.hpp"
#include "runtime_templates/text/characters.hpp"

namespace sofie::regex {
namespace {

using Kind = Pattern::Kind;
using sofie_runtime::no_character;

constexpr int most_repeats = 1000, deepest_group = 100;

Characters complement(Characters set) {
  std::ranges::sort(set);
  Characters rest;
  std::int64_t next = 0;
  for (const auto& [first, last] : set) {
    if (first > next) rest.emplace_back(next, first - 1);
    next = std::max(next, last + 1);
  }
  if (next < no_character) rest.emplace_back(next, no_character - 1);
  return rest;
}

Characters in_either_case(const Characters& set) {
  constexpr std::int64_t kelvin_sign = 0x212a, long_s = 0x17f;
  Characters both = set;
  for (const auto& [first, last] : set) {
    if (last > 0x7f) throw unsupported("ignoring the case of characters beyond ASCII is not supported");
    for (std::int64_t code = first; code <= last; ++code) {
      const std::int64_t letter = code | 0x20;
      if (letter >= 'a' && letter <= 'z') both.emplace_back(code ^ 0x20, code ^ 0x20);
      if (letter == 'k') both.emplace_back(kelvin_sign, kelvin_sign);
      if (letter == 's') both.emplace_back(long_s, long_s);
    }
  }
  return both;
}

/// By its POSIX name, or by the letter of its escape.
std::optional<Characters> named_class(std::string_view name) {
  using namespace std::string_view_literals;
  static const std::map<std::string_view, std::string_view> ranges{
      {"d", "09"},           {"s", "\t\n\f\r  "}, {"w", "09AZ__az"},     {"alnum", "09AZaz"},
      {"alpha", "AZaz"},     {"blank", "\t\t  "}, {"ascii", "\0\177"sv}, {"cntrl", "\0\37\177\177"sv},
      {"digit", "09"},       {"graph", "!~"},     {"lower", "az"},       {"print", " ~"},
      {"punct", "!/:@[`{~"}, {"space", "\t\r  "}, {"upper", "AZ"},       {"word", "09AZ__az"},
      {"xdigit", "09AFaf"}};
  const auto found = ranges.find(name);
  if (found == ranges.end()) return std::nullopt;
  Characters set;
  for (std::size_t i = 0; i < found->second.size(); i += 2) set.emplace_back(found->second[i], found->second[i + 1]);
  return set;
}

class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) {}

  Pattern whole() {
    Pattern pattern = choice();
    if (!rest_.empty()) throw invalid("a ')' has no '('");
    return pattern;
  }

 private:
  struct Flags {
    bool ignores_case = false, has_lines = false, dot_takes_newline = false;
  };

  bool accept(std::string_view prefix) {
    const bool is_there = rest_.starts_with(prefix);
    if (is_there) rest_.remove_prefix(prefix.size());
    return is_there;
  }

  std::optional<int> number(int base) {
    unsigned value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value, base);
    if (end == rest_.data()) return std::nullopt;
    rest_.remove_prefix(end - rest_.data());
    return error != std::errc() ? no_character : std::min<std::int64_t>(value, no_character);
  }

  Pattern choice() {
    Pattern all{Kind::choice};
    do {
      Pattern& sequence = all.parts.emplace_back(Pattern{Kind::sequence});
      while (!rest_.empty() && rest_[0] != '|' && rest_[0] != ')')
        if (std::optional<Pattern> part = atom()) sequence.parts.push_back(repeated(*std::move(part)));
    } while (accept("|"));
    return all;
  }

  /// A brace that starts no count is an ordinary character.
  std::optional<std::pair<int, int>> count() {
    if (accept("*")) return {{0, -1}};
    if (accept("+")) return {{1, -1}};
    if (accept("?")) return {{0, 1}};
    const std::string_view start = rest_;
    const auto digits = [&] {
      const bool has_leading_zero = rest_.size() > 1 && rest_[0] == '0' && rest_[1] >= '0' && rest_[1] <= '9';
      return has_leading_zero ? std::nullopt : number(10);
    };
    if (const std::optional<int> least = accept("{") ? digits() : std::nullopt) {
      const int most = accept(",") ? digits().value_or(-1) : *least;
      if (accept("}")) return {{*least, most}};
    }
    rest_ = start;
    return std::nullopt;
  }

  Pattern repeated(Pattern part) {
    const auto limits = count();
    if (!limits) return part;
    const auto [least, most] = *limits;
    if (std::max(least, most) > most_repeats || (most >= 0 && most < least))
      throw invalid("a repetition needs counts in order, and of at most {}", most_repeats);
    accept("?");
    return {Kind::repetition, {}, {std::move(part)}, least, most};
  }

  /// None for flags alone.
  std::optional<Pattern> atom() {
    if (count()) throw invalid("a repetition has nothing to repeat");
    if (accept("(")) return group();
    if (accept("^")) return Pattern{flags_.has_lines ? Kind::line_start : Kind::text_start};
    if (accept("$")) return Pattern{flags_.has_lines ? Kind::line_end : Kind::text_end};
    for (const auto& [escape, kind] : {std::pair{"\\A", Kind::text_start},
                                       {"\\z", Kind::text_end},
                                       {"\\b", Kind::word_edge},
                                       {"\\B", Kind::no_word_edge}})
      if (accept(escape)) return Pattern{kind};
    if (accept("."))
      return Pattern{Kind::character, complement(flags_.dot_takes_newline ? Characters{} : Characters{{'\n', '\n'}})};
    if (accept("[")) return Pattern{Kind::character, bracketed()};
    if (const std::optional<Characters> set = escaped_class()) return Pattern{Kind::character, *set};
    const std::int64_t code = character();
    return Pattern{Kind::character, resolved({{code, code}})};
  }

  std::optional<Pattern> group() {
    const Flags outer = flags_;
    if (rest_.starts_with("?<=") || rest_.starts_with("?<!")) throw invalid("RE2 cannot look behind");
    if (accept("?P<") || accept("?<")) {
      rest_.remove_prefix(std::min(rest_.size(), rest_.find('>')));
      accept(">");
    } else if (accept("?")) {
      read_flags();
      if (accept(")")) return std::nullopt;
      if (!accept(":")) throw invalid("'(?' must be followed by flags, ':' or a name");
    }
    if (++depth_ > deepest_group) throw unsupported("groups are nested more than {} deep", deepest_group);
    Pattern inner = choice();
    if (!accept(")")) throw invalid("a '(' has no ')'");
    --depth_;
    flags_ = outer;
    return inner;
  }

  void read_flags() {
    for (bool is_on = true;;) {
      if (is_on && accept("-"))
        is_on = false;
      else if (accept("i"))
        flags_.ignores_case = is_on;
      else if (accept("m"))
        flags_.has_lines = is_on;
      else if (accept("s"))
        flags_.dot_takes_newline = is_on;
      else if (!accept("U"))
        return;
    }
  }

  /// As in RE2, the other case joins a set before that is negated.
  Characters resolved(const Characters& set, bool is_negated = false) const {
    const Characters all = flags_.ignores_case ? in_either_case(set) : set;
    return is_negated ? complement(all) : all;
  }

  std::optional<Characters> escaped_class() {
    for (const auto& [escape, negation] : {std::pair{"\\d", "\\D"}, {"\\s", "\\S"}, {"\\w", "\\W"}})
      if (const bool is_negated = accept(negation); is_negated || accept(escape))
        return resolved(named_class(escape + 1).value(), is_negated);
    return std::nullopt;
  }

  std::optional<Characters> posix_class() {
    if (rest_.find(":]", 2) == std::string_view::npos || !accept("[:")) return std::nullopt;
    const bool is_negated = accept("^");
    const std::string_view name = rest_.substr(0, rest_.find(":]"));
    const std::optional<Characters> set = named_class(name);
    if (!set || name.size() == 1) throw invalid("there is no class '{}'", name);
    rest_.remove_prefix(name.size() + 2);
    return resolved(*set, is_negated);
  }

  Characters range() {
    const std::int64_t first = character(), last = !rest_.starts_with("-]") && accept("-") ? character() : first;
    if (last < first) throw invalid("a range of characters ends before it starts");
    return resolved({{first, last}});
  }

  Characters bracketed() {
    const bool is_negated = accept("^");
    Characters all;
    do {
      std::optional<Characters> set = posix_class();
      if (!set) set = escaped_class();
      if (!set) set = range();
      all.insert(all.end(), set->begin(), set->end());
    } while (!accept("]"));
    return is_negated ? complement(all) : all;
  }

  std::int64_t character() {
    const bool is_escaped = accept("\\");
    if (rest_.empty()) throw invalid("it ends within brackets or after a backslash");
    const auto [code, size] =
        sofie_runtime::character_at(reinterpret_cast<const std::uint8_t*>(rest_.data()), 0, std::ssize(rest_));
    if (code == no_character) throw invalid("it is not UTF-8");
    const std::string_view spelling = rest_.substr(0, size);
    rest_.remove_prefix(size);
    if (!is_escaped || (code < 0x80 && std::isalnum(static_cast<int>(code)) == 0)) return code;
    if (code == 'x') return hexadecimal();
    const std::size_t control = std::string_view("afnrtv").find(spelling);
    if (control == std::string_view::npos) throw unsupported("the escape '\\{}' is not supported", spelling);
    return std::string_view("\a\f\n\r\t\v")[control];
  }

  std::int64_t hexadecimal() {
    const bool has_braces = accept("{");
    const std::size_t size = has_braces ? rest_.find('}') : 2;
    Parser digits(rest_.substr(0, size));
    const int code = digits.number(16).value_or(no_character);
    if (size > rest_.size() || !digits.rest_.empty() || code == no_character)
      throw invalid("'\\x' needs two hexadecimal digits, or a character's number in braces");
    rest_.remove_prefix(has_braces ? size + 1 : size);
    return code;
  }

  std::string_view rest_;
  Flags flags_;
  int depth_ = 0;
};

}  // namespace

Pattern parse(std::string_view text) { return Parser(text).whole(); }

}  // namespace sofie::regex
