// Runs a shim's entry points in a program of its own, which can be cross-compiled and emulated. See program.py.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <vector>

#include "tools/harness/shim.hpp"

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

/// The arguments are a position in `models`, an input file and an output file. A file holds tensors, each a Tensor
/// followed by its elements. Exits with 1 if the Session throws.
inline int run_program(const Model* models, char** argv) {
  const Model& model = models[std::atoi(argv[1])];
  std::FILE* const input_file = std::fopen(argv[2], "rb");
  std::FILE* const output_file = std::fopen(argv[3], "wb");
  if (!input_file || !output_file) return 2;

  std::vector<Tensor> inputs, outputs(model.output_count);
  std::vector<std::vector<char>> elements;
  for (Tensor tensor; std::fread(&tensor, sizeof tensor, 1, input_file) == 1; inputs.push_back(tensor)) {
    std::vector<char>& bytes = elements.emplace_back(byte_count(tensor));
    if (!bytes.empty() && std::fread(bytes.data(), bytes.size(), 1, input_file) != 1) return 2;
    tensor.data = bytes.data();
  }

  void* session = nullptr;
  const char* error = model.create(&session);
  if (!error) error = model.run(session, inputs.data(), outputs.data(), 1);
  if (error) {
    std::fputs(error, stderr);
    return 1;
  }

  for (const Tensor& tensor : outputs) {
    std::fwrite(&tensor, sizeof tensor, 1, output_file);
    if (byte_count(tensor) > 0) std::fwrite(tensor.data, byte_count(tensor), 1, output_file);
  }
  return std::fclose(output_file) == 0 ? 0 : 2;
}

}  // namespace shim
