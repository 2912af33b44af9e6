// From an ONNX model to the text of a header.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "compiler/onnx/import/import.hpp"

namespace sofie {

enum class Device { cpu, cuda };
enum class Kernels { tuned, reference, blas };
enum class WeightStorage { automatic, embed, safetensors, dat };

/// `automatic` embeds weights up to this many bytes.
inline constexpr std::size_t embedding_limit = std::size_t{16} << 20;

struct Options {
  std::string name;        ///< The header's namespace is SOFIE_<name>. Only letters, digits and underscores.
  std::string model_file;  ///< For the header's top comment.
  Kernels kernels = Kernels::tuned;
  WeightStorage weights = WeightStorage::automatic;
  bool reproducible = false, threads = false, profile = false;
  onnx::ImportOptions import{};
  Device device = Device::cpu;
  bool derivatives = false;
  bool c_interface = false;
  bool split = false;                   ///< The header only declares, and a source file has the rest.
  bool tf32 = false;                    ///< For cuBLAS.
  std::string header_file{};            ///< As source files include it, if that is not the default.
  std::vector<std::string> includes{};  ///< The user's headers, which declare the functions of custom operators.
  bool as_written = false;              ///< No rewrite changes the order or the rounding of the model's arithmetic.
  std::set<std::string> isas{};         ///< The only instruction sets to have kernels for. If empty, all.

  bool leaves_out(const std::string& isa) const { return !isas.empty() && !isas.contains(isa); }
  std::string default_header_name() const { return name + (device == Device::cuda ? ".cuh" : ".hxx"); }
  std::string header_name() const { return header_file.empty() ? default_header_name() : header_file; }
  std::string source_suffix() const { return device == Device::cuda ? ".cu" : ".cpp"; }
  std::string weight_file_name() const { return name + (weights == WeightStorage::dat ? ".dat" : ".safetensors"); }
};

struct Program;
struct WeightFile;

struct File {
  std::string name, bytes;
  /// For a name that a user's own file may have: only a file that starts with this may be replaced.
  std::string mark{};
};

struct Generated {
  std::string header;
  std::optional<std::string> weight_file;  ///< The bytes of the weight file, unless the weights are embedded.
  std::string weight_file_name;
  std::shared_ptr<const WeightFile> weights;  ///< What those bytes hold.
  std::vector<File> companions;               ///< Other files that belong beside the header.
  std::string ir;                             ///< The graph after the passes.
  std::vector<std::string> declined;          ///< Why rewrites that nearly applied did not.
  std::shared_ptr<const Graph> graph;
  std::shared_ptr<const Program> program;  ///< It points into the graph.
};

Generated generate(const onnx::Model& model, const Options& options);

}  // namespace sofie
