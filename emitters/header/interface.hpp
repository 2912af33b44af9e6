// A model's inputs, outputs and dimensions, under the names that they have in C++.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "compiler/ir/graph.hpp"
#include "emitters/text/text.hpp"

namespace sofie {

struct Interface {
  /// A symbolic dimension, at its name's first place among the inputs. Later axes of that name may have other symbols.
  struct Dimension {
    Dim symbol;
    std::string identifier;
  };

  struct Port {
    std::string name, identifier;
    Type type;  ///< Of a sequence, that of each tensor.
    Encoding encoding{};
    std::size_t first_tensor = 0;         ///< Among the graph's arguments or results.
    std::vector<Dimension> introduces{};  ///< Of an input.
    const Labels* labels = nullptr;       ///< Of a ZipMap's output.

    /// "float", or as the model has it where the IR has no such type.
    std::string element_name() const;
    /// "optional sequence of float[?,3]"
    std::string type_text() const;
    /// "{-1, 3}", with -1 for each extent that is not constant.
    std::string fixed_extents() const;
  };

  explicit Interface(const Graph& graph);

  std::vector<Dimension> dimensions() const;
  /// Whether the inputs' shapes alone do not determine it.
  bool depends_on_data(const Dim& extent) const;
  std::string identifier_of(const Dim& extent) const;

  /// Whether there are no sequences and optionals, for which ROOT SOFIE has no convention.
  bool has_only_tensors() const;
  /// See Encoding::is_direct.
  bool is_direct() const;

  std::vector<Port> inputs, outputs;
  bool has_states;
  std::vector<Port> arguments;  ///< The graph's, of which an input may have several.
  /// Those of the inputs and dimensions are taken, as are the generated code's own. Outputs have a scope to themselves.
  Names names;

 private:
  std::map<Dim, std::string> identifiers_;  ///< Of the inputs' symbols. Namesakes share theirs.
};

}  // namespace sofie
