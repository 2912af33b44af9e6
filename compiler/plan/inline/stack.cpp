// Gives each scratch tensor its place on the stack, by its lifetime.
#include <algorithm>
#include <set>

#include "compiler/plan/inline/plan.hpp"
#include "runtime_templates/session/placement.hpp"

namespace sofie {

namespace {

/// A tensor lives from the first step that uses it to the last. If those are not both in one loop, it lives through all
/// of the loop that has one of them. What a loop keeps from turn to turn is among its own step's views.
class Lives {
 public:
  explicit Lives(const Program& program) : program_(program) { visit(program.run.steps); }

  std::map<int, Lifetime> by_buffer;

 private:
  void visit(const Steps& steps) {
    for (const Step& step : steps) {
      const int start = ++now_;
      for_each_view(step, [&](const View& view, bool) {
        if (program_.buffers[view.buffer].kind == Buffer::Kind::scratch)
          by_buffer.try_emplace(view.buffer, Lifetime{now_, now_}).first->second.last = now_;
      });
      for (const Steps& block : step.blocks) visit(block);
      if (step.blocks.empty() || step.computes<op::If>()) continue;
      for (auto& [buffer, life] : by_buffer)
        if (life.first <= start && life.last >= start) life.last = now_;
    }
  }

  const Program& program_;
  int now_ = 0;
};

/// Return addresses, saved registers and the kernels' own variables. A compiler also keeps the coefficients of a
/// function there, each as a whole vector, when those of all functions in a loop outnumber the registers. The
/// figures are clang's with AVX-512, whose vectors are the widest. They level off, since functions share coefficients.
std::int64_t frame_bytes_of(const Steps& steps) {
  constexpr std::int64_t least_bytes = 1024, bytes_per_function = 1024, most_bytes = 10 * 1024;
  std::set<Fn> functions;
  const auto add = [&](const Expr& expr) {
    for (const Expr::Term& term : expr.terms)
      if (is_costly(term.fn)) functions.insert(term.fn);
  };
  for_each_step(steps, [&](const Step& step) {
    if (const auto* map = step.computes<op::Map>()) add(map->expr);
    if (const auto* attention = step.computes<op::Attention>()) add(attention->scores);
    if (const auto* program = step.computes<op::RowProgram>())
      for (const op::RowProgram::Pass& pass : program->passes) add(pass.expr);
    if (step.computes<op::Softmax>() || step.computes<op::Attention>()) functions.insert(Fn::exp);
  });
  return std::min<std::int64_t>(least_bytes + bytes_per_function * std::ssize(functions), most_bytes);
}

}  // namespace

std::int64_t Stack::bytes() const {
  std::int64_t total = frame_bytes;
  for (const auto& [type, length] : lengths) total += length * static_cast<std::int64_t>(size_of(type));
  return total;
}

Stack place_on_stack(Program& program) {
  const Lives lives(program);
  std::map<DType, std::vector<int>> buffers;
  program.run.scratch.clear();
  for (const auto& [buffer, life] : lives.by_buffer) {
    buffers[program.buffers[buffer].dtype].push_back(buffer);
    program.buffers[buffer].slot = static_cast<int>(program.run.scratch.size());
    program.run.scratch.push_back(life);
  }

  Stack stack;
  stack.frame_bytes = frame_bytes_of(program.run.steps);
  for (auto& [type, own] : buffers) {
    std::ranges::stable_sort(own, {}, [&](int buffer) { return lives.by_buffer.at(buffer).first; });
    std::vector<sofie_runtime::Lifetime> lifetimes;
    Ints sizes;
    for (const int buffer : own) {
      lifetimes.push_back({lives.by_buffer.at(buffer).first, lives.by_buffer.at(buffer).last});
      sizes.push_back(program.buffers[buffer].size.offset());
    }
    const sofie_runtime::Placement placement(lifetimes.data(), sizes.data(), std::ssize(own));
    for (std::int64_t i = 0; i < std::ssize(own); ++i) stack.offsets[own[i]] = placement.offset(i);
    stack.lengths[type] = std::max<std::int64_t>(placement.total(), 1);
  }
  return stack;
}

}  // namespace sofie
