// Any bytes, as a header's weight file, are read or refused with an Error. tools/dev/fuzz runs this.
#include <vector>

#include "runtime_templates/weights/dat.hpp"
#include "runtime_templates/weights/forest_check.hpp"
#include "runtime_templates/weights/safetensors.hpp"
#include "tests/fuzz/input_file.hpp"

namespace rt = sofie_runtime;

namespace {

template <class Work>
void may_fail(const Work& work) try {
  work();
} catch (const rt::Error&) {
  // A refusal is a right answer.
}

/// The tensors are those of seeds.py. Their buffers have no byte to spare.
template <class File>
void read(const std::string& path) {
  File file(path);
  may_fail([&] { file.expect_fingerprint("0123456789abcdef"); });
  may_fail([&] { file.read("w", "F32", {2, 3}, std::vector<float>(6).data()); });
  may_fail([&] { file.read("mask", "BOOL", {5}, std::vector<std::uint8_t>(5).data()); });
  may_fail([&] { file.read("count", "I64", {}, std::vector<std::int64_t>(1).data()); });
  may_fail([&] { file.read("empty", "F16", {0, 4}, std::vector<rt::Float16>().data()); });
  may_fail([&] {
    std::vector<std::uint32_t> table(static_cast<std::size_t>(file.length("trees")));
    file.read_table("trees", "U32", table.data(),
                    [](const auto* words, rt::Index n) { rt::check_forest(words, n, 4, 1); });
  });
  file.content_hash();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string path = as_file(data, size);
  may_fail([&] { read<rt::SafetensorsFile>(path); });
  may_fail([&] { read<rt::DatFile>(path); });
  return 0;
}
