// Writes a routine's steps as the member functions of one struct, whose data members are the routine's sizes and
// pointers. So the functions can be short, which keeps compile time linear.
#pragma once

#include <map>
#include <set>

#include "emitters/cpu/unit.hpp"

namespace sofie {

class RoutineWriter {
 public:
  RoutineWriter(Unit& unit, bool is_timed);

  /// Writes the functions, and returns their names, in order.
  Strings write(const Steps& steps);
  /// Starts another member function, which knows no local variable of the last.
  void start_function() { atoms_.clear(); }

  CodeWriter& out() { return out_; }
  Unit& unit() { return unit_; }
  /// The declarations of the members that the functions use.
  const Strings& members() const { return members_; }

  /// Each of these may write lines that declare variables.
  std::string dim(const Dim& dim);
  Strings dims(const Dims& dims);
  std::string symbol(const Dim& symbol);
  std::string buffer(int index);
  std::string pointer(const View& view);

  /// A new name.
  std::string local(const std::string& stem) { return names_.claim(stem + std::to_string(++counts_[stem])); }
  DType dtype(const View& view) const { return unit_.program.buffers[view.buffer].dtype; }
  std::string worker() const { return in_region_ ? "block_worker" : "worker"; }
  /// Of a function in the runtime's `file`.
  void call(const std::string& file, const std::string& function, const Strings& arguments);

  /// Calls `body` with a step that has exactly `rank` outer axes, inside loops over any others.
  void with_outer_rank(Step step, int rank, const std::function<void(const Step&)>& body);

 private:
  void write_block(const Steps& steps);
  void write(const Step& step);
  void write(const action::Assign& assign);
  void write_region(const Step& step);
  void write_if(const Step& step);
  void write_loop(const Step& step);
  void take_memory(const View& view);
  void in_scope(const std::function<void()>& body);
  void forget_dependents(const Dims& symbols);
  std::string atom(const std::shared_ptr<const Atom>& atom);

  Unit& unit_;
  bool is_timed_;
  Names names_;
  CodeWriter out_{1};
  Strings members_;
  std::map<std::string, int> counts_;
  std::map<Dim, std::string> symbols_, atoms_;
  std::map<int, std::string> buffers_;
  std::set<int> taken_;
  bool in_region_ = false;
};

}  // namespace sofie
