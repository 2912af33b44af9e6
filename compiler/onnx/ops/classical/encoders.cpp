// Operators that turn categories into numbers, or back. A category is a number or a string.
#include <algorithm>
#include <map>

#include "compiler/ir/portable_kernel.hpp"
#include "compiler/onnx/import/registry.hpp"
#include "compiler/onnx/ops/classical/categories.hpp"
#include "compiler/onnx/ops/classical/classical.hpp"
#include "compiler/onnx/ops/common/checked_inputs.hpp"
#include "compiler/onnx/ops/common/look_up.hpp"
#include "compiler/onnx/ops/families.hpp"
#include "runtime_templates/kernels/lookup.hpp"

namespace sofie::onnx {
namespace {

Item first_input(const Node& n) {
  return n.input_type(0) == ElementType::string ? n.strings(0).item() : tensor_item(n.input(0));
}

/// LabelEncoder's attributes come in one flavour per type.
Categories flavoured_attr(const Node& n, const std::string& prefix) {
  for (const char* flavour : {"_tensor", "_strings", "_int64s", "_floats"})
    if (n.has_attr(prefix + flavour)) return {n, prefix + flavour};
  throw invalid("there are no {}", prefix);
}

Item default_label(const Node& n, ElementType type) {
  const std::string text = n.string_attr("default_string", "_Unused");
  const std::int64_t integer = n.int_attr("default_int64", -1);
  const float real = n.float_attr("default_float", -0.0F);
  if (n.has_attr("default_tensor")) {
    const Categories given(n, "default_tensor");
    if (given.size() != 1 || (given.type() == ElementType::string) != (type == ElementType::string))
      throw invalid("'default_tensor' must be one {}", name_of(type));
    return given.item();
  }
  if (type == ElementType::string) return constant_strings(n.graph(), StringList{text}).item();
  return tensor_item(is_float(storage_type(type)) ? constant_vector(n.graph(), DType::f32, {real})
                                                  : constant_vector(n.graph(), {integer}));
}

/// The value at each position, or the default at the position after the last.
Values labels_at(Node& n, Value positions, const Item& values) {
  Items parts{values, default_label(n, values.type)};
  if (values.holds_strings()) n.set_output_text(0, share_text(parts));
  const Value table = std::get<Value>(parts[0].content);
  return {gather(concat({table, cast(std::get<Value>(parts[1].content), table.dtype())}, 0), positions, 0)};
}

void check_pairing(const Node& n, const Categories& keys, const Categories& values) {
  if (keys.size() != values.size()) throw invalid("there are {} keys, but {} values", keys.size(), values.size());
  if (n.input_type(0) != keys.type())
    throw invalid("the input is {}, but the keys are {}", name_of(n.input_type(0)), name_of(keys.type()));
}

/// In its first opset, the integers are the positions of the strings.
Values import_first_label_encoder(Node& n) {
  const Categories classes(n, "classes_strings");
  const Value numbers = iota(n.graph(), classes.size());
  if (n.input_type(0) == ElementType::string) return labels_at(n, classes.find(first_input(n)), tensor_item(numbers));
  return labels_at(n, positions_among(cast(n.input(0), DType::i64), numbers), classes.item());
}

Values import_label_encoder(Node& n) {
  if (n.has_attr("classes_strings")) return import_first_label_encoder(n);
  Categories keys = flavoured_attr(n, "keys"), values = flavoured_attr(n, "values");
  check_pairing(n, keys, values);
  if (keys.has_repeats()) n.warn("of a repeated key, the first counts, as in ONNX Runtime; ONNX's text says the last");
  keys.reverse();
  values.reverse();
  Value positions = keys.find(first_input(n));
  if (n.opset() < 4 && is_float(n.input(0).dtype())) {
    if (keys.has_nan())
      n.warn("before opset 4 the key NaN matches nothing, as in ONNX Runtime; ONNX's text says otherwise");
    positions = where(apply(Fn::is_nan, {n.input(0)}), keys.size(), positions);
  }
  return labels_at(n, positions, values.item());
}

Values import_category_mapper(Node& n) {
  Categories keys(n, "cats_strings"), values(n, "cats_int64s");
  if (n.input_type(0) != ElementType::string) std::swap(keys, values);
  check_pairing(n, keys, values);
  return labels_at(n, keys.find(first_input(n)), values.item());
}

Values import_one_hot_encoder(Node& n) {
  const bool has_strings = n.input_type(0) == ElementType::string;
  const Categories categories(n, has_strings ? "cats_strings" : "cats_int64s");
  const Value x = n.input(0);
  Value positions = categories.find(has_strings ? first_input(n) : tensor_item(cast(x, DType::i64)));
  if (is_float(x.dtype())) positions = where(apply(Fn::is_nan, {x}), categories.size(), positions);
  if (!n.flag("zeros", true))
    require_all(n, less(positions, categories.size()), "the input has a value that is not among the categories");
  return {cast(equal(unsqueeze(positions, -1), iota(n.graph(), categories.size())), DType::f32)};
}

/// The n-grams that count, and all their beginnings, by length and then in order: a trie, level by level.
using Grams = std::map<std::pair<std::size_t, Ints>, std::int64_t>;

Grams read_grams(const Node& n, const Ints& pool, const Ints& columns) {
  const std::int64_t shortest = n.attr<std::int64_t>("min_gram_length"),
                     longest = n.attr<std::int64_t>("max_gram_length");
  if (shortest < 1 || longest < shortest) throw invalid("n-grams cannot have from {} to {} tokens", shortest, longest);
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

/// The input and the pool. Each string is its last position in the pool.
std::pair<Value, Ints> numbered_tokens(const Node& n) {
  if (n.input_type(0) != ElementType::string) return {n.input(0), n.attr<Ints>("pool_int64s")};
  const auto words = n.attr<StringList>("pool_strings");
  return {positions_among(n.strings(0), words),
          n.known(positions_among(constant_strings(n.graph(), words), words)).value().ints()};
}

Values import_tf_idf(Node& n) {
  const Ints columns = n.attr<Ints>("ngram_indexes");
  const auto [lowest, highest] = std::minmax_element(columns.begin(), columns.end());
  if (columns.empty() || *lowest < 0 || *highest >= max_extent) throw invalid("'ngram_indexes' must list columns");
  const std::int64_t width = *highest + 1, skips = n.attr<std::int64_t>("max_skip_count");
  if (skips < 0) throw invalid("max_skip_count is {}, but must not be negative", skips);

  const auto [numbers, pool] = numbered_tokens(n);
  const Value tokens = feature_rows(numbers, DType::i64);
  Values inputs = trie_tables(n.graph(), read_grams(n, pool, columns));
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
    y = y * n.trained("weights", Tensor::from_doubles(DType::f32, {width}, by_column));
  }
  return {n.input(0).rank() == 1 ? squeeze(y, 0) : y};
}

}  // namespace

void add_encoders(Registry& registry) {
  const auto add = [&](const std::string& name, const Importer& import, const std::string& limits = {}) {
    registry.add(name, import, Halves::widened, limits);
    registry.take_strings(name);
  };
  add("ai.onnx.ml.LabelEncoder", import_label_encoder,
      "As in ONNX Runtime, the first of a repeated key counts, and NaN is a key only from opset 4 on.");
  add("ai.onnx.ml.CategoryMapper", import_category_mapper);
  add("ai.onnx.ml.OneHotEncoder", import_one_hot_encoder, "Floats are truncated, and NaN is no category.");
  add("TfIdfVectorizer", import_tf_idf);
}

}  // namespace sofie::onnx
