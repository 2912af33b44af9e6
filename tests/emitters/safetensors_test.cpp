#include "emitters/weights/safetensors.hpp"

#include "compiler/ir/error.hpp"
#include "compiler/ir/visit_dtype.hpp"
#include "runtime_templates/weights/safetensors.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/temporary_folder.hpp"

namespace sofie {

TEST_CASE("a weight file has a padded header, then wider types first") {
  const Tensor flag = Tensor::scalar(DType::boolean, 1),
               pair = Tensor::from_ints(DType::i16, {2}, Ints{0x6261, 0x6463});
  const std::string json = R"({"__metadata__":{"k":"v"},"b":{"data_offsets":[0,4],"dtype":"I16","shape":[2]},)"
                           R"("a":{"data_offsets":[4,5],"dtype":"BOOL","shape":[]}})";
  const std::string expected =
      std::string("\x88\0\0\0\0\0\0\0", 8) + json + std::string(0x88 - json.size(), ' ') + "abcd\1";
  CHECK(safetensors_bytes({{"a", flag}, {"b", pair}}, {{"k", "v"}}) == expected);
  CHECK(safetensors_bytes({{"b", pair}, {"a", flag}}, {{"k", "v"}}) == expected);
}

TEST_CASE("the runtime reads back every type under any name") {
  std::vector<std::pair<std::string, Tensor>> tensors;
  for (int code = 0; code <= static_cast<int>(DType::u64); ++code)
    tensors.emplace_back(safetensors_key(std::string("\"\\\n\0", 4) + static_cast<char>(120 + code)),
                         Tensor::from_ints(static_cast<DType>(code), {1, 3}, Ints{0, 1, 100}));
  const TemporaryFolder folder;
  sofie_runtime::SafetensorsFile file(folder.write("w", safetensors_bytes(tensors, {})));
  for (const auto& [name, tensor] : tensors) {
    const Tensor copy(tensor.dtype(), tensor.shape());
    const char* const key = name.c_str();
    visit_dtype(tensor.dtype(), [&]<class T>(T) {
      file.read(key, std::string(safetensors_dtype(copy.dtype())).c_str(), {1, 3}, copy.as<T>().data());
    });
    CHECK(copy == tensor);
  }
}

TEST_CASE("only names that safetensors cannot hold are escaped") {
  CHECK(safetensors_key("/dense/w:0 100% \xc3\xa9") == "/dense/w:0 100% \xc3\xa9");
  CHECK(safetensors_key("__metadata__") == "__escaped____metadata__");
  CHECK(safetensors_key("w\xff%") == "__escaped__w%FF%25");
  CHECK(safetensors_key("__escaped__w%FF") == "__escaped____escaped__w%25FF");
}

TEST_CASE("a weight file is not written with repeated or illegal names") {
  const Tensor one = Tensor::scalar(DType::f32, 1);
  CHECK_THROWS_AS(safetensors_bytes({{"w", one}, {"w", one}}, {}), Error);
  CHECK_THROWS_AS(safetensors_bytes({{"__metadata__", one}}, {}), Error);
  CHECK_THROWS_AS(safetensors_bytes({{"\xff", one}}, {}), Error);
}

}  // namespace sofie
