#include "runtime_templates/weights/safetensors.hpp"

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "tests/support/catch.hpp"
#include "tests/support/temporary_folder.hpp"

using sofie_runtime::SafetensorsFile;

namespace {

std::string weight_file(const std::string& json, const std::string& data = "") {
  const std::uint64_t length = json.size();
  return std::string(reinterpret_cast<const char*>(&length), 8) + json + data;
}

std::string one_tensor(const std::string& dtype, const std::string& shape, const std::string& offsets) {
  return R"({"w":{"dtype":")" + dtype + R"(","shape":[)" + shape + R"(],"data_offsets":[)" + offsets + "]}}";
}

std::string two_tensors(const std::string& second_name, const std::string& second_offsets) {
  return R"({"a":{"dtype":"U8","shape":[2],"data_offsets":[0,2]},")" + second_name +
         R"(":{"dtype":"U8","shape":[2],"data_offsets":[)" + second_offsets + "]}}";
}

}  // namespace

TEST_CASE("safetensors: tensors are read in any order and at any alignment") {
  const TemporaryFolder folder;
  const std::string json = R"( {"x\u00e9\ud83d\ude00\n\/": {"shape": [], "data_offsets": [3, 7], "dtype": "F32"},
    "empty": {"dtype": "I64", "shape": [0, 5], "data_offsets": [3, 3], "more": [{"a": -1.5e+3}, null, true, "s"]},
    "__metadata__": null, "mask": {"dtype": "BOOL", "shape": [3], "data_offsets": [0, 3]}}  )";
  SafetensorsFile file(folder.write("w", weight_file(json, {0, 1, 2, 0, 0, 0x20, 0x40})));

  float scalar = 0;
  file.read("x\xc3\xa9\xf0\x9f\x98\x80\n/", "F32", {}, &scalar);
  CHECK(scalar == 2.5f);
  std::vector<std::uint8_t> mask(4, 9);
  file.read("mask", "BOOL", {3}, mask.data());
  CHECK(mask == std::vector<std::uint8_t>{0, 1, 1, 9});
  CHECK_NOTHROW(file.read("empty", "I64", {0, 5}, static_cast<std::int64_t*>(nullptr)));
}

TEST_CASE("safetensors: a tensor must be the one that the model needs") {
  const TemporaryFolder folder;
  const std::string path = folder.write("w", weight_file(one_tensor("U8", "1,2", "0,2"), "ab"));
  SafetensorsFile file(path);
  std::string bytes = "..";
  CHECK_THROWS_WITH(file.read("v", "U8", {1, 2}, bytes.data()),
                    ContainsSubstring("weight file '" + path + "': tensor 'v': it is missing"));
  CHECK_THROWS_WITH(file.read("w", "I8", {1, 2}, bytes.data()),
                    ContainsSubstring("tensor 'w': it is U8[1,2], but the model needs I8[1,2]"));
  CHECK_THROWS_WITH(file.read("w", "U8", {2}, bytes.data()), ContainsSubstring("needs U8[2]"));
  CHECK(bytes == "..");

  SafetensorsFile empty(folder.write("empty", weight_file("{}")));
  CHECK_THROWS_WITH(empty.read("w", "U8", {2}, bytes.data()), ContainsSubstring("it is missing"));
}

TEST_CASE("safetensors: a fingerprint must match if there is one") {
  const TemporaryFolder folder;
  const SafetensorsFile marked(folder.write("a", weight_file(R"({"__metadata__":{"sofie_gen_fingerprint":"12"}})")));
  CHECK_NOTHROW(marked.expect_fingerprint("12"));
  CHECK_THROWS_WITH(marked.expect_fingerprint("13"), ContainsSubstring("written for another model"));
  const SafetensorsFile plain(folder.write("b", weight_file(R"({"__metadata__":{"format":"pt"}})")));
  CHECK_NOTHROW(plain.expect_fingerprint("13"));
  const SafetensorsFile newer(folder.write("c", weight_file(R"({"__metadata__":{"sofie_gen_format":"3"}})")));
  CHECK_THROWS_WITH(newer.expect_fingerprint("13"), ContainsSubstring("it is in format 3"));
}

TEST_CASE("safetensors: one of SOFIE's keys serves one name") {
  const std::string bytes = weight_file(two_tensors("tensor_bc", "2,4"), "wxyz");
  SafetensorsFile file(sofie_runtime::Blob(bytes.data(), bytes.size()));
  std::string values = "..";
  file.read("b.c", "U8", {2}, values.data());
  CHECK(values == "yz");
  CHECK_THROWS_WITH(file.read("bc", "U8", {2}, values.data()), ContainsSubstring("could be this tensor or 'b.c'"));
}

TEST_CASE("safetensors: a damaged file is refused") {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"1234567", "too short"},
      {"not a weight file", "not a safetensors file"},
      {weight_file("{}").substr(0, 9), "truncated"},
      {weight_file(""), "expected {"},
      {weight_file(std::string("{}\0", 3)), "expected the end"},
      {weight_file("{\"\xff\":1}"), "UTF-8"},
      {weight_file("{\"\xc0\x80\":1}"), "UTF-8"},
      {weight_file("{\"\xed\xa0\x80\":1}"), "UTF-8"},
      {weight_file(R"({"\ud800":1})"), "surrogate pair"},
      {weight_file(R"({"\q":1})"), "escape sequence"},
      {weight_file(R"({"w)"), "end of the string"},
      {weight_file(R"({"__metadata__":{"epochs":3}})"), "expected \""},
      {weight_file(R"({"w":{"more":)" + std::string(100000, '[')), "less nesting"},
      {weight_file(R"({"w":{"shape":[],"shape":[]}})"), "'shape' is given twice"},
      {weight_file(one_tensor("U8", "1", "0"), "a"), "tensor 'w': it needs a dtype, a shape and two data_offsets"},
      {weight_file(one_tensor("I4", "2", "0,1"), "a"), "unknown dtype 'I4'"},
      {weight_file(one_tensor("U8", "1.0", "0,1"), "a"), "unsigned integer"},
      {weight_file(one_tensor("U8", "-1", "0,1"), "a"), "expected a digit"},
      {weight_file(one_tensor("U8", "01", "0,1"), "a"), "expected ]"},
      {weight_file(one_tensor("U8", "18446744073709551616", "0,0")), "below 2^64"},
      {weight_file(one_tensor("U8", "4294967296,4294967296", "0,0")), "too large"},
      {weight_file(one_tensor("F4", "3", "0,2"), "ab"), "whole number of bytes"},
      {weight_file(one_tensor("F32", "1", "0,2"), "ab"), "size of its data_offsets"},
      {weight_file(one_tensor("U8", "2", "0,2"), "a"), "tensor 'w': the file is truncated"},
      {weight_file(one_tensor("U8", "2", "0,2"), "abc"), "bytes after the last tensor"},
      {weight_file(two_tensors("b", "3,5"), "abcde"), "tensor 'b': its data leaves a gap"},
      {weight_file(two_tensors("b", "0,2"), "ab"), "overlaps"},
      {weight_file(two_tensors("a", "2,4"), "abcd"), "tensor 'a': it is given twice"}};
  const TemporaryFolder folder;
  for (const auto& [bytes, message] : cases) {
    const std::string path = folder.write("w", bytes);
    CHECK_THROWS_WITH(SafetensorsFile(path), ContainsSubstring(path) && ContainsSubstring(message));
  }
  CHECK_THROWS_WITH(SafetensorsFile(folder.path() / "absent"), ContainsSubstring("absent': cannot open it"));
  CHECK_THROWS_AS(SafetensorsFile(folder.path()), sofie_runtime::Error);
}

TEST_CASE("safetensors: the hash depends on the contents alone") {
  const TemporaryFolder folder;
  const auto hash_of = [&](const std::string& name, const std::string& data) {
    const std::string json = one_tensor("U8", "200001", "0,200001");
    return SafetensorsFile(folder.write(name, weight_file(json, data))).content_hash();
  };
  const std::string zeros(200001, 0);
  CHECK(hash_of("a", zeros) == hash_of("b", zeros));

  std::set<std::uint64_t> hashes = {hash_of("a", zeros)};
  for (const int position : {0, 1, 8, 64, 65400, 65536, 199999, 200000}) {
    std::string changed = zeros;
    changed[position] = '\x80';
    CHECK(hashes.insert(hash_of("a", changed)).second);
  }
}
