// Where a Session's weights come from, and what loading them costs. test_weight_sources.py writes the files.
#include <chrono>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <thread>

#include "baked.hxx"
#include "large.hxx"
#include "net.hxx"
#include "tests/end_to_end/contract/check.hpp"

namespace {

using Net = SOFIE_net::Session;

/// The model multiplies by its one weight.
template <class Session>
float weight_of(Session session) {
  const float one = 1;
  return session.infer(&one)[0];
}

std::string contents(const char* path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

long long figure(const char* path, const std::string& name) {
  const std::string text = contents(path);
  return std::stoll(text.substr(text.find(name) + name.size()));
}

void let_the_clock_tick() { std::this_thread::sleep_for(std::chrono::milliseconds(30)); }

}  // namespace

TEST(a_file_or_its_bytes_are_loaded) {
  CHECK(weight_of(Net::from_file("three.safetensors")) == 3);
  CHECK(weight_of(Net::from_file("sofie.safetensors")) == 5);
  std::string unaligned = " " + contents("three.safetensors");
  const Net from_memory = Net::from_memory(unaligned.data() + 1, unaligned.size() - 1);
  const Net from_blob(SOFIE_net::SafetensorsBlob{unaligned.data() + 1, unaligned.size() - 1});
  CHECK(throws([&] { Net::from_memory(unaligned.data() + 1, unaligned.size() - 2); }, {"in memory", "truncated"}));
  CHECK(throws([&] { Net::from_memory(nullptr, 100); }, {"null"}));
  unaligned.assign(unaligned.size(), 'x');
  CHECK(weight_of(from_memory) == 3 && weight_of(from_blob) == 3);
}

TEST(embedded_weights_are_never_taken_for_others) {
  using Baked = SOFIE_baked::Session;
  const std::string bytes = contents("three.safetensors");
  CHECK(throws([&] { Baked::from_file("three.safetensors"); },
               {"embedded", "three.safetensors", "--weights safetensors"}));
  CHECK(throws([&] { Baked::from_memory(bytes.data(), bytes.size()); }, {"embedded"}));

  CHECK(std::freopen("stderr.txt", "w", stderr) != nullptr);
  for (const char* file : {"", "three.safetensors", "sofie.safetensors"}) CHECK(weight_of(Baked(file)) == 2);
  std::fflush(stderr);
  const std::string said = contents("stderr.txt");
  CHECK(said.find("'three.safetensors' is ignored") != std::string::npos && said.find('\n') == said.size() - 1);
}

TEST(a_rewritten_file_is_read_again) {
  const std::string files[] = {contents("three.safetensors"), contents("four.safetensors")};
  std::vector<Net> sessions;
  for (int round = 0; round < 20; ++round) {
    std::ofstream("changing.safetensors", std::ios::binary) << files[round % 2];
    if (round % 5 == 0) let_the_clock_tick();
    CHECK(weight_of(sessions.emplace_back("changing.safetensors")) == static_cast<float>(3 + round % 2));
  }
}

TEST(so_is_one_that_has_kept_its_size_and_its_time) {
  namespace fs = std::filesystem;
  std::vector<Net> sessions;
  for (const char* file : {"three.safetensors", "four.safetensors"}) {
    fs::copy_file(file, "unpacked.safetensors", fs::copy_options::overwrite_existing);
    fs::last_write_time("unpacked.safetensors", fs::last_write_time("net.safetensors") - std::chrono::hours(1));
    sessions.emplace_back("unpacked.safetensors");
  }
  CHECK(weight_of(sessions[0]) == 3 && weight_of(sessions[1]) == 4);
}

TEST(an_unchanged_file_is_not_read_again) {
  let_the_clock_tick();
  const SOFIE_large::Session first;
  const long long before = figure("/proc/self/io", "rchar:");
  const SOFIE_large::Session second;
  CHECK(figure("/proc/self/io", "rchar:") - before < 5000);  // A sample, of 12 MB.
}

TEST(loading_takes_little_more_than_the_weights) {
  constexpr long long packed_kib = (64 * 32768 + 64 * 8192 + 256 * 128 * 25) * 4 / 1024;
  const long long before = figure("/proc/self/status", "VmRSS:");
  const SOFIE_large::Session session;
  CHECK(figure("/proc/self/status", "VmHWM:") - before < packed_kib * 12 / 10);
}

TEST(a_tensor_may_lie_beyond_4_gib) {
  float weight = 0;
  SOFIE_net::rt::SafetensorsFile("sparse.safetensors").read("fc", "F32", {1}, &weight);
  CHECK(weight == 7);
}
