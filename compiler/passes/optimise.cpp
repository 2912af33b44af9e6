#include "compiler/passes/optimise.hpp"

#include "compiler/ir/verify.hpp"
#include "compiler/passes/rules.hpp"
#include "compiler/passes/schedule.hpp"

namespace sofie {

std::vector<std::string> optimise(Graph& graph, const Target& target) {
  std::set<std::string> reasons;
  const auto pass = [&](std::initializer_list<Rules> families) {
    // Every pass also tidies up after itself.
    Rules all;
    for (const Rules& family : {rules::constants(), rules::views(), rules::expressions()})
      all.insert(all.end(), family.begin(), family.end());
    for (const Rules& family : families) all.insert(all.end(), family.begin(), family.end());
    reasons.merge(rewrite(graph, target, all));
    schedule(graph);
    verify(graph);
  };

  verify(graph);
  schedule(graph);
  pass({rules::long_forms()});
  pass({rules::layouts(), rules::windows()});
  pass({rules::layouts(), rules::shared_products()});
  pass({rules::layouts(), rules::decompositions(), rules::finishes()});
  pass({rules::layouts(), rules::fusion()});
  return {reasons.begin(), reasons.end()};
}

}  // namespace sofie
