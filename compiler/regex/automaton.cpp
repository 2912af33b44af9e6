// Thompson's construction, and then the subset construction.
#include "compiler/regex/automaton.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "compiler/ir/error.hpp"
#include "compiler/regex/syntax.hpp"
#include "runtime_templates/text/automaton.hpp"

namespace sofie::regex {
namespace {

using sofie_runtime::Neighbour;
using Places = std::set<int>;

bool holds(Pattern::Kind kind, Neighbour before, Neighbour after) {
  using enum Pattern::Kind;
  switch (kind) {
    case character:
      return false;
    case text_start:
      return before == Neighbour::nothing;
    case text_end:
      return after == Neighbour::nothing;
    case line_start:
      return before <= Neighbour::newline;
    case line_end:
      return after <= Neighbour::newline;
    case word_edge:
    case no_word_edge:
      return ((before == Neighbour::word) != (after == Neighbour::word)) == (kind == word_edge);
    default:
      return true;
  }
}

/// The places in a pattern, with its repetitions spelled out. Place 0 is its end.
class PlaceGraph {
 public:
  explicit PlaceGraph(const Pattern& pattern) : start_(add(pattern, 0)) {}

  int start() const { return start_; }

  /// Characters between two neighbouring starts are alike to the pattern.
  std::vector<std::int64_t> class_starts() const {
    std::set<std::int64_t> starts{0,       '\n', '\n' + 1, '0', '9' + 1, 'A',
                                  'Z' + 1, '_',  '_' + 1,  'a', 'z' + 1, sofie_runtime::no_character};
    for (const Place& place : places_)
      for (const auto& [first, last] : place.pattern->characters) starts.insert({first, last + 1});
    return {starts.begin(), starts.end()};
  }

  /// With all that can be reached without reading a character.
  Places closure(Places reached, Neighbour before, Neighbour after) {
    for (std::vector<int> open(reached.begin(), reached.end()); !open.empty();) {
      const Place& place = places_[open.back()];
      open.pop_back();
      spend(place.next.size());
      if (!holds(place.pattern->kind, before, after)) continue;
      for (const int next : place.next)
        if (reached.insert(next).second) open.push_back(next);
    }
    return reached;
  }

  Places after_reading(const Places& from, std::int64_t code) {
    Places reached;
    spend(from.size() + 1);
    for (const int index : from)
      for (const auto& [first, last] : places_[index].pattern->characters)
        if (first <= code && code <= last) reached.insert(places_[index].next[0]);
    return reached;
  }

 private:
  struct Place {
    const Pattern* pattern;
    std::vector<int> next;
  };

  /// An automaton may be exponentially larger than its pattern.
  void spend(std::size_t steps) {
    constexpr std::size_t most_steps = 4'000'000;
    if ((steps_ += steps) > most_steps) throw unsupported("its automaton would be too large");
  }

  int add_place(const Pattern& pattern, std::vector<int> next) {
    places_.push_back({&pattern, std::move(next)});
    return static_cast<int>(places_.size()) - 1;
  }

  /// Gives the place from which a match of `pattern` leads to `end`.
  int add(const Pattern& pattern, int end) {
    spend(1);
    if (pattern.kind == Pattern::Kind::repetition) return add_repetition(pattern, end);
    if (pattern.kind == Pattern::Kind::sequence) {
      for (auto part = pattern.parts.rbegin(); part != pattern.parts.rend(); ++part) end = add(*part, end);
      return end;
    }
    std::vector<int> next;
    for (const Pattern& part : pattern.parts) next.push_back(add(part, end));
    return add_place(pattern, next.empty() ? std::vector{end} : next);
  }

  int add_repetition(const Pattern& pattern, int end) {
    int first = end;
    if (pattern.most < 0) {
      first = add_place(pattern, {end});
      const int again = add(pattern.parts[0], first);
      places_[first].next.push_back(again);
    }
    for (int i = pattern.least; i < pattern.most; ++i) first = add_place(pattern, {add(pattern.parts[0], first), end});
    for (int i = 0; i < pattern.least; ++i) first = add(pattern.parts[0], first);
    return first;
  }

  const Pattern end_{Pattern::Kind::sequence};
  std::vector<Place> places_{{&end_, {}}};
  std::size_t steps_ = 0;
  int start_;
};

}  // namespace

Automaton compile(std::string_view pattern) {
  const Pattern parsed = parse(pattern);
  PlaceGraph graph(parsed);
  Automaton automaton{graph.class_starts(), {}};

  using State = std::pair<Places, Neighbour>;
  std::vector<State> states;
  std::map<State, std::int64_t> numbers;
  const auto number_of = [&](const Places& places, Neighbour before) {
    const auto [entry, is_new] =
        numbers.try_emplace({places, places.empty() ? Neighbour::other : before}, states.size());
    if (is_new) states.push_back(entry->first);
    return entry->second;
  };
  number_of({}, Neighbour::other);
  for (const Neighbour before : {Neighbour::nothing, Neighbour::newline, Neighbour::word, Neighbour::other})
    number_of({graph.start()}, before);

  for (std::size_t done = 0; done < states.size();) {
    const auto [places, before] = states[done++];
    std::map<Neighbour, Places> closures;
    for (const Neighbour after : {Neighbour::nothing, Neighbour::newline, Neighbour::word, Neighbour::other})
      closures[after] = graph.closure(places, before, after);
    const auto matches = [&](Neighbour after) { return closures[after].contains(0) ? 1 : 0; };
    for (const std::int64_t code : automaton.class_starts) {
      const Neighbour next = sofie_runtime::neighbour_of(code);
      automaton.moves.push_back(2 * number_of(graph.after_reading(closures[next], code), next) + matches(next));
    }
    automaton.moves.push_back(matches(Neighbour::nothing));
  }
  return automaton;
}

}  // namespace sofie::regex
