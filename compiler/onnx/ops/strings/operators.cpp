// The operators that read the bytes or characters of strings.
#include <algorithm>
#include <locale>

#include "compiler/ir/portable_kernel.hpp"
#include "compiler/onnx/import/registry.hpp"
#include "compiler/onnx/import/strings.hpp"
#include "compiler/onnx/ops/classical/classical.hpp"
#include "compiler/onnx/ops/families.hpp"
#include "compiler/onnx/ops/tensors/selection.hpp"
#include "compiler/regex/automaton.hpp"
#include "runtime_templates/text/automaton.hpp"

namespace sofie::onnx {
namespace {

constexpr const char *characters_header = "runtime_templates/text/characters.hpp",
                     *automaton_header = "runtime_templates/text/automaton.hpp";

Values give_strings(Node& n, const StringTensor& strings) {
  n.set_output_text(0, strings.text);
  return {strings.handles};
}

Values import_equal_strings(Node& n) {
  const StringTensor a = n.strings(0), b = n.strings(1);
  const Shape shape = broadcast_shapes(n.graph(), a.handles.shape(), b.handles.shape());
  return call(n.graph(), portable_kernel("equal_strings", strings_header, sofie_runtime::equal_strings), product(shape),
              {broadcast_to(a.handles, shape), a.text, broadcast_to(b.handles, shape), b.text},
              {{DType::boolean, shape}});
}

struct StringParts {
  Value parts;  ///< With one more axis, padded with empty strings.
  Value counts;
};

/// Runs a kernel that fills PartRows twice: to count, and to fill. `inputs` start with the handles.
StringParts parts_of(const PortableKernel& kernel, const Values& inputs, const Dims& more_arguments) {
  const Value x = inputs[0];
  const auto run = [&](const Dim& width) {
    Shape shape = x.shape();
    shape.push_back(width);
    Dims arguments = more_arguments;
    arguments.insert(arguments.begin(), width);
    return call(x.graph(), kernel, x.size(), inputs, {x.type(), {DType::i64, shape}}, arguments);
  };
  const Value counts = run(0)[0], most = at_least(reduce(flatten(counts), Reduction::maximum, {0}), 0);
  return {run(read_dims(most, {0, max_extent + 1})[0])[1], counts};
}

Values import_string_split(Node& n) {
  const StringTensor x = n.strings(0);
  const std::string delimiter = n.string_attr("delimiter", "");
  const auto [parts, counts] =
      parts_of(portable_kernel("split_strings", strings_header, sofie_runtime::split_strings),
               {x.handles, x.text, constant_text(n.graph(), delimiter)},
               {std::ssize(delimiter), std::clamp<std::int64_t>(n.int_attr("maxsplit", -1), -1, max_extent)});
  n.set_output_text(0, x.text);
  return {parts, counts};
}

/// The strings, and the tables of an Automaton.
Values with_automaton(const StringTensor& x, const std::string& pattern) try {
  sofie::Graph& graph = x.text.graph();
  const regex::Automaton automaton = regex::compile(pattern);
  return {x.handles, x.text, constant_vector(graph, automaton.class_starts),
          constant(graph, Tensor::from_ints(DType::i32, {std::ssize(automaton.moves)}, automaton.moves))};
} catch (const Error& error) {
  throw error.within(fmt::format("the pattern '{}'", pattern));
}

Values import_regex_full_match(Node& n) {
  const Values inputs = with_automaton(n.strings(0), n.attr<std::string>("pattern"));
  return call(n.graph(), portable_kernel("match_strings", automaton_header, sofie_runtime::match_strings),
              inputs[0].size(), inputs, {{DType::boolean, inputs[0].shape()}}, {inputs[2].dim(0)});
}

Values import_tokenizer(Node& n) {
  const StringTensor x = n.strings(0);
  const auto separators = n.optional_attr<StringList>("separators");
  if (separators && *separators != StringList{""})
    throw unsupported("'separators' are not supported").hint("describe the tokens with 'tokenexp'");
  const std::string pattern = separators ? "." : n.attr<std::string>("tokenexp");
  n.ignore_attr("tokenexp");
  const std::int64_t shortest = n.attr<std::int64_t>("mincharnum");
  if (shortest < 1) throw invalid("'mincharnum' is {}, but must be at least 1", shortest);

  // A lone dot asks for every character, even a line break.
  const Values inputs = with_automaton(x, pattern == "." ? "(?s)." : pattern);
  auto [tokens, counts] = parts_of(portable_kernel("find_tokens", automaton_header, sofie_runtime::find_tokens), inputs,
                                   {inputs[2].dim(0), std::min(shortest, max_extent)});

  Items both{StringTensor{tokens, x.text}.item(),
             constant_strings(n.graph(), {n.attr<std::string>("pad_value"), "\2", "\3"}).item()};
  const Value text = share_text(both), extras = std::get<Value>(both[1].content), ends = unsqueeze(counts, -1);
  const Dim marks = n.attr<std::int64_t>("mark") != 0 ? less(0, tokens.dim(-1)) : 0;
  tokens = pad(tokens, -1, 0, marks, 0);
  const Value places = iota(n.graph(), tokens.dim(-1));
  const Value filler =
      where(equal(places, ends) & from_dim(n.graph(), marks, DType::boolean), pick(extras, 0, 2), pick(extras, 0, 0));
  return give_strings(n, {pad(where(less(places, ends), tokens, filler), -1, marks, 0, pick(extras, 0, 1)), text});
}

/// The characters that have another of the wanted case, one for one.
class CaseMap {
 public:
  explicit CaseMap(bool to_upper) try {
    const std::locale unicode("C.UTF-8");
    const auto& facet = std::use_facet<std::ctype<wchar_t>>(unicode);
    for (wchar_t code = 0; code < sofie_runtime::no_character; ++code) {
      const wchar_t other = to_upper ? facet.toupper(code) : facet.tolower(code);
      if (other == code) continue;
      from_.push_back(code);
      to_.push_back(other);
    }
  } catch (const std::runtime_error&) {
    throw unsupported("changing the case of strings needs the locale C.UTF-8, which this system lacks");
  }

  std::string operator()(const std::string& string) const {
    const auto translate = [&](void* result) {
      return sofie_runtime::translate(std::ssize(string), reinterpret_cast<const std::uint8_t*>(string.data()),
                                      from_.data(), to_.data(), std::ssize(from_), static_cast<std::uint8_t*>(result));
    };
    std::string result(translate(nullptr), ' ');
    translate(result.data());
    return result;
  }

  StringTensor operator()(const StringTensor& x) const {
    sofie::Graph& graph = x.text.graph();
    Values inputs{x.handles, x.text, constant_vector(graph, from_), constant_vector(graph, to_)};
    const auto run = [&](const PortableKernel& kernel, const Type& result) {
      return call(graph, kernel, x.handles.size(), inputs, {result}, {std::ssize(from_)})[0];
    };
    const auto [places, text] = laid_out(
        run(portable_kernel("translated_sizes", characters_header, sofie_runtime::translated_sizes), x.handles.type()));
    inputs.push_back(places);
    return {places,
            run(portable_kernel("translate_strings", characters_header, sofie_runtime::translate_strings), text)};
  }

 private:
  Ints from_, to_;
};

void check_locale(const std::string& locale) {
  const std::string language = locale.substr(0, locale.find_first_of("_-."));
  const bool is_ascii = locale == "C" || locale == "POSIX";
  const StringList with_dotless_i{"az", "crh", "ku", "tr", "tt"};
  if (is_ascii || std::ranges::count(with_dotless_i, language) > 0)
    throw unsupported("the locale '{}' has its own rules for the case of letters, which are not supported", locale);
}

Values import_string_normalizer(Node& n) {
  enum { none, lower, upper };
  const int action = n.choice("case_change_action", {"NONE", "LOWER", "UPPER"});
  StringList stopwords = n.optional_attr<StringList>("stopwords").value_or(StringList{});
  const bool ignores_case = !n.flag("is_case_sensitive") && !stopwords.empty();
  if (const std::string locale = n.string_attr("locale", ""); ignores_case || action != none) check_locale(locale);

  StringTensor x = n.strings(0);
  if (x.handles.rank() != 1 && x.handles.rank() != 2) throw invalid("the input must be [C] or [1,C]");
  if (x.handles.rank() == 2) x.handles = squeeze(with_dim(x.handles, 0, 1, "the input"), 0);
  if (!stopwords.empty()) {
    StringTensor compared = x;
    if (ignores_case) {
      const CaseMap lowered(false);
      compared = lowered(x);
      for (std::string& word : stopwords) word = lowered(word);
    }
    const Value kept = true_positions(equal(positions_among(compared, stopwords), std::ssize(stopwords)));
    x.handles = pad(gather(x.handles, kept, 0), 0, 0, equal(kept.dim(0), 0), 0);
  }
  if (action != none) x = CaseMap(action == upper)(x);
  return give_strings(n, {n.input(0).rank() == 2 ? unsqueeze(x.handles, 0) : x.handles, x.text});
}

}  // namespace

void add_string_operators(Registry& registry) {
  const auto add = [&](const std::string& name, const Importer& import, const std::string& limits = {}) {
    registry.add(name, import, Halves::kept, limits);
    registry.take_strings(name);
  };
  const std::string patterns = R"(A pattern may use RE2's syntax except `\p`, `\C`, `\Q`, octal codes, and `(?i)` on )"
                               "letters beyond ASCII.";
  add("StringConcat", [](Node& n) { return give_strings(n, concatenated(n.strings(0), n.strings(1))); });
  add("StringSplit", import_string_split,
      "As in ONNX Runtime, only blanks count as whitespace, and an empty string has no parts.");
  add("StringNormalizer", import_string_normalizer,
      "Case changes one character for one, by the C.UTF-8 locale of the system that generates the header. Turkic "
      "locales, C and POSIX are refused.");
  add("RegexFullMatch", import_regex_full_match, patterns);
  add("com.microsoft.Tokenizer", import_tokenizer, "No `separators`, except the empty one. " + patterns);
  registry.take_strings("Equal", [](const Importer&) { return import_equal_strings; });
}

}  // namespace sofie::onnx
