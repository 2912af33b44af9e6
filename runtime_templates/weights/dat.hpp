// Reads weights in ROOT SOFIE's text format: a line "tensor_<name> <count>", then a line of values, for each tensor.
//
// Tensors may come in any order, and those that are not asked for are ignored. No result depends on the locale.
// Every failure is an Error that names the file and, if there is one, the tensor.
#pragma once

#include <cstdlib>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "runtime_templates/core/convert.hpp"
#include "runtime_templates/weights/input_file.hpp"
#include "runtime_templates/weights/sofie_name.hpp"

namespace sofie_runtime {

/// It has the methods of SafetensorsFile.
class DatFile {
 public:
  explicit DatFile(const std::string& path) : place_("weight file '" + path + "'") {
    within(place_, [&] {
      InputFile file;
      file.open(path);
      hash_ = file.hash();
      text_.resize(file.size());
      file.read(0, file.size(), text_.data());
      find_entries();
    });
  }

  /// The format has no place for one.
  void expect_fingerprint(const char* /*fingerprint*/) const {}
  std::uint64_t content_hash() const { return hash_; }

  template <class T>
  void read(const std::string& onnx_name, std::string_view dtype, std::initializer_list<Index> shape, T* values) const {
    const std::string name = "tensor_" + sofie_name(onnx_name);
    within(place_ + ": " + name, [&] {
      const Entry* entry = find(name);
      if (entry == nullptr) fail("it is missing");
      Index count = 1;
      for (const Index extent : shape) count *= extent;
      if (entry->count != count)
        fail("it has " + std::to_string(entry->count) + " values, but the model needs " + std::to_string(count));
      std::string_view rest = entry->values;
      for (Index i = 0; i < count; ++i) {
        const std::string_view word = next_word(rest);
        if (!parse(word, values[i])) fail(quoted(word) + " is not a number of type " + std::string(dtype));
      }
    });
  }

 private:
  struct Entry {
    std::string_view name, values;
    Index count;
  };

  static std::string quoted(std::string_view word) { return "'" + std::string(word.substr(0, 40)) + "'"; }
  static bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
  static bool is_name(std::string_view word) { return word.substr(0, 7) == "tensor_"; }

  /// Empty at the end.
  static std::string_view next_word(std::string_view& text) {
    std::size_t begin = 0;
    while (begin < text.size() && is_space(text[begin])) ++begin;
    std::size_t end = begin;
    while (end < text.size() && !is_space(text[end])) ++end;
    const std::string_view word = text.substr(begin, end - begin);
    text.remove_prefix(end);
    return word;
  }

  void find_entries() {
    std::string_view rest = text_;
    for (std::string_view word = next_word(rest); !word.empty();) {
      if (!is_name(word)) fail("it is not in SOFIE's text format, which starts with 'tensor_<name> <count>'");
      Entry entry{word, {}, 0};
      within(std::string(entry.name), [&] {
        if (find(entry.name) != nullptr) fail("it is given twice");
        if (!parse(next_word(rest), entry.count)) fail("its name is not followed by a count");
        entry.values = rest;
        Index found = 0;
        for (word = next_word(rest); !word.empty() && !is_name(word); word = next_word(rest)) ++found;
        if (found != entry.count)
          fail("its count is " + std::to_string(entry.count) + ", but " + std::to_string(found) + " values follow");
      });
      entries_.push_back(entry);
    }
  }

  const Entry* find(std::string_view name) const {
    for (const Entry& entry : entries_)
      if (entry.name == name) return &entry;
    return nullptr;
  }

  /// "1.25e3" becomes "125e1", because strtod takes its decimal point from the locale. Empty if it is no number.
  static std::string without_point(std::string_view word) {
    if (word.find_first_of("nN") != std::string_view::npos) return std::string(word);  // inf or nan
    const std::size_t e = word.find_first_of("eE");
    int exponent = 0;
    if (e != std::string_view::npos && !parse(word.substr(e + 1), exponent)) return "";
    std::string digits(word.substr(0, e));
    Index shift = 0;
    if (const std::size_t point = digits.find('.'); point != std::string::npos) {
      digits.erase(point, 1);
      shift = static_cast<Index>(digits.size() - point);
    }
    if (digits.find_first_not_of("+-0123456789") != std::string::npos) return "";
    return digits + 'e' + std::to_string(exponent - shift);
  }

  template <class T>
  static bool parse(std::string_view word, T& value) {
    const std::string number = std::is_integral_v<T> ? std::string(word) : without_point(word);
    char* end = nullptr;
    if constexpr (std::is_integral_v<T>) {
      const long long wide = std::strtoll(number.c_str(), &end, 10);
      value = static_cast<T>(wide);
      if (static_cast<long long>(value) != wide) return false;
    } else if constexpr (std::is_same_v<T, float>) {
      value = std::strtof(number.c_str(), &end);
    } else {
      value = convert<T>(std::strtod(number.c_str(), &end));
    }
    return !number.empty() && end == number.c_str() + number.size();
  }

  std::string place_, text_;
  std::vector<Entry> entries_;
  std::uint64_t hash_ = 0;
};

}  // namespace sofie_runtime
