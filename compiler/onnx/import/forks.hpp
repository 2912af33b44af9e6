// The loop that imports the nodes of one graph. A node that gives several Cases opens a fork. Only the nodes that
// depend on it are imported case by case, and it closes as soon as the values that are still needed agree.
#pragma once

#include <list>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/onnx/file/model.hpp"
#include "compiler/onnx/import/cases.hpp"

namespace sofie::onnx {

class Forks {
 public:
  /// Imports the nodes. All else that they read must be defined in the scope.
  Forks(Scope& scope, const Graph& graph);

  /// The graph's outputs, for a caller that goes on with each case.
  Cases output_cases() &&;
  /// The graph's outputs, with one rank each. See Cases::resolve.
  Items outputs(bool is_of_model) &&;

 private:
  struct Fork {
    Cases cases;
    std::vector<std::string> names;  ///< Of each case's items.
    std::vector<std::size_t> nodes;  ///< Those that it holds, as positions in the graph.
  };
  using Open = std::list<Fork>::iterator;

  void import(std::size_t position);
  void import_into(Fork& fork, std::size_t position);
  Open join(const std::vector<Open>& forks);
  std::vector<Open> forks_read_by(const NodeData& node);
  std::vector<std::string> needed_after(std::size_t position, std::vector<std::string> names);
  Items find_outputs() const;

  Scope& scope_;
  const Graph& graph_;
  std::list<Fork> open_;
  std::map<std::string_view, std::size_t> last_reader_;
};

}  // namespace sofie::onnx
