// What a weight file says about itself.
#pragma once

#include <string>

#include "runtime_templates/core/base.hpp"

namespace sofie_runtime {

/// Each is empty if the file does not say. Format 1 has no number, and a file from another program has nothing.
struct Provenance {
  static constexpr const char* current_format = "2";

  std::string format, fingerprint;
  std::string header;  ///< The name of the header that it was written with.
  std::string values;  ///< A hash of its tensors. A FileStamp sees it, and sofie-gen tells edited files by it.

  /// The member that a file keeps under this key, or null.
  std::string* field(const std::string& key) {
    if (key == "sofie_gen_format") return &format;
    if (key == "sofie_gen_values") return &values;
    return key == "sofie_gen_fingerprint" ? &fingerprint : key == "sofie_gen_header" ? &header : nullptr;
  }

  /// A file without a fingerprint passes, so that other programs can save weights.
  void expect(const std::string& wanted) const {
    if (!format.empty() && format != current_format)
      fail("it is in format " + format + ", but this release of sofie-gen reads formats 1 and " + current_format);
    if (!fingerprint.empty() && fingerprint != wanted)
      fail("it was written for another model" + std::string(format.empty() ? ", or holds less of it" : "") +
           " (its fingerprint is " + fingerprint + ", this header's is " + wanted + ")" +
           (format.empty() ? upgrade_advice : "; generate the header and the weights together"));
  }

  [[noreturn]] void lacks_tensor() const {
    fail(std::string("it is missing") + (format.empty() ? upgrade_advice : ""));
  }

 private:
  static constexpr const char* upgrade_advice =
      "; if the file was made for an earlier release, run: sofie-gen weights MODEL --from OLD_FILE -o NEW_FILE";
};

}  // namespace sofie_runtime
