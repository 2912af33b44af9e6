// The `weights` command, and the rule that keeps one header's weight file from replacing another's.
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

/// The bytes to write to `file`, beside `header`. Throws if another header reads other weights from that file.
std::string weight_bytes_for(const std::filesystem::path& file, const std::filesystem::path& header,
                             Generated& generated);

}  // namespace sofie::cli
