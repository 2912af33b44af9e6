#include "compiler/ir/print.hpp"

#include <fmt/ranges.h>

#include <map>

#include "compiler/ir/error.hpp"
#include "compiler/ir/overloaded.hpp"

namespace sofie {

namespace {

using Fields = std::vector<std::string>;

/// The fields that several operators have in common.
template <class O>
Fields common_fields(const O& o) {
  Fields fields;
  if constexpr (requires { o.axis; }) fields.push_back(fmt::format("axis {}", o.axis));
  if constexpr (requires { o.reduction; }) fields.emplace_back(name_of(o.reduction));
  if constexpr (requires { o.window; })
    for (const WindowAxis& a : o.window)
      fields.push_back(fmt::format("taps {} stride {} dilation {} pad {}", a.taps, a.stride, a.dilation, a.pad_before));
  if constexpr (requires { o.groups; }) fields.push_back(fmt::format("groups {}", o.groups));
  if constexpr (requires { o.finish; }) {
    if (o.finish.has_bias) fields.emplace_back("bias");
    if (o.finish.has_addend) fields.emplace_back("addend");
    if (o.finish.clamps()) fields.push_back(fmt::format("clamp {} {}", o.finish.low, o.finish.high));
  }
  if constexpr (requires { o.finish.zero_point; })
    if (o.finish.zero_point != 0) fields.push_back(fmt::format("zero point {}", o.finish.zero_point));
  return fields;
}

Fields passes_of(const op::RowProgram& program) {
  Fields fields;
  for (const op::RowProgram::Pass& pass : program.passes)
    fields.push_back(fmt::format("{} {} of {}",
                                 pass.kind == op::RowProgram::Pass::fold ? name_of(pass.reduction) : "map",
                                 to_string(pass.expr), fmt::join(pass.operands, " ")));
  return fields;
}

class Printer {
 public:
  std::string print(const Block& block, const std::string& indent) {
    std::string text = fmt::format("({}) {{\n", define(block.arguments));
    for (Node* node : block.nodes) {
      text += indent + "  " + (node->types.empty() ? "" : define(node->results()) + " = ");
      text += fmt::format("{}({})", printable(to_string(node->op)), use(node->inputs));
      if (!node->defines.empty()) text += " defines " + to_string(node->defines);
      for (const Block& inner : node->blocks) text += " " + print(inner, indent + "  ");
      text += '\n';
    }
    return text + fmt::format("{0}  return {1}\n{0}}}", indent, use(block.results));
  }

 private:
  std::string name(Value value) {
    return fmt::format("%{}", numbers_.try_emplace(value, numbers_.size()).first->second);
  }

  std::string define(const Values& values) {
    Fields texts;
    for (const Value value : values) texts.push_back(name(value) + ": " + printable(to_string(value.type())));
    return fmt::to_string(fmt::join(texts, ", "));
  }

  std::string use(const Values& values) {
    Fields texts;
    for (const Value value : values) texts.push_back(name(value));
    return fmt::to_string(fmt::join(texts, ", "));
  }

  std::map<Value, std::size_t> numbers_;
};

}  // namespace

std::string to_string(const Op& op) {
  const Fields fields = std::visit(
      Overloaded{
          [](const op::Constant& o) { return Fields{to_string(o.value)}; },
          [](const op::Parameter& o) { return Fields{o.key}; },
          [](const op::DimValues& o) { return Fields{to_string(o.values)}; },
          [](const op::Transpose& o) { return Fields{fmt::to_string(fmt::join(o.order, " "))}; },
          [](const op::Slice& o) { return Fields{fmt::format("axis {}, from {}, step {}", o.axis, o.start, o.step)}; },
          [](const op::CheckIndex& o) { return Fields{to_string(o.extent)}; },
          [](const op::Map& o) { return Fields{to_string(o.expr)}; },
          [](const op::TopK& o) { return Fields{o.largest ? "largest" : "smallest"}; },
          [](const op::Softmax& o) { return o.logarithm ? Fields{"log"} : Fields{}; },
          [](const op::Normalize& o) { return Fields{fmt::to_string(o.epsilon)}; },
          [](const op::RowProgram& o) { return passes_of(o); },
          [](const op::Attention& o) {
            return o.weights.terms.empty() ? Fields{to_string(o.scores)}
                                           : Fields{to_string(o.scores), "then " + to_string(o.weights)};
          },
          [](const op::Kernel& o) {
            return Fields{o.function.name, to_string(o.items), to_string(o.arguments)};
          },
          [](const op::Require& o) { return Fields{to_string(o.condition)}; },
          [](const op::Loop& o) {
            return Fields{fmt::format("{} < {}{}", o.iteration, o.trips, o.conditional ? " while true" : "")};
          },
          [](const auto& o) { return common_fields(o); }},
      op);
  return fields.empty() ? std::string(name_of(op)) : fmt::format("{}<{}>", name_of(op), fmt::join(fields, ", "));
}

std::string to_string(const Graph& graph) { return Printer().print(graph.main, "") + '\n'; }

}  // namespace sofie
