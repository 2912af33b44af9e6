// Run by test_encoded_values.py, under AddressSanitizer.
#include "labels.hxx"
#include "lists.hxx"
#include "packed.hxx"
#include "tests/end_to_end/contract/check.hpp"
#include "twice.hxx"

using Strings = std::vector<std::string>;
using Bytes = std::vector<std::uint8_t>;

const float two_rows[] = {0, 1, 1, 0};
const std::string long_word(40, 'w');

TEST(labels_are_valid_for_ever) {
  const std::string_view label = SOFIE_labels::Session()({two_rows, {2, 2}}).label[0];
  CHECK(label == "muon");
}

TEST(labels_go_into_the_callers_memory_without_allocating) {
  const SOFIE_labels::Session model;
  std::string_view labels[2];
  float scores[4];
  model.run_into({two_rows, {2, 2}}, {labels, 2}, {scores, 4});
  const std::size_t before = allocations;
  CHECK(model.run_into({two_rows, {2, 2}}, {labels, 2}, {scores, 4}).label[0] == 2);
  CHECK(allocations == before && labels[0] == "muon" && labels[1] == "electron" && scores[1] == 1);
  CHECK(throws([&] { model.run_into({two_rows, {2, 2}}, {labels, 1}, {scores, 4}); }, {"'label' has 2", "holds 1"}));
}

TEST(a_classifier_with_labels_has_derivatives) {
  SOFIE_labels::Session session;
  const float cotangent[] = {1, 2, 3, 4};
  const auto [label, scores, gradient] = session.value_and_gradient({two_rows, {2, 2}}, {cotangent, {2, 2}});
  CHECK(label[1] == "electron" && values_of(gradient) == Floats{1, 2, 3, 4});
}

TEST(owning_results_outlive_the_model_the_inputs_and_their_original) {
  const auto result = [] {
    const Strings words{long_word, std::string("a\0b", 3), ""};
    const auto original = SOFIE_twice::Session()({words.data(), {3}});
    return SOFIE_twice::Outputs(original);
  }();
  CHECK(result.y.to_vector() == Strings{long_word + long_word, std::string("a\0ba\0b", 6), ""});
}

TEST(strings_are_copied_for_sofies_calls_and_run_into) {
  Strings words{long_word, "é"}, copies(2);
  const Strings doubled{long_word + long_word, "éé"};
  CHECK(SOFIE_twice::Session("", 2).infer(2, words.data()) == doubled);
  SOFIE_twice::doInfer(SOFIE_twice::Session(), 2, words.data(), copies.data());
  SOFIE_twice::Session().run_into({words.data(), {2}}, {words.data(), 2});
  CHECK(copies == doubled && words == doubled);
  CHECK(throws([] { SOFIE_twice::Session().run({nullptr, {1}}); }, {"'x' is a null pointer"}));
}

TEST(narrow_numbers_are_packed_from_the_lowest_bit) {
  const Bytes bytes{0xe1, 0xf3};  // 1, -2, 3 and four spare bits.
  const SOFIE_packed::Session model;
  const auto [wide, y] = model({bytes.data(), {3}});
  CHECK(values_of(wide) == std::vector<std::int8_t>{1, -2, 3});
  CHECK(shape_of(y) == Longs{3} && y.to_vector() == Bytes{0xe1, 0x03});
  std::int8_t numbers[3];
  Bytes into(2);
  CHECK(model.run_into({y.data(), y.shape()}, {numbers, 3}, {into.data(), 2}).y[0] == 3 && into == y.to_vector());
}

TEST(sequences_and_optionals) {
  const Strings words{"a", "b", "c", long_word, "e", "f"};
  const SOFIE_lists::rt::Input<std::string, 2> tensors[] = {{words.data(), {2, 1}}, {words.data() + 2, {2, 2}}};
  const auto [t, p] = SOFIE_lists::Session()({tensors, 2}, {two_rows, {3}});
  CHECK(t.size() == 2 && shape_of(t[0]) == Longs{2, 1} && t[0].to_vector() == Strings{"a", "b"});
  CHECK(t[1].to_vector() == Strings{"c", long_word, "e", "f"} && p && values_of(*p) == Floats{0, 1, 1});

  SOFIE_lists::Session session;
  const auto nothing = session.run({nullptr, 0}, std::nullopt);
  CHECK(nothing.t.empty() && !nothing.p);
  CHECK(values_of(*session.run({tensors, 1}, p).p) == Floats{0, 1, 1});

  Strings into(6);
  const auto shapes = session.run_into({tensors, 2}, std::nullopt, {into.data(), 6}, {nullptr, 0});
  CHECK(into == words && shapes.t.size() == 2 && shapes.t[1][1] == 2 && !shapes.p);
  CHECK(throws(
      [&] {
        session.run_into({tensors, 2}, std::nullopt, {into.data(), 5}, {nullptr, 0});
      },
      {"'t' has 6", "holds 5"}));
}

TEST(a_bad_sequence_is_refused) {
  SOFIE_lists::Session session;
  const Strings words(3);
  const SOFIE_lists::rt::Input<std::string, 2> tensor{words.data(), {3, 1}}, huge{words.data(), {2, 1LL << 40}};
  CHECK(throws([&] { session.run({&tensor, 1}, std::nullopt); }, {"'s' has the shape [3,1]", "[2,?]"}));
  CHECK(throws([&] { session.run({&huge, 1}, std::nullopt); }, {"too large"}));
  CHECK(throws([&] { session.run({&tensor, -1}, std::nullopt); }, {"negative length"}));
  CHECK(throws([&] { session.run({nullptr, 1}, std::nullopt); }, {"'s' is a null pointer"}));
}
