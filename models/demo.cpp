// A program that uses a generated header. tools/demo builds and runs it like this:
//
//   sofie-gen models/jet_tagger.onnx
//   g++ -O2 -I . models/demo.cpp -o demo && ./demo
#include <chrono>
#include <cstdio>
#include <vector>

#include "jet_tagger.hxx"

namespace {

constexpr int features = 16, classes = 5, jet_count = 1024;

/// Made-up features between -1 and 1.
std::vector<float> make_jets() {
  std::vector<float> jets(jet_count * features);
  for (std::size_t i = 0; i < jets.size(); ++i) jets[i] = static_cast<float>(i * 37 % 101) / 50 - 1;
  return jets;
}

double nanoseconds_per_event(SOFIE_jet_tagger::Session& session, const std::vector<float>& jets, int batch) {
  constexpr int passes = 200;
  session.run({jets.data(), {batch, features}});  // Only the first call of a larger size allocates.
  const auto start = std::chrono::steady_clock::now();
  for (int pass = 0; pass < passes; ++pass)
    for (int first = 0; first < jet_count; first += batch) session.run({&jets[first * features], {batch, features}});
  const std::chrono::duration<double, std::nano> elapsed = std::chrono::steady_clock::now() - start;
  return elapsed.count() / (passes * jet_count);
}

}  // namespace

int main() {
  const std::vector<float> jets = make_jets();
  SOFIE_jet_tagger::Session session;

  constexpr int shown = 3;
  const auto [probabilities] = session.run({jets.data(), {shown, features}});
  for (int jet = 0; jet < shown; ++jet) {
    std::printf("jet %d: probabilities", jet);
    for (int c = 0; c < classes; ++c) std::printf(" %.4f", probabilities[jet * classes + c]);
    std::printf("\n");
  }

  for (const int batch : {1, jet_count})
    std::printf("batch %4d: %.0f ns per event\n", batch, nanoseconds_per_event(session, jets, batch));
}
