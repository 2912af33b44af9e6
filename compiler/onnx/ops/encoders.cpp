// Operators that turn categories into numbers: LabelEncoder, OneHotEncoder and TfIdfVectorizer. None takes strings.
#include <algorithm>
#include <map>

#include "compiler/ir/portable_kernel.hpp"
#include "compiler/onnx/ops/classical.hpp"
#include "compiler/onnx/ops/families.hpp"
#include "compiler/onnx/ops/require_all.hpp"
#include "compiler/onnx/registry.hpp"
#include "runtime_templates/kernels/lookup.hpp"

namespace sofie::onnx {
namespace {

constexpr const char* lookup_header = "runtime_templates/kernels/lookup.hpp";

void refuse_strings(const Node& n, const std::string& name) {
  if (n.has_attr(name)) throw unsupported("'{}' holds strings, which are not supported", name);
}

/// As a vector. LabelEncoder's attributes come in one flavour per type.
Tensor tensor_attr(const Node& n, const std::string& name) {
  const TensorData data = n.attr<TensorData>(name);
  if (data.type == ElementType::string) throw unsupported("'{}' holds strings, which are not supported", name);
  return data.values.reshaped({data.values.size()});
}

Tensor list_attr(const Node& n, const std::string& prefix) {
  refuse_strings(n, prefix + "_strings");
  if (n.has_attr(prefix + "_tensor")) return tensor_attr(n, prefix + "_tensor");
  if (const auto ints = n.optional_attr<Ints>(prefix + "_int64s")) {
    return Tensor::from_ints(DType::i64, {std::ssize(*ints)}, *ints);
  }
  if (!n.has_attr(prefix + "_floats")) throw invalid("there are no {}", prefix);
  const std::vector<double> floats = numbers_attr(n, prefix + "_floats");
  return Tensor::from_doubles(DType::f32, {std::ssize(floats)}, floats);
}

Value default_label(const Node& n, DType type) {
  n.ignore_attr("default_string");
  const std::int64_t integer = n.int_attr("default_int64", -1);
  const float real = n.float_attr("default_float", -0.0F);
  if (n.has_attr("default_tensor")) {
    return with_shape(cast(constant(n.graph(), tensor_attr(n, "default_tensor")), type), {1}, "default_tensor");
  }
  return cast(is_float(type) ? constant_vector(n.graph(), DType::f32, {real}) : constant_vector(n.graph(), {integer}),
              type);
}

/// Integers that are equal where the elements are, counting all NaNs as one value.
Value as_keys(Value x) {
  if (!is_float(x.dtype())) return cast(x, DType::i64);
  const Value bits = bit_cast(cast(x, DType::f64), DType::i64);
  return where(apply(Fn::is_nan, {x}), -1, where(equal(x, 0), 0, bits));
}

Values import_label_encoder(Node& n) {
  refuse_strings(n, "classes_strings");
  const Tensor keys = list_attr(n, "keys"), values = list_attr(n, "values");
  if (keys.size() != values.size()) throw invalid("there are {} keys, but {} values", keys.size(), values.size());
  const Value x = n.input(0);
  if (x.dtype() != keys.dtype()) {
    throw invalid("the input is {}, but the keys are {}", name_of(x.dtype()), name_of(keys.dtype()));
  }

  std::map<std::int64_t, std::int64_t> positions;
  const Ints listed = n.known(as_keys(constant(n.graph(), keys))).value().ints();
  for (std::int64_t i = 0; i < keys.size(); ++i) positions[listed[i]] = i;
  Ints sorted, order;
  for (const auto& [key, position] : positions) {
    sorted.push_back(key);
    order.push_back(position);
  }
  const Value in_order = gather(constant(n.graph(), values), constant_vector(n.graph(), order), 0);
  const Value found =
      call(n.graph(), portable_kernel("look_up", lookup_header, sofie_runtime::look_up), x.size(),
           {as_keys(x), constant_vector(n.graph(), sorted)}, {{DType::i64, x.shape()}}, {std::ssize(sorted)})[0];
  return {gather(concat({in_order, default_label(n, values.dtype())}, 0), found, 0)};
}

Values import_one_hot_encoder(Node& n) {
  refuse_strings(n, "cats_strings");
  const Value categories = constant_vector(n.graph(), n.attr<Ints>("cats_int64s"));
  const Value matches = equal(unsqueeze(cast(n.input(0), DType::i64), -1), categories);
  if (!n.flag("zeros", true)) {
    require_all(n, reduce(matches, Reduction::maximum, {-1}), "the input has a value that is not among the categories");
  }
  return {cast(matches, DType::f32)};
}

/// The n-grams that count, and all their beginnings, by length and then in order: a trie, level by level.
using Grams = std::map<std::pair<std::size_t, Ints>, std::int64_t>;

Grams read_grams(const Node& n, const Ints& columns) {
  const std::int64_t shortest = n.attr<std::int64_t>("min_gram_length"),
                     longest = n.attr<std::int64_t>("max_gram_length");
  if (shortest < 1 || longest < shortest) throw invalid("n-grams cannot have from {} to {} tokens", shortest, longest);
  const Ints pool = n.attr<Ints>("pool_int64s");
  Ints starts = n.attr<Ints>("ngram_counts");
  starts.push_back(std::ssize(pool));
  if (starts[0] < 0 || !std::is_sorted(starts.begin(), starts.end()))
    throw invalid("'ngram_counts' does not fit the pool");

  Grams grams{{{0, {}}, -1}};
  std::size_t next = 0;
  for (std::int64_t length = 1; length < std::ssize(starts); ++length) {
    if ((starts[length] - starts[length - 1]) % length != 0)
      throw invalid("the pool has an incomplete {}-gram", length);
    for (auto gram = pool.begin() + starts[length - 1]; gram != pool.begin() + starts[length]; gram += length, ++next) {
      if (length < shortest || length > longest) continue;
      if (next >= columns.size()) throw invalid("the pool has more n-grams than 'ngram_indexes' has elements");
      for (std::int64_t part = 1; part < length; ++part) grams.try_emplace({part, Ints(gram, gram + part)}, -1);
      grams[{length, Ints(gram, gram + length)}] = columns[next];
    }
  }
  return grams;
}

/// The tables of `count_ngrams`.
Values trie_tables(sofie::Graph& graph, const Grams& grams) {
  std::map<Ints, std::int64_t> child_counts;
  Ints children{1}, keys, columns;
  for (const auto& [gram, column] : grams) {
    const Ints& tokens = gram.second;
    if (!tokens.empty()) ++child_counts[Ints(tokens.begin(), tokens.end() - 1)];
    keys.push_back(tokens.empty() ? 0 : tokens.back());
    columns.push_back(column);
  }
  for (const auto& [gram, column] : grams) children.push_back(children.back() + child_counts[gram.second]);
  return {constant_vector(graph, children), constant_vector(graph, keys), constant_vector(graph, columns)};
}

Values import_tf_idf(Node& n) {
  refuse_strings(n, "pool_strings");
  const Ints columns = n.attr<Ints>("ngram_indexes");
  const auto [lowest, highest] = std::minmax_element(columns.begin(), columns.end());
  if (columns.empty() || *lowest < 0 || *highest >= max_extent) throw invalid("'ngram_indexes' must list columns");
  const std::int64_t width = *highest + 1, skips = n.attr<std::int64_t>("max_skip_count");
  if (skips < 0) throw invalid("max_skip_count is {}, but must not be negative", skips);

  const Value tokens = feature_rows(n.input(0), DType::i64);
  Values inputs = trie_tables(n.graph(), read_grams(n, columns));
  inputs.insert(inputs.begin(), tokens);
  Value y =
      call(n.graph(), portable_kernel("count_ngrams", lookup_header, sofie_runtime::count_ngrams), tokens.dim(0),
           inputs, {{DType::f32, {tokens.dim(0), width}}}, {tokens.dim(1), width, std::min(skips, max_extent) + 1})[0];

  enum { frequency, rarity };
  const int mode = n.choice("mode", {"TF", "IDF", "TFIDF"});
  if (mode == rarity) y = at_most(y, 1);
  const std::vector<double> weights = numbers_attr(n, "weights");
  if (mode != frequency && !weights.empty()) {
    sized(weights, columns.size(), "weights");
    std::vector<double> by_column(width);
    for (std::size_t i = 0; i < columns.size(); ++i) by_column[columns[i]] = weights[i];
    y = y * constant_vector(n.graph(), DType::f32, by_column);
  }
  return {n.input(0).rank() == 1 ? squeeze(y, 0) : y};
}

}  // namespace

void add_encoders(Registry& registry) {
  const std::string no_strings = "Strings are not supported.";
  registry.add("ai.onnx.ml.LabelEncoder", import_label_encoder, Halves::widened, no_strings);
  registry.add("ai.onnx.ml.OneHotEncoder", import_one_hot_encoder, Halves::widened, no_strings);
  registry.add("TfIdfVectorizer", import_tf_idf, Halves::widened, no_strings);
}

}  // namespace sofie::onnx
