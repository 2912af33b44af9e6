// The parts of runtime_templates/ that a header needs, as text to paste into it.
//
// All parts lie in a namespace named after the version and the options, and each has its own include guard. So headers
// of one release share their parts, and a change to a file changes only the headers that have it. Builds of one version
// that differ in a part are refused: by its guard within a source file, and by a check within a program.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "emitters/text/code_writer.hpp"

namespace sofie {

class RuntimeText {
 public:
  /// The options decide the runtime's conditions `#if [!]SOFIE_GEN_<option>`.
  explicit RuntimeText(std::map<std::string, bool> options);

  /// "kernels/map.hpp", with all that it includes.
  void require(const std::string& file);

  const std::string& name_space() const { return name_space_; }
  /// A statement that throws unless the program was linked with these texts of the parts. No part may be added after
  /// it.
  void write_build_check(CodeWriter& out);
  /// The runtime's macros, then the required parts.
  std::string opening() const;
  /// Removes the macros.
  std::string closing() const;

 private:
  std::string expand(const std::string& path);

  std::map<std::string, bool> options_;
  std::string name_space_, macros_, parts_;
  std::set<std::string> included_;
  Strings hash_functions_;
  std::uint64_t sum_of_hashes_ = 0;
};

}  // namespace sofie
