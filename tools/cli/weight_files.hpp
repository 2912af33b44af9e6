// The `weights` command, and the rules that keep a header's weight file from replacing weights that are still needed.
#pragma once

#include <filesystem>
#include <string>

#include "compiler/driver/generate.hpp"

namespace sofie::cli {

struct WriteWeights {
  std::filesystem::path model, file;
  std::filesystem::path stored;  ///< The file whose values are carried over, if any.
  Options options;
  bool quiet = false;
};

void execute(const WriteWeights& command);

/// What to write for a header's weights.
struct WeightUpdate {
  std::string bytes;
  std::filesystem::path backup;  ///< Empty unless the file that is there now holds values that would be lost.
  std::string backup_bytes;
};

/// For `file`, beside `header`. Throws if another header reads other weights from that file.
WeightUpdate update_for(const std::filesystem::path& file, const std::filesystem::path& header, Generated& generated);

}  // namespace sofie::cli
