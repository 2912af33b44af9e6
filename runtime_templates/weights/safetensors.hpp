// Reads weights from a safetensors file: the length of a JSON header in 8 bytes, that header, then the data.
//
// The whole layout is checked at once. Data goes straight from the file to the caller, who must be little-endian.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

#include "runtime_templates/weights/json.hpp"
#include "runtime_templates/weights/sofie_name.hpp"
#include "runtime_templates/weights/weight_reader.hpp"

namespace sofie_runtime {

class SafetensorsFormat {
 public:
  using Numbers = std::vector<std::uint64_t>;

  struct Entry : WeightEntry {
    std::string dtype;
    Numbers shape;
    std::uint64_t begin = 0, end = 0;
  };

  static std::string tensor_place(const std::string& name) { return "tensor '" + name + "'"; }

  void find_entries() {
    parse_header(read_header());
    check_tiling();
    index_names();
  }

  /// By its ONNX name, or by the one that ROOT's SOFIE gives it.
  Entry* find(const std::string& name) const {
    for (const std::string& key : {name, "tensor_" + name, "tensor_" + sofie_name(name)})
      if (Entry* const found = find_key(key)) return found;
    return nullptr;
  }

  void seek(const Entry& entry, const std::string& dtype, const Numbers& shape) {
    if (entry.dtype != dtype || entry.shape != shape)
      fail("it is " + describe(entry.dtype, entry.shape) + ", but the model needs " + describe(dtype, shape));
    position_ = data_start_ + entry.begin;
    is_at_bools_ = dtype == "BOOL";
  }

  template <class T>
  void read_next(T* values, Index count) {
    const std::uint64_t size = static_cast<std::uint64_t>(count) * sizeof(T);
    file.read(position_, size, values);
    position_ += size;
    // The format allows any byte as a bool, but kernels rely on 0 and 1.
    auto* const bytes = reinterpret_cast<unsigned char*>(values);
    for (std::uint64_t i = 0; is_at_bools_ && i < size; ++i) bytes[i] = bytes[i] != 0;
  }

  InputFile file;
  Provenance provenance;
  std::vector<Entry> entries;

 private:
  static std::string describe(std::string text, const Numbers& shape) {
    text += '[';
    for (const std::uint64_t extent : shape) {
      if (text.back() != '[') text += ',';
      text += std::to_string(extent);
    }
    return text + ']';
  }

  static std::uint64_t bits_of(const std::string& dtype) {
    static constexpr struct {
      const char* name;
      std::uint64_t bits;
    } types[] = {{"F32", 32},        {"F64", 64}, {"F16", 16},    {"BF16", 16},   {"BOOL", 8},    {"I8", 8},
                 {"I16", 16},        {"I32", 32}, {"I64", 64},    {"U8", 8},      {"U16", 16},    {"U32", 32},
                 {"U64", 64},        {"C64", 64}, {"F8_E4M3", 8}, {"F8_E5M2", 8}, {"F8_E8M0", 8}, {"F8_E4M3FNUZ", 8},
                 {"F8_E5M2FNUZ", 8}, {"F4", 4},   {"F6_E2M3", 6}, {"F6_E3M2", 6}};
    for (const auto& type : types)
      if (dtype == type.name) return type.bits;
    fail("unknown dtype '" + dtype + "'");
  }

  static void count_elements(Entry& entry) {
    std::uint64_t bits = bits_of(entry.dtype);
    const std::string type = describe(entry.dtype, entry.shape);
    for (const std::uint64_t extent : entry.shape) {
      if (extent != 0 && bits > UINT64_MAX / extent) fail(type + " is too large");
      bits *= extent;
    }
    if (bits % 8 != 0) fail(type + " is not a whole number of bytes");
    if (entry.end < entry.begin || entry.end - entry.begin != bits / 8)
      fail(type + " does not have the size of its data_offsets");
    entry.count = static_cast<Index>(bits / bits_of(entry.dtype));
  }

  std::string read_header() {
    if (file.size() < 8) fail("it is too short for a safetensors file");
    std::uint64_t length = 0;
    file.read(0, 8, &length);
    if (length > 100000000 || length > file.size() - 8) fail("it is truncated, or not a safetensors file");
    std::string header(static_cast<std::size_t>(length), ' ');
    file.read(8, length, header.data());
    data_start_ = 8 + length;
    return header;
  }

  static void note_key(bool& seen, const std::string& key) {
    if (seen) fail("'" + key + "' is given twice");
    seen = true;
  }

  void parse_header(const std::string& header) {
    JsonReader json(header);
    bool has_metadata = false;
    json.read_object([&](const std::string& key) {
      if (key == "__metadata__") {
        note_key(has_metadata, key);
        if (!json.accept("null")) parse_metadata(json);
        return;
      }
      Entry& entry = entries.emplace_back();
      entry.name = key;
      within(tensor_place(key), [&] {
        parse_entry(json, entry);
        count_elements(entry);
      });
    });
    json.expect_end();
  }

  void parse_metadata(JsonReader& json) {
    json.read_object([&](const std::string& key) {
      const std::string value = json.read_string();
      std::string* const field = provenance.field(key);
      if (field == nullptr) return;
      if (!field->empty()) fail("'" + key + "' is given twice");
      *field = value;
    });
  }

  static void parse_entry(JsonReader& json, Entry& entry) {
    bool has_dtype = false, has_shape = false, has_offsets = false;
    Numbers offsets;
    json.read_object([&](const std::string& key) {
      if (key == "dtype") {
        note_key(has_dtype, key);
        entry.dtype = json.read_string();
      } else if (key == "shape" || key == "data_offsets") {
        note_key(key == "shape" ? has_shape : has_offsets, key);
        Numbers& numbers = key == "shape" ? entry.shape : offsets;
        json.read_array([&] { numbers.push_back(json.read_unsigned()); });
      } else {
        json.skip_value();
      }
    });
    if (!has_dtype || !has_shape || offsets.size() != 2) fail("it needs a dtype, a shape and two data_offsets");
    entry.begin = offsets[0];
    entry.end = offsets[1];
  }

  // std::qsort and std::bsearch, over pointers to entries, cost the user less compile time than std::sort.
  static Entry& entry_at(const void* element) { return **static_cast<Entry* const*>(element); }

  void sort_index(int (*compare)(const void*, const void*)) {
    index_.clear();
    for (Entry& entry : entries) index_.push_back(&entry);
    if (!index_.empty()) std::qsort(index_.data(), index_.size(), sizeof(void*), compare);
  }

  /// The tensors must cover the data exactly, with no gap, overlap or trailer.
  void check_tiling() {
    sort_index([](const void* left, const void* right) {
      const Entry &a = entry_at(left), &b = entry_at(right);
      if (a.begin != b.begin) return a.begin < b.begin ? -1 : 1;
      return a.end < b.end ? -1 : a.end > b.end ? 1 : 0;
    });
    const std::uint64_t data_size = file.size() - data_start_;
    std::uint64_t covered = 0;
    for (const Entry* entry : index_) {
      if (entry->begin != covered) fail(tensor_place(entry->name) + ": its data leaves a gap or overlaps other data");
      if (entry->end > data_size)
        fail(tensor_place(entry->name) + ": the file is truncated before the end of its data");
      covered = entry->end;
    }
    if (covered != data_size) fail("it has bytes after the last tensor");
  }

  void index_names() {
    sort_index([](const void* a, const void* b) { return entry_at(a).name.compare(entry_at(b).name); });
    for (std::size_t i = 1; i < index_.size(); ++i)
      if (index_[i]->name == index_[i - 1]->name) fail(tensor_place(index_[i]->name) + ": it is given twice");
  }

  Entry* find_key(const std::string& name) const {
    const auto compare = [](const void* key, const void* element) {
      return static_cast<const std::string*>(key)->compare(entry_at(element).name);
    };
    const void* found =
        index_.empty() ? nullptr : std::bsearch(&name, index_.data(), index_.size(), sizeof(void*), compare);
    return found != nullptr ? &entry_at(found) : nullptr;
  }

  std::uint64_t data_start_ = 0, position_ = 0;
  bool is_at_bools_ = false;
  std::vector<Entry*> index_;  ///< By name, once the entries are found.
};

using SafetensorsFile = WeightReader<SafetensorsFormat>;

}  // namespace sofie_runtime
