// What the user asks of sofie-gen, checked as far as is possible without the model.
#pragma once

#include <filesystem>
#include <stdexcept>
#include <string>
#include <variant>

#include "compiler/driver/generate.hpp"
#include "tools/cli/subcommands.hpp"
#include "tools/cli/weight_files.hpp"

namespace sofie::cli {

struct GenerateHeader {
  std::filesystem::path model, header;
  Options options;
  bool print_ir = false, explain = false, quiet = false;
  std::string depfile{};
};

struct ListOperators {
  bool markdown = false;
};

/// The answer to --help or --version.
struct PrintText {
  std::string text;
};

using Command = std::variant<GenerateHeader, WriteWeights, Inspect, Verify, Bench, ListOperators, PrintText>;

struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

Command parse_command_line(int argc, const char* const* argv);
/// For the library, whose options are spelt as the command's.
GenerateHeader parse_header_options(const std::filesystem::path& model, std::vector<std::string> words);

}  // namespace sofie::cli
