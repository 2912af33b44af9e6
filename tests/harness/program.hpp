// Runs a shim's entry points in a program of its own, which can be cross-compiled and emulated. See program.py.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <vector>

#include "tests/harness/shim.hpp"

namespace shim {

struct Model {
  const char* (*create)(void** handle);
  const char* (*run)(void* handle, const Tensor* in, Tensor* out, long repeats);
  std::size_t output_count;
};

inline std::size_t byte_count(const Tensor& tensor) {
  std::int64_t count = tensor.item_size;
  for (std::int64_t axis = 0; axis < tensor.rank; ++axis) count *= tensor.shape[axis];
  return static_cast<std::size_t>(count);
}

/// A file holds tensors, each a Tensor followed by its elements. If it cannot be used, the program exits with 2.
class TensorFile {
 public:
  TensorFile(const char* path, const char* mode) : file_(std::fopen(path, mode)) { require(file_ != nullptr); }
  TensorFile(const TensorFile&) = delete;
  ~TensorFile() { require(std::fclose(file_) == 0); }

  /// The elements live as long as this does.
  std::vector<Tensor> read() {
    std::vector<Tensor> tensors;
    for (Tensor tensor; std::fread(&tensor, sizeof tensor, 1, file_) == 1; tensors.push_back(tensor)) {
      std::vector<char>& bytes = elements_.emplace_back(byte_count(tensor));
      require(bytes.empty() || std::fread(bytes.data(), bytes.size(), 1, file_) == 1);
      tensor.data = bytes.data();
    }
    return tensors;
  }

  void write(const Tensor& tensor) {
    std::fwrite(&tensor, sizeof tensor, 1, file_);
    if (byte_count(tensor) > 0) std::fwrite(tensor.data, byte_count(tensor), 1, file_);
  }

 private:
  static void require(bool went_well) {
    if (!went_well) std::exit(2);
  }

  std::FILE* file_;
  std::vector<std::vector<char>> elements_;
};

/// Takes what an entry point returns.
inline void exit_if_thrown(const char* error) {
  if (error == nullptr) return;
  std::fputs(error, stderr);
  std::exit(1);
}

/// The arguments are a position in `models`, an input file and an output file. Exits with 1 if the Session throws.
inline int run_program(const Model* models, char** argv) {
  const Model& model = models[std::atoi(argv[1])];
  TensorFile input_file(argv[2], "rb"), output_file(argv[3], "wb");
  std::vector<Tensor> inputs = input_file.read(), outputs(model.output_count);
  void* session = nullptr;
  exit_if_thrown(model.create(&session));
  exit_if_thrown(model.run(session, inputs.data(), outputs.data(), 1));
  for (const Tensor& tensor : outputs) output_file.write(tensor);
  return 0;
}

}  // namespace shim
