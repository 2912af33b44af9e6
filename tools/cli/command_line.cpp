#include "tools/cli/command_line.hpp"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <map>
#include <optional>
#include <utility>
#include <vector>

namespace sofie::cli {
namespace {

bool is_identifier_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

std::string checked_name(const std::string& name) {
  if (name.empty() || !std::all_of(name.begin(), name.end(), is_identifier_character))
    throw UsageError(fmt::format("--name '{}' must consist of letters, digits and underscores", name));
  return name;
}

std::string default_name(const std::filesystem::path& model) {
  std::string name = model.stem().string();
  std::replace(name.begin(), name.end(), '-', '_');
  std::erase_if(name, [](char c) { return !is_identifier_character(c); });
  if (name.empty()) throw UsageError(fmt::format("'{}' makes no C++ name; give one with --name", model.string()));
  return name;
}

std::string trimmed(const std::string& text) {
  const std::size_t first = text.find_first_not_of(' ');
  return first == std::string::npos ? "" : text.substr(first, text.find_last_not_of(' ') + 1 - first);
}

std::optional<std::int64_t> parse_size(const std::string& text) {
  std::int64_t size = 0;
  const char* const end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, size);
  if (parsed.ec != std::errc{} || parsed.ptr != end || size < 0) return std::nullopt;
  return size;
}

/// "1,3,height,?". An empty text is a scalar.
std::optional<std::vector<onnx::DeclaredDim>> parse_shape(const std::string& text) {
  std::vector<onnx::DeclaredDim> shape;
  for (std::size_t begin = 0, end = 0; end < text.size(); begin = end + 1) {
    end = std::min(text.find(',', begin), text.size());
    const std::string extent = trimmed(text.substr(begin, end - begin));
    const bool is_number = extent.find_first_not_of("+-.0123456789") == std::string::npos;
    if (extent == "?" || extent == "-1")
      shape.emplace_back();
    else if (!is_number)
      shape.push_back({std::nullopt, extent});
    else if (const auto size = parse_size(extent))
      shape.push_back({size, ""});
    else
      return std::nullopt;
  }
  return shape;
}

/// Splits each at its last '=', since ONNX names may hold any character.
template <class T>
std::map<std::string, T> parse_assignments(const std::vector<std::string>& assignments, const char* option,
                                           const char* form, std::optional<T> (*parse)(const std::string&)) {
  std::map<std::string, T> values;
  for (const std::string& assignment : assignments) {
    const std::size_t equals = assignment.rfind('=');
    const bool has_name = equals != 0 && equals != std::string::npos;
    const std::optional<T> value = has_name ? parse(assignment.substr(equals + 1)) : std::nullopt;
    if (!value) throw UsageError(fmt::format("{} '{}' is not of the form {}", option, assignment, form));
    const std::string name = assignment.substr(0, equals);
    if (!values.emplace(name, *value).second) throw UsageError(fmt::format("{} gives '{}' twice", option, name));
  }
  return values;
}

/// The options that write a header. It must outlive the parsing of `app`.
class HeaderOptions {
 public:
  explicit HeaderOptions(CLI::App& app) {
    app.add_option("model", model_, "The ONNX file")->type_name("MODEL.onnx");
    app.add_option("-o", header_, "The header to write (default: NAME.hxx, or NAME.cuh for CUDA)")->type_name("FILE");
    name_option_ = app.add_option("--name", name_, "The namespace is SOFIE_NAME (default: from the model's file name)")
                       ->type_name("NAME");
    app.add_option("--target", target_, "Where the code runs")
        ->check(CLI::IsMember({"cpu", "cuda"}))
        ->option_text("cpu|cuda");

    auto* blas = app.add_flag("--blas", blas_, "Call BLAS, or cuBLAS, for matrix products");
    app.add_flag("--reference", reference_, "Plain loops in ISO C++, in place of the tuned kernels")->excludes(blas);
    app.add_flag("--reproducible", command_.options.reproducible, "The same bits on every CPU, compiler and GPU")
        ->excludes(blas);
    app.add_flag("--threads", command_.options.threads, "Add set_threads and set_parallel_for");
    app.add_flag("--grad", command_.options.derivatives,
                 "Add pullback, pushforward, value_and_gradient and hessian_vector_product");
    app.add_flag("--profile", command_.options.profile, "Add a timer to each step, and profile_report");
    app.add_flag("--c-interface", command_.options.c_interface,
                 "Also write NAME_c.h and NAME_c.cpp, for C and Fortran");
    app.add_option("--weights", weights_,
                   fmt::format("auto embeds up to {} MiB, and otherwise writes NAME.safetensors beside the header",
                               embedding_limit >> 20))
        ->check(CLI::IsMember({"auto", "embed", "safetensors"}))
        ->option_text("auto|embed|safetensors");

    app.add_option("--dim", dims_, "Fix a symbolic dimension")->type_name("n=8")->allow_extra_args(false);
    app.add_option("--shape", shapes_, "Give an input's shape; extents may be names")
        ->type_name("x=n,3,224,224")
        ->allow_extra_args(false);
    app.add_option("--depfile", command_.depfile, "List the files read, for Make or Ninja")->type_name("FILE");
    app.add_flag("--print-ir", command_.print_ir, "Print the optimised graph");
    app.add_flag("--explain", command_.explain, "Print why rewrites that nearly applied did not");
  }

  GenerateHeader command() const {
    if (model_.empty()) throw UsageError("a model file is required");
    GenerateHeader command = command_;
    Options& options = command.options;
    command.model = model_;
    options.name = name_option_->count() > 0 ? checked_name(name_) : default_name(command.model);
    if (target_ == "cuda") options.device = Device::cuda;
    if (target_ == "cuda" && options.threads) throw UsageError("--threads is for --target cpu");
    command.header = header_.empty() ? options.name + (target_ == "cuda" ? ".cuh" : ".hxx") : header_;
    // Without its folder, so that the header does not depend on where the model lies.
    options.model_file = command.model.filename().string();
    options.header_file = command.header.filename().string();
    if (reference_) options.kernels = Kernels::reference;
    if (blas_) options.kernels = Kernels::blas;
    if (weights_ == "embed") options.weights = WeightStorage::embed;
    if (weights_ == "safetensors") options.weights = WeightStorage::safetensors;
    options.import.dims = parse_assignments(dims_, "--dim", "n=8", parse_size);
    options.import.shapes = parse_assignments(shapes_, "--shape", "x=n,3,224,224", parse_shape);
    return command;
  }

 private:
  GenerateHeader command_;
  std::string model_, header_, name_, target_, weights_;
  std::vector<std::string> dims_, shapes_;
  bool reference_ = false, blas_ = false;
  const CLI::Option* name_option_;
};

}  // namespace

Command parse_command_line(int argc, const char* const* argv) {
  CLI::App app("Compiles an ONNX model into one C++ header that depends on nothing.", "sofie-gen");
  app.footer("Exit status: 0 done, 1 a bad or unsupported model or a file that cannot be written, 2 wrong usage.");
  app.set_version_flag("--version", "sofie-gen " SOFIE_GEN_VERSION);
  HeaderOptions header_options(app);

  ListOperators list;
  CLI::App* ops = app.add_subcommand("ops", "List the supported operators");
  ops->add_flag("--markdown", list.markdown, "As a page of the manual");

  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    return PrintText{app.help()};
  } catch (const CLI::CallForVersion& version) {
    return PrintText{std::string(version.what()) + "\n"};
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  if (!ops->parsed()) return header_options.command();
  if (argc > (list.markdown ? 3 : 2)) throw UsageError("ops takes no model, and no option but --markdown");
  return list;
}

}  // namespace sofie::cli
