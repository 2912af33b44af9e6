// An elementwise expression: a list of terms, each after those that it uses. The last is the result.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "compiler/ir/function.hpp"
#include "compiler/ir/tensor.hpp"

namespace sofie {

struct Expr {
  struct Term {
    Fn fn;
    DType type;                ///< Of its result.
    std::vector<int> args{};   ///< Positions of earlier terms.
    std::uint64_t payload{0};  ///< The number of an operand, or the bytes of a constant.

    /// Of a constant, as a scalar.
    Tensor value() const;
    auto operator<=>(const Term&) const = default;
  };

  std::vector<Term> terms;

  // These return the position of the term, which may have been there already.
  int add(Term term);
  int add_operand(int number, DType type) { return add({Fn::operand, type, {}, static_cast<std::uint64_t>(number)}); }
  /// The first element of `tensor`.
  int add_constant(const Tensor& tensor);
  /// All of `other`, with its operand i replaced by the term at `operands[i]`.
  int add_all(const Expr& other, const std::vector<int>& operands);

  /// Only what the term at `position` needs, with that term last.
  Expr rooted_at(int position) const;
  const Term& root() const { return terms.back(); }

  auto operator<=>(const Expr&) const = default;
};

/// "at_least(add($0, $1), 0)"
std::string to_string(const Expr& expr);

/// Whether it runs on vectors of that type: it has such numbers or logic, and all else in it is bool, an operand that
/// is only converted, a rounding of floats to 16 bits, or the converted result.
bool is_vectorisable(const Expr& expr, DType lanes = DType::f32);
/// The type of the vectors that it runs on, if any. Floats are preferred.
std::optional<DType> lane_type(const Expr& expr);

/// Whether it takes one 8-bit integer to another, so that 256 results say all about it.
bool is_table(const Expr& expr);

/// If it ends by clamping a float to constants and casting that to an 8-bit integer that holds them, that float's term.
std::optional<int> clamped_to_byte(const Expr& expr);

/// By their numbers. It must use each.
std::vector<DType> operand_types(const Expr& expr);

/// Whether one of its functions is.
bool is_costly(const Expr& expr);

}  // namespace sofie
