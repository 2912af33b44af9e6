#include "compiler/onnx/import/state_pairs.hpp"

#include <algorithm>
#include <cctype>
#include <set>

#include "compiler/ir/error.hpp"
#include "compiler/ir/spelling.hpp"
#include "compiler/onnx/import/signature.hpp"

namespace sofie::onnx {
namespace {

std::set<std::string> port_names(const std::vector<ValueInfo>& ports) {
  std::set<std::string> names;
  for (const ValueInfo& port : ports) names.insert(port.name);
  return names;
}

/// The inputs that `from` matches, each with `to` filled in alike.
StatePairs matches_of(const std::string& from, const std::string& to, const std::set<std::string>& inputs) {
  const std::string before = from.substr(0, from.find('*')), after = from.substr(before.size() + 1);
  const std::size_t fixed = before.size() + after.size();
  StatePairs pairs;
  for (const std::string& input : inputs)
    if (input.size() >= fixed && input.starts_with(before) && input.ends_with(after))
      pairs[input] = std::string(to).replace(to.find('*'), 1, input, before.size(), input.size() - fixed);
  return pairs;
}

bool could_feed(const DeclaredType& output, const DeclaredType& input) {
  if (input.kind != DeclaredType::Kind::tensor || output.element != input.element) return false;
  const auto may_agree = [](const DeclaredDim& a, const DeclaredDim& b) {
    return !a.value || !b.value || a.value == b.value;
  };
  return !output.shape || !input.shape || std::ranges::equal(*output.shape, *input.shape, may_agree);
}

/// The words of a name, but for those that say whether it is the old value or the new one.
std::vector<std::string> stem_of(const std::string& name) {
  static const std::set<std::string> tenses{"in",   "input", "out", "output",  "old",     "prev",    "previous", "past",
                                            "next", "new",   "n",   "updated", "present", "initial", "final"};
  std::vector<std::string> words(1);
  for (const unsigned char c : name) {
    if (std::isalnum(c) == 0 || std::isupper(c) != 0) words.emplace_back();
    if (std::isalnum(c) != 0) words.back() += static_cast<char>(std::tolower(c));
  }
  // Hugging Face's past_key_values.0.key becomes present.0.key.
  const std::vector<std::string> both{"key", "values"};
  if (const auto found = std::search(words.begin(), words.end(), both.begin(), both.end()); found != words.end())
    words.erase(found, found + 2);
  std::erase_if(words, [](const std::string& word) { return word.empty() || tenses.contains(word); });
  return words;
}

bool are_named_alike(const std::string& input, const std::string& output) {
  // PyTorch's h0 and hn.
  if (input.ends_with('0') && output == input.substr(0, input.size() - 1) + 'n') return true;
  const std::vector<std::string> stem = stem_of(input);
  return stem == stem_of(output) && (!stem.empty() || input.starts_with("past"));
}

/// From each cache to its successor, for the nodes that update one.
std::multimap<std::string, std::string> updated_caches(const Graph& graph) {
  using Places = std::vector<std::pair<std::size_t, std::size_t>>;
  static const std::map<std::string, Places> places{{"Concat", {{0, 0}}},
                                                    {"TensorScatter", {{0, 0}}},
                                                    {"Attention", {{4, 1}, {5, 2}}},
                                                    {"GroupQueryAttention", {{3, 1}, {4, 2}}},
                                                    {"MultiHeadAttention", {{6, 1}, {7, 2}}}};
  std::multimap<std::string, std::string> caches;
  for (const NodeData& node : graph.nodes)
    for (const auto& [input, output] : places.contains(node.op_type) ? places.at(node.op_type) : Places())
      if (input < node.inputs.size() && output < node.outputs.size())
        caches.emplace(node.inputs[input], node.outputs[output]);
  return caches;
}

}  // namespace

StatePairs expanded(const StatePairs& patterns, const Graph& graph) {
  const std::set<std::string> inputs = port_names(inputs_without_initializer(graph)),
                              outputs = port_names(graph.outputs);
  StatePairs pairs, sources;
  for (const auto& [from, to] : patterns) {
    const std::string option = fmt::format("--state '{}={}'", from, to);
    const auto stars = inputs.contains(from) && outputs.contains(to) ? 0 : std::ranges::count(from + to, '*');
    if (stars != 0 && (stars != 2 || std::ranges::count(from, '*') != 1))
      throw invalid("{} must have one * on each side, or none", option);
    StatePairs found = stars == 0 ? StatePairs{{from, to}} : matches_of(from, to, inputs);
    if (found.empty()) throw invalid("{} matches no input", option).hint(suggest_among(from, inputs));
    // An input that no output succeeds stays the caller's, as an encoder's keys do.
    const auto is_alone = [&](const auto& pair) { return !outputs.contains(pair.second); };
    if (!std::ranges::all_of(found, is_alone)) std::erase_if(found, is_alone);
    for (const auto& [input, output] : found) {
      if (!inputs.contains(input))
        throw invalid("{} names '{}', but the model has no such input", option, input)
            .hint(outputs.contains(input) ? "the input comes first" : suggest_among(input, inputs));
      if (!outputs.contains(output))
        throw invalid("{} pairs '{}' with '{}', but the model has no such output", option, input, output)
            .hint(suggest_among(output, outputs));
      if (pairs.emplace(input, output).first->second != output)
        throw invalid("--state feeds the input '{}' twice, from '{}' and from '{}'", input, pairs.at(input), output);
      if (sources.emplace(output, input).first->second != input)
        throw invalid("--state uses the output '{}' twice, for '{}' and for '{}'", output, sources.at(output), input);
    }
  }
  return pairs;
}

StatePairs likely_states(const Graph& graph) {
  const std::multimap<std::string, std::string> caches = updated_caches(graph);
  StatePairs pairs;
  std::set<std::string> taken;
  for (const ValueInfo& input : inputs_without_initializer(graph))
    for (const ValueInfo& output : graph.outputs) {
      if (pairs.contains(input.name) || !could_feed(output.type, input.type)) continue;
      const auto [first, last] = caches.equal_range(input.name);
      const bool is_update = std::any_of(first, last, [&](const auto& cache) { return cache.second == output.name; });
      if ((is_update || are_named_alike(input.name, output.name)) && taken.insert(output.name).second)
        pairs[input.name] = output.name;
    }
  return taken.size() < graph.outputs.size() ? pairs : StatePairs();
}

StatePairs abbreviated(const StatePairs& pairs, const Graph& graph) {
  const std::set<std::string> inputs = port_names(inputs_without_initializer(graph));
  StatePairs patterns, rest = pairs;
  while (!rest.empty()) {
    const auto [input, output] = *rest.begin();
    // The star stands for the whole words with which both end.
    const auto common = std::mismatch(input.rbegin(), input.rend(), output.rbegin(), output.rend()).first.base();
    const auto words = std::find_if(common, input.end(), [](unsigned char c) { return std::isalpha(c) == 0; });
    const std::string from = std::string(input.begin(), words) + '*',
                      to = std::string(output.begin(), output.end() - (input.end() - words)) + '*';
    const StatePairs found = matches_of(from, to, inputs);
    const bool pays = found.size() > 1 && found.contains(input) && std::ranges::includes(rest, found);
    patterns[pays ? from : input] = pays ? to : output;
    std::erase_if(
        rest, [&, &name = input](const auto& pair) { return pays ? found.contains(pair.first) : pair.first == name; });
  }
  return patterns;
}

}  // namespace sofie::onnx
