// Reads weights in ROOT SOFIE's text format: a line "tensor_<name> <count>", then a line of values, for each tensor.
//
// Tensors may come in any order, and those that are not asked for are ignored. No result depends on the locale. The
// format has no place for a file's provenance, so each text of it is a tensor of character codes.
#pragma once

#include <cerrno>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include "runtime_templates/core/convert.hpp"
#include "runtime_templates/weights/sofie_name.hpp"
#include "runtime_templates/weights/weight_reader.hpp"

namespace sofie_runtime {

class DatFormat {
 public:
  struct Entry : WeightEntry {
    std::uint64_t begin = 0;
  };

  static std::string tensor_place(const std::string& onnx_name) { return "tensor_" + sofie_name(onnx_name); }

  void find_entries() {
    next_word();
    const std::string start = word_.substr(0, 2);
    if (start == "\xff\xfe" || start == "\xfe\xff") fail("it is in UTF-16; save it as ASCII or UTF-8");
    position_ = word_.compare(0, 3, "\xef\xbb\xbf") == 0 ? 3 : 0;
    for (next_word(); !word_.empty();) {
      if (!is_at_name()) fail("it is not in SOFIE's text format, which starts with 'tensor_<name> <count>'");
      const std::string name = word_;
      within(name, [&] { add_entry(name); });
    }
    for (Entry& entry : entries)
      if (std::string* const text = provenance.field(entry.name.substr(7))) {
        text->resize(static_cast<std::size_t>(entry.count));
        seek(entry, "U8", {text->size()});
        within(entry.name, [&] { read_next(reinterpret_cast<unsigned char*>(text->data()), entry.count); });
        entry.is_read = true;
      }
  }

  Entry* find(const std::string& onnx_name) { return find_key(tensor_place(onnx_name)); }

  void seek(const Entry& entry, const std::string& dtype, const std::vector<std::uint64_t>& shape) {
    std::uint64_t count = 1;
    for (const std::uint64_t extent : shape) count *= extent;
    if (static_cast<std::uint64_t>(entry.count) != count)
      fail("it has " + std::to_string(entry.count) + " values, but the model needs " + std::to_string(count));
    position_ = entry.begin;
    dtype_ = dtype;
  }

  template <class T>
  void read_next(T* values, Index count) {
    const bool are_bools = dtype_ == "BOOL";
    for (Index i = 0; i < count; ++i) {
      next_word();
      if (!parse(word_, values[i]) || (are_bools && word_ != "0" && word_ != "1"))
        fail("'" + word_.substr(0, 40) + "' is not a number of type " + dtype_);
    }
  }

  InputFile file;
  Provenance provenance;
  std::vector<Entry> entries;

 private:
  static bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
  bool is_at_name() const { return word_.compare(0, 7, "tensor_") == 0; }

  /// The text is read in pieces, since it is several times as large as the weights.
  char character() {
    constexpr std::uint64_t piece_bytes = 1 << 16;
    if (position_ - piece_start_ >= piece_.size()) {
      const std::uint64_t rest = file.size() - position_;
      piece_.resize(static_cast<std::size_t>(rest < piece_bytes ? rest : piece_bytes));
      file.read(piece_start_ = position_, piece_.size(), piece_.data());
    }
    return piece_[static_cast<std::size_t>(position_ - piece_start_)];
  }

  /// The word is empty at the end.
  void next_word() {
    word_.clear();
    while (position_ < file.size() && is_space(character())) ++position_;
    for (; position_ < file.size() && !is_space(character()); ++position_) word_ += character();
  }

  /// Reads on to the next name.
  void add_entry(const std::string& name) {
    if (find_key(name) != nullptr) fail("it is given twice");
    Entry& entry = entries.emplace_back();
    entry.name = name;
    next_word();
    if (!parse(word_, entry.count)) fail("its name is not followed by a count");
    entry.begin = position_;
    Index found = 0;
    for (next_word(); !word_.empty() && !is_at_name(); next_word()) ++found;
    if (found != entry.count)
      fail("its count is " + std::to_string(entry.count) + ", but " + std::to_string(found) + " values follow");
  }

  Entry* find_key(const std::string& name) {
    for (Entry& entry : entries)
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
    errno = 0;
    if constexpr (std::is_same_v<T, std::uint64_t>) {
      value = std::strtoull(number.c_str(), &end, 10);
      if (errno != 0 || number[0] == '-') return false;
    } else if constexpr (std::is_integral_v<T>) {
      const long long wide = std::strtoll(number.c_str(), &end, 10);
      value = static_cast<T>(wide);
      if (errno != 0 || static_cast<long long>(value) != wide) return false;
    } else if constexpr (std::is_same_v<T, float>) {
      value = std::strtof(number.c_str(), &end);
    } else {
      value = convert<T>(std::strtod(number.c_str(), &end));
    }
    return !number.empty() && end == number.c_str() + number.size();
  }

  std::string piece_, word_, dtype_;
  std::uint64_t piece_start_ = 0, position_ = 0;
};

using DatFile = WeightReader<DatFormat>;

}  // namespace sofie_runtime
