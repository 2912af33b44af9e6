// Elementwise expressions as C++: one named struct for each distinct expression, since compile time grows with their
// number. Floating-point constants are its members, so expressions that differ only in those are not distinct.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "compiler/ir/graph.hpp"
#include "compiler/plan/kernel.hpp"
#include "emitters/text/code_writer.hpp"
#include "emitters/text/runtime_text.hpp"

namespace sofie {

class Functions {
 public:
  explicit Functions(RuntimeText& runtime) : runtime_(runtime) {}

  /// The members of an expression's struct, in braces.
  static std::string constants_of(const Expr& expr);
  static std::string constants_of(const op::RowProgram& program);
  /// The name of the struct.
  const std::string& of(const Expr& expr, const std::vector<DType>& operands, Functor form);
  const std::string& of_row_program(const Node& node, bool is_for_gpu);
  /// The name of a struct whose `apply` calls the kernel, which may be a template.
  const std::string& calling(const PortableKernel& kernel);
  /// The name of an array with the results of an expression that `is_table`.
  const std::string& table_of(const Expr& expr);
  const std::string& definitions() const { return out_.text(); }

 private:
  void define(const std::string& name, const Expr& expr, const std::vector<DType>& operands, Functor form);

  RuntimeText& runtime_;
  std::map<std::tuple<Expr, std::vector<DType>, Functor>, std::string> names_;
  std::map<std::string, std::string> callers_, programs_;
  std::map<Strings, std::string> tables_;
  CodeWriter out_;
};

}  // namespace sofie
