// A model's inputs, outputs and dimensions, under the names that they have in C++.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "compiler/ir/graph.hpp"
#include "emitters/text.hpp"

namespace sofie {

struct Interface {
  /// A symbolic dimension, at its name's first place among the inputs. Later axes of that name may have other symbols.
  struct Dimension {
    Dim symbol;
    std::string identifier;
  };

  struct Port {
    std::string name, identifier;
    Type type;
    std::vector<Dimension> introduces{};  ///< Of an input.
  };

  explicit Interface(const Graph& graph);

  std::vector<Dimension> dimensions() const;
  /// Whether the inputs' shapes alone do not determine it.
  bool depends_on_data(const Dim& extent) const;
  std::string identifier_of(const Dim& extent) const;

  std::vector<Port> inputs, outputs;
  /// Those of the inputs and dimensions are taken, as are the generated code's own. Outputs have a scope to themselves.
  Names names;

 private:
  std::map<Dim, std::string> identifiers_;  ///< Of the inputs' symbols. Namesakes share theirs.
};

}  // namespace sofie
