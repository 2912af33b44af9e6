// What a header asks of a weight file, in whichever format. Errors name the file and, if there is one, the tensor.
#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "runtime_templates/weights/input_file.hpp"
#include "runtime_templates/weights/provenance.hpp"

namespace sofie_runtime {

/// A Format has the members `file`, `provenance` and `entries`, which `find_entries` fills in and which are
/// WeightEntries. Its `find` gives null for a tensor that is missing, and its `seek` and `read_next` are as below.
template <class Format>
class WeightReader {
 public:
  /// From a path or a Blob.
  template <class Source>
  explicit WeightReader(const Source& source) : place_(place_of(source)) {
    within(place_, [&] {
      format_.file.open(source);
      format_.find_entries();
    });
  }

  const Format& format() const { return format_; }
  void expect_fingerprint(const std::string& fingerprint) const {
    within(place_, [&] { format_.provenance.expect(fingerprint); });
  }
  /// Of every byte of the file.
  std::uint64_t content_hash() {
    return within(place_, [&] { return format_.file.hash(); });
  }

  bool has(const std::string& name) { return format_.find(name) != nullptr; }
  /// The number of a tensor's elements.
  Index length(const std::string& name) { return entry(name).count; }

  /// Moves to the start of a tensor, which must have this type ("F32", "I64", ...) and this shape.
  template <class Extents = std::initializer_list<Index>>
  void seek(const std::string& name, const char* dtype, const Extents& shape) {
    auto& found = entry(name);
    in_tensor([&] { format_.seek(found, dtype, std::vector<std::uint64_t>(shape.begin(), shape.end())); });
    count_ = found.count;
  }
  /// Of the tensor that it has moved to.
  Index count() const { return count_; }
  template <class T>
  void read_next(T* values, Index count) {
    in_tensor([&] { format_.read_next(values, count); });
  }

  template <class T>
  SOFIE_NOINLINE void read(const char* name, const char* dtype, std::initializer_list<Index> shape, T* values) {
    seek(name, dtype, shape);
    read_next(values, count_);
  }

  /// A vector of the length that `length` gives, which must pass `check(values, length)`.
  template <class T, class Check>
  void read_table(const char* name, const char* dtype, T* values, const Check& check) {
    read(name, dtype, {length(name)}, values);
    in_tensor([&] { check(values, count_); });
  }

 private:
  template <class Work>
  void in_tensor(const Work& work) const {
    within(tensor_place_, work);
  }

  auto& entry(const std::string& name) {
    tensor_place_ = place_ + ": " + Format::tensor_place(name);
    auto* const found = format_.find(name);
    in_tensor([&] {
      if (found == nullptr) format_.provenance.lacks_tensor();
      // SOFIE's spelling can make two names one.
      if (found->is_read && found->read_as != name)
        fail("'" + found->name + "' could be this tensor or '" + found->read_as + "'");
    });
    found->is_read = true;
    found->read_as = name;
    return *found;
  }

  std::string place_, tensor_place_;
  Format format_;
  Index count_ = 0;
};

/// What the entries of all formats have.
struct WeightEntry {
  std::string name, read_as;
  Index count = 0;
  bool is_read = false;
};

}  // namespace sofie_runtime
