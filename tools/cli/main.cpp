// The sofie-gen program.
#include <fmt/core.h>

#include <cerrno>
#include <cstdio>
#include <deque>
#include <new>
#include <system_error>

#include "compiler/ir/error.hpp"
#include "compiler/onnx/load.hpp"
#include "tools/cli/command_line.hpp"
#include "tools/cli/depfile.hpp"
#include "tools/cli/operator_list.hpp"
#include "tools/cli/staged_file.hpp"

namespace sofie::cli {
namespace {

namespace fs = std::filesystem;

enum ExitStatus { done = 0, failed = 1, wrong_usage = 2 };

Generated compile(const GenerateHeader& command) {
  const std::string place = command.model.string();
  try {
    return generate(onnx::load_model(command.model), command.options);
  } catch (const Error& error) {
    throw error.within(place);
  } catch (const std::bad_alloc&) {
    throw unsupported("there is not enough memory to compile it").within(place);
  } catch (const std::exception& error) {
    throw internal_error("{}", error.what()).within(place);
  }
}

void execute(const GenerateHeader& command) {
  std::error_code one_is_missing;
  if (fs::equivalent(command.header, command.model, one_is_missing))
    throw UsageError("the header would overwrite the model");
  if (fs::equivalent(command.depfile, command.model, one_is_missing) || command.depfile == command.header)
    throw UsageError("--depfile would overwrite the model or the header");

  const Generated generated = compile(command);
  if (command.print_ir) fmt::print("{}", generated.ir);
  if (command.explain)
    for (const std::string& reason : generated.declined) fmt::print("{}\n", reason);

  const fs::path weight_path = command.header.parent_path() / generated.weight_file_name;
  if (generated.weight_file && weight_path == command.header)
    throw UsageError("the header would overwrite its weight file");
  StagedFile header(command.header, generated.header);
  std::deque<StagedFile> companions;
  for (const File& file : generated.companions) {
    const fs::path path = command.header.parent_path() / file.name;
    if (path == command.header) throw UsageError("the header would overwrite " + file.name);
    companions.emplace_back(path, file.bytes);
  }
  if (!command.depfile.empty()) companions.emplace_back(command.depfile, depfile(command.header, command.model));
  if (generated.weight_file) StagedFile(weight_path, *generated.weight_file).commit();
  for (StagedFile& file : companions) file.commit();
  header.commit();

  if (generated.weight_file && command.options.weights == WeightStorage::automatic)
    fmt::print(stderr, "{}: the weights are over {} MiB, so they are in {}, which the Session reads\n",
               command.model.string(), embedding_limit >> 20, weight_path.string());
}

void execute(const ListOperators& command) {
  fmt::print("{}", (command.markdown ? operator_page : operator_list)(onnx::registry()));
}

void execute(const PrintText& command) { fmt::print("{}", command.text); }

ExitStatus run(int argc, const char* const* argv) {
  try {
    std::visit([](const auto& command) { execute(command); }, parse_command_line(argc, argv));
    if (std::fflush(stdout) != 0) throw std::system_error(errno, std::generic_category(), "cannot write the output");
    return done;
  } catch (const UsageError& error) {
    fmt::print(stderr, "sofie-gen: {}\n  hint: sofie-gen --help lists the options\n", error.what());
    return wrong_usage;
  } catch (const Error& error) {
    fmt::print(stderr, "{}\n", error.what());
    return failed;
  } catch (const std::exception& error) {
    fmt::print(stderr, "sofie-gen: {}\n", error.what());
    return failed;
  }
}

}  // namespace
}  // namespace sofie::cli

int main(int argc, char** argv) { return sofie::cli::run(argc, argv); }
