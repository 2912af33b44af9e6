// Runs sofie_gen::Model, sofie_gen::Functor and ROOT's own SofieFunctor under RDataFrame, and prints one line for each check.
#include <ROOT/RDataFrame.hxx>
#include <TMVA/SOFIEHelpers.hxx>
#include <TROOT.h>
#include <cstdio>
#include <sofie_gen/rdataframe.hpp>

#include "dot.hxx"
#include "edges.hxx"
#include "row.hxx"

template <class Call>
void print_failure(const Call& call) {
  try {
    call();
  } catch (const std::runtime_error& error) {
    std::printf("%s\n", error.what());
  }
}

void functor() {
  using ROOT::RVecD, ROOT::RVecF, ROOT::RVecI;
  ROOT::EnableImplicitMT(4);
  ROOT::RDataFrame entries(100000);
  auto frame = entries.Define("a", [](ULong64_t entry) { return float(entry % 10); }, {"rdfentry_"})
                   .Define("b", [](ULong64_t entry) { return float(entry % 4); }, {"rdfentry_"})
                   .Define("values", [](float a, float b) { return RVecD(int(b) + 1, a); }, {"a", "b"})
                   .Define("from", [](float b) { return RVecI(int(b), 0); }, {"b"})
                   .Define("to", [](float b) { return RVecI(int(b), int(b)); }, {"b"});

  const unsigned slots = frame.GetNSlots();
  sofie_gen::Functor<SOFIE_dot::Session> dot(slots, SOFIE_dot::Session("dot.safetensors"));
  const sofie_gen::Model<SOFIE_dot::Session> shared_dot(dot.session(0));
  const sofie_gen::Model<SOFIE_edges::Session> edges;
  const auto count_edges = [&](const RVecD& values, const RVecI& from, const RVecI& to) {
    const auto [sums, targets] = edges(values, sofie_gen::channels(from, to));
    return double(Sum(sums)) + 1000.0 * Sum(targets);
  };
  auto theirs = frame.DefineSlot("y", TMVA::Experimental::SofieFunctor<2, SOFIE_row::Session>(slots), {"a", "b"});
  auto ours = frame.DefineSlot("y", dot.on<float, float>(), {"a", "b"});
  auto jagged = frame.Define("y", shared_dot.on<RVecD, float>(), {"values", "b"});
  auto graph = frame.Define("y", count_edges, {"values", "from", "to"});
  std::printf("SofieFunctor %.0f\n", *theirs.Sum<double>("y"));
  std::printf("scalars %.0f\n", *ours.Define("first", "double(y[0])").Sum<double>("first"));
  std::printf("jagged %.0f\n", *jagged.Define("total", "double(Sum(y))").Sum<double>("total"));
  std::printf("graph %.0f\n", *graph.Sum<double>("y"));

  print_failure([&] { shared_dot(RVecF{1, 2, 3}); });
  print_failure([&] { dot(0, RVecF{1, 2}, RVecF{1, 2, 3}); });
  print_failure([&] { dot(slots, 1, 2); });
}
