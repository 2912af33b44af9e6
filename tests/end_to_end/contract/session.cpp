// The Session's interface. test_session.py has the models.
#include <cfenv>
#include <memory>
#include <tuple>

#include "affine.hxx"
#include "classifier.hxx"
#include "dense.hxx"
#include "dense_file.hxx"
#include "exact.hxx"
#include "growing.hxx"
#include "hits.hxx"
#include "mixed.hxx"
#include "noise.hxx"
#include "selection.hxx"
#include "swap.hxx"
#include "tests/end_to_end/contract/check.hpp"

namespace {

const Floats two_rows{1, 0, 0, 1, 1, 1}, two_results{11, 22, 19, 32};
const Floats three_hits{1, 2, 3, 4, 5, 6};
const Longs two_edges{2, 0};

Floats run_affine(SOFIE_affine::Session& session) { return values_of(session.run({two_rows.data(), {2, 3}}).y); }

Floats run_dense(SOFIE_dense::Session& session, int rows) {
  const Floats x = some_floats(rows * 67);
  return values_of(session.run({x.data(), {rows, 67}}).p);
}

/// The bytes that a further Session allocates, up to its first result.
template <class Session, class... Arguments>
std::size_t bytes_for(const Arguments&... arguments) {
  const Floats x = some_floats(67);
  const std::size_t before = allocated_bytes;
  Session(arguments...).run({x.data(), {1, 67}});
  return allocated_bytes - before;
}

}  // namespace

TEST(run_gives_named_outputs) {
  TMVA_SOFIE_hits::Session session;
  const auto result = session.run({three_hits.data(), {3, 2}}, {two_edges.data(), {2}});
  CHECK(shape_of(result.picked) == Longs{2, 2});
  CHECK(values_of(result.picked) == Floats{5, 6, 1, 2});
  const auto [picked, total] = result;
  CHECK(picked.data() == result.picked.data());
  CHECK(total.size() == 2 && total[0] == 9 && total[1] == 12);
}

TEST(extents_have_any_integer_type) {
  SOFIE_affine::Session session;
  const std::size_t rows = 2;
  const short columns = 3;
  CHECK(values_of(session.run({two_rows.data(), {rows, columns}}).y) == two_results);
}

TEST(inputs_need_no_alignment) {
  SOFIE_dense::Session session;
  Floats shifted = some_floats(5 * 67);
  shifted.insert(shifted.begin(), 0);
  const Floats expected = run_dense(session, 5);
  CHECK(values_of(session.run({shifted.data() + 1, {5, 67}}).p) == expected);
}

TEST(batches_of_zero_and_one) {
  SOFIE_hits::Session session;
  session.run({three_hits.data(), {3, 2}}, {two_edges.data(), {2}});
  const auto [none, zeros] = session.run({nullptr, {0, 2}}, {nullptr, {0}});
  CHECK(shape_of(none) == Longs{0, 2} && values_of(zeros) == Floats{0, 0});
  const auto [one, total] = session.run({three_hits.data(), {1, 2}}, {&two_edges[1], {1}});
  CHECK(values_of(one) == Floats{1, 2} && values_of(total) == Floats{1, 2});
  SOFIE_dense::Session fresh;
  CHECK(run_dense(fresh, 0).empty());
}

TEST(infer_returns_what_sofie_does) {
  const Floats single = SOFIE_affine::Session().infer(2, two_rows.data());
  CHECK(single == two_results);
  const std::vector<Floats> several = SOFIE_hits::Session().infer(3, three_hits.data(), 2, two_edges.data());
  CHECK(several == std::vector<Floats>{{5, 6, 1, 2}, {9, 12}});
  const float cut = 4.5F;
  const std::tuple<Floats, Longs> unlike = SOFIE_selection::Session().infer(6, three_hits.data(), &cut);
  CHECK(std::get<0>(unlike) == Floats{5, 6} && std::get<1>(unlike) == Longs{5});
}

TEST(do_infer_reports_extents_that_depend_on_data) {
  const SOFIE_affine::Session affine;
  Floats y(4);
  SOFIE_affine::doInfer(affine, 2, two_rows.data(), y.data());
  CHECK(y == two_results);

  const SOFIE_selection::Session selection;
  const float cut = 4.5F;
  Floats kept(6, -1);
  std::size_t kept_count = 0;
  std::int64_t largest = 0;
  SOFIE_selection::doInfer(selection, 6, three_hits.data(), &cut, kept.data(), kept_count, &largest);
  CHECK(kept_count == 2 && kept == Floats{5, 6, -1, -1, -1, -1} && largest == 5);
}

TEST(a_scalar_has_no_extents) {
  SOFIE_selection::Session session;
  const float cut = 100;
  const auto [kept, largest] = session.run({three_hits.data(), {6}}, {&cut, {}});
  CHECK(shape_of(kept) == Longs{0} && shape_of(largest).empty() && largest.size() == 1);
}

TEST(the_constructor_ignores_the_file_and_reserves_memory) {
  SOFIE_dense::Session session("no such file", 40), plain;
  const Floats x = some_floats(40 * 67);
  const std::size_t before = allocations;
  session.run({x.data(), {40, 67}});
  CHECK(allocations == before);
  CHECK(run_dense(session, 90) == run_dense(plain, 90));
}

TEST(sessions_copy_and_move) {
  auto original = std::make_unique<SOFIE_affine::Session>();
  const auto [first] = original->run({two_rows.data(), {2, 3}});
  SOFIE_affine::Session copy = *original, assigned;
  copy.run({three_hits.data(), {2, 3}});
  CHECK(values_of(first) == two_results);

  assigned = *original;
  SOFIE_affine::Session moved = std::move(*original);
  original.reset();
  CHECK(run_affine(copy) == two_results && run_affine(assigned) == two_results && run_affine(moved) == two_results);
  assigned = std::move(copy);
  CHECK(run_affine(assigned) == two_results);
}

TEST(sessions_share_their_weights) {
  constexpr std::size_t weight_bytes = sizeof(float) * (67 * 301 + 301 * 45);
  const SOFIE_dense::Session embedded;
  CHECK(bytes_for<SOFIE_dense::Session>() < weight_bytes / 2);
  CHECK(bytes_for<SOFIE_dense::Session>(embedded) < weight_bytes / 2);

  const std::size_t before = allocated_bytes;
  const SOFIE_dense_file::Session loaded;
  CHECK(allocated_bytes - before >= weight_bytes);
  CHECK(bytes_for<SOFIE_dense_file::Session>("dense_file.safetensors") < weight_bytes);
}

TEST(nothing_is_allocated_after_warming_up) {
  SOFIE_dense::Session dense;
  SOFIE_mixed::Session mixed;
  SOFIE_selection::Session selection;
  const Floats x = some_floats(100 * 67);
  const auto run_all = [&](int rows, int side, float cut) {
    dense.run({x.data(), {rows, 67}});
    mixed.run({x.data(), {2, 3, side, side}}, {two_edges.data(), {2}});
    selection.run({x.data(), {rows + 1}}, {&cut, {}});
  };
  const std::size_t cold = allocations, cold_memory = dense.memory_bytes();
  run_all(100, 12, -2);
  const std::size_t warm = allocations;
  CHECK(warm > cold && static_cast<std::size_t>(dense.memory_bytes()) > cold_memory);
  run_all(100, 12, -2);
  run_all(1, 4, 0);
  run_all(0, 7, 2);
  run_all(99, 12, -2);
  CHECK(allocations == warm);
}

TEST(a_result_may_be_the_next_input) {
  SOFIE_swap::Session swap;
  const Floats a{1, 2, 3, 4}, b{10, 20, 30, 40};
  auto state = swap.run({a.data(), {2, 2}}, {b.data(), {2, 2}});
  state = swap.run({state.next_a.data(), {2, 2}}, {state.next_b.data(), {2, 2}});
  CHECK(values_of(state.next_a) == Floats{-9, -17, -28, -36} && values_of(state.next_b) == Floats{19, 47, 48, 76});

  // Here the memory that holds the input is outgrown by every call.
  SOFIE_growing::Session growing;
  Floats expected{1, 2, 3};
  auto result = growing.run({expected.data(), {3}});
  for (int step = 0; step < 12; ++step) {
    const Floats previous = expected;
    for (float& value : expected) value = -value;
    expected.insert(expected.end(), previous.begin(), previous.end());
    CHECK(values_of(result.y) == expected);
    result = growing.run({result.y.data(), {result.y.size()}});
  }
}

TEST(errors_name_their_place_and_leave_the_session_usable) {
  SOFIE_hits::Session session;
  const Longs too_far{0, 3};
  CHECK(throws([&] { session.run({three_hits.data(), {2, 3}}, {two_edges.data(), {2}}); }, {"'hits'", "3", "2"}));
  CHECK(throws([&] { session.run({three_hits.data(), {-1, 2}}, {two_edges.data(), {2}}); }, {"'hits'", "-1"}));
  CHECK(throws([&] { session.run({three_hits.data(), {3, 2}}, {too_far.data(), {2}}); }, {"'pick'", "3"}));
  CHECK(values_of(session.run({three_hits.data(), {3, 2}}, {two_edges.data(), {2}}).picked) == Floats{5, 6, 1, 2});
}

TEST(a_row_does_not_depend_on_its_batch) {
  SOFIE_dense::Session session;
  constexpr int rows = 150;
  const Floats x = some_floats(rows * 67);
  const auto all = session.run({x.data(), {rows, 67}});
  const Floats p = values_of(all.p), energy = values_of(all.energy);
  for (const int count : {1, 2, 3, 5, 8, 15, 16, 17, 33, 100}) {
    for (const int first : {0, 7, rows - count}) {
      const auto some = session.run({&x[first * 67], {count, 67}});
      CHECK(same_bits(some.p.data(), &p[first * 13], count * 13));
      CHECK(same_bits(some.energy.data(), &energy[first], count));
    }
  }
}

TEST(random_numbers_follow_the_seed) {
  SOFIE_noise::Session session, other;
  const auto draw = [](SOFIE_noise::Session& from) { return values_of(from.run({three_hits.data(), {6}}).y); };
  CHECK(draw(session) == draw(other));
  session.seed(7);
  const Floats first = draw(session), second = draw(session);
  CHECK(first != second);
  other.seed(7);
  CHECK(draw(other) == first && draw(other) == second);
  other.seed(8);
  CHECK(draw(other) != first);
}

TEST(a_zipmap_is_a_tensor_with_labels) {
  SOFIE_classifier::Session session;
  const auto [by_number, by_name] = session.run({two_rows.data(), {2, 3}});
  CHECK(shape_of(by_number) == Longs{2, 3} && values_of(by_name) == two_rows);
  CHECK(std::size(SOFIE_classifier::by_number_labels) == 3 && SOFIE_classifier::by_number_labels[1] == -11);
  CHECK(std::string(SOFIE_classifier::by_name_labels[2]) == "a \"quoted\" one");
}

TEST(a_reproducible_session_refuses_another_rounding_mode) {
  SOFIE_exact::Session session;
  for (const int mode : {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO}) {
    std::fesetround(mode);
    CHECK(throws([&] { session.run({two_rows.data(), {2, 3}}); }, {"rounding"}));
    CHECK(std::fegetround() == mode);
  }
  std::fesetround(FE_TONEAREST);
  CHECK(values_of(session.run({two_rows.data(), {2, 3}}).y) == two_results);
}

TEST(results_of_the_owning_call_outlive_the_model) {
  auto model = std::make_unique<const SOFIE_hits::Session>();
  const auto [picked, total] = (*model)({three_hits.data(), {3, 2}}, {two_edges.data(), {2}});
  auto second = std::make_unique<SOFIE_hits::Outputs>((*model)(picked, {&two_edges[1], {1}}));
  model.reset();
  const SOFIE_hits::Outputs copy = *second;
  second.reset();
  CHECK(shape_of(picked) == Longs{2, 2} && values_of(picked) == Floats{5, 6, 1, 2} &&
        values_of(total) == Floats{9, 12});
  CHECK(values_of(copy.picked) == Floats{5, 6} && values_of(copy.total) == Floats{6, 8});
}

TEST(results_of_a_temporary_session_do_not_dangle) {
  const SOFIE_affine::Outputs result = SOFIE_affine::Session().run({two_rows.data(), {2, 3}});
  Floats seen;
  for (const float value : SOFIE_affine::Session().run({two_rows.data(), {2, 3}}).y) seen.push_back(value);
  CHECK(values_of(result.y) == two_results && seen == two_results);
}

TEST(const_calls_leave_the_results_of_run_alone) {
  SOFIE_affine::Session session;
  const auto [y] = session.run({two_rows.data(), {2, 3}});
  Floats other(4);
  session({three_hits.data(), {2, 3}});
  SOFIE_affine::doInfer(session, 2, three_hits.data(), other.data());
  CHECK(values_of(y) == two_results);
}

TEST(run_into_gives_the_shapes_or_says_what_is_missing) {
  const SOFIE_selection::Session model;
  const float cut = 4.5F;
  Floats kept(3, -1);
  std::int64_t largest = 0;
  const auto run = [&](float* to, int capacity) {
    return model.run_into({three_hits.data(), {6}}, {&cut, {}}, {to, capacity}, {&largest, 1});
  };
  CHECK(throws([&] { run(kept.data(), 1); }, {"'kept'", "2 elements", "holds 1"}));
  CHECK(throws([&] { run(nullptr, 2); }, {"'kept'", "null"}));
  CHECK(kept == Floats{-1, -1, -1});
  const auto [kept_shape, largest_shape] = run(kept.data(), 2);
  CHECK(kept_shape[0] == 2 && largest_shape.empty() && kept == Floats{5, 6, -1} && largest == 5);

  // The memory was only lent.
  const float lower = 3.5F;
  CHECK(values_of(model({three_hits.data(), {5}}, {&lower, {}}).kept) == Floats{4, 5} && kept == Floats{5, 6, -1});
}

TEST(run_into_may_overwrite_its_inputs) {
  const SOFIE_swap::Session model;
  Floats a{1, 2, 3, 4}, b{10, 20, 30, 40};
  model.run_into({a.data(), {2, 2}}, {b.data(), {2, 2}}, {a.data(), 4}, {b.data(), 4});
  CHECK(a == Floats{10, 30, 20, 40} && b == Floats{-9, -28, -17, -36});

  // A call that throws can be repeated.
  const auto too_small = [&] { model.run_into({a.data(), {2, 2}}, {b.data(), {2, 2}}, {a.data(), 4}, {b.data(), 3}); };
  CHECK(throws(too_small, {"'next_b'", "holds 3"}) && a == Floats{10, 30, 20, 40});
}

TEST(run_into_keeps_its_results_apart) {
  const SOFIE_swap::Session model;
  const Floats a{1, 2, 3, 4}, b{10, 20, 30, 40};
  Floats both(8);
  const auto run = [&](int second) {
    model.run_into({a.data(), {2, 2}}, {b.data(), {2, 2}}, {both.data(), 8}, {&both[second], 8 - second});
  };
  for (const int second : {0, 3}) CHECK(throws([&] { run(second); }, {"'next_a' and 'next_b'", "overlap"}));
  run(4);
  CHECK(both == Floats{10, 30, 20, 40, -9, -28, -17, -36});
}

TEST(run_into_computes_in_place_and_allocates_nothing) {
  SOFIE_dense::Session session;
  const SOFIE_dense::Session model;
  const Floats x = some_floats(100 * 67), expected = run_dense(session, 100);
  Floats p(1 + 100 * 13), energy(100);
  const auto run = [&](int rows) { model.run_into({x.data(), {rows, 67}}, {&p[1], 1300}, {energy.data(), 100}); };
  run(100);
  const std::size_t warm = allocations;
  for (const int rows : {0, 1, 99, 100}) run(rows);
  CHECK(allocations == warm && same_bits(&p[1], expected.data(), expected.size()));
  CHECK(model.memory_bytes() + 1400 * sizeof(float) == session.memory_bytes());
}
