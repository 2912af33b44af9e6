// The parts of runtime_templates/ that a header needs, as text to paste into it.
//
// Each part has its own include guard, and all lie in a namespace named after the runtime's text and the options. So
// headers share the parts that are identical, and nothing else.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

namespace sofie {

class RuntimeText {
 public:
  /// The options decide the runtime's conditions `#if [!]SOFIE_GEN_<option>`.
  explicit RuntimeText(std::map<std::string, bool> options);

  /// "kernels/map.hpp", with all that it includes.
  void require(const std::string& file);

  const std::string& name_space() const { return name_space_; }
  /// The runtime's macros, then the required parts.
  std::string opening() const;
  /// Removes the macros.
  std::string closing() const;

 private:
  std::string expand(const std::string& path);

  std::map<std::string, bool> options_;
  std::string name_space_, macros_, parts_;
  std::set<std::string> included_;
};

}  // namespace sofie
