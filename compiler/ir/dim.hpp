// An integer that may be known only at run time: an extent, an offset or a count.
//
// A Dim is a polynomial over atoms (symbols, quotients, minima, ...) in a canonical form. So `==` proves that two Dims
// are equal for all inputs, while `!=` only says that no proof was found.
#pragma once

#include <fmt/core.h>

#include <compare>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace sofie {

struct Atom;
class Dim;
using Dims = std::vector<Dim>;

/// Inclusive. The extremes of int64 stand for "unbounded".
struct Bounds {
  std::int64_t low = std::numeric_limits<std::int64_t>::min(), high = std::numeric_limits<std::int64_t>::max();
};
inline constexpr Bounds unbounded;

/// A Session refuses an input with a longer axis, so that `x[0:2147483647]` is known to be all of x.
inline constexpr std::int64_t max_extent = std::numeric_limits<std::int32_t>::max();

/// The size that a symbol is taken to have, for choices that affect only speed, unless the user says otherwise.
inline constexpr std::int64_t typical_extent = 128;

class Dim {
 public:
  struct Term {
    std::int64_t coefficient;
    std::vector<std::shared_ptr<const Atom>> factors;  ///< Sorted, and never empty.
  };

  Dim(std::int64_t value = 0) : offset_(value) {}
  explicit Dim(std::shared_ptr<const Atom> atom);
  /// A new unknown, distinct from all others whatever their names.
  static Dim symbol(std::string name, Bounds bounds = {0, max_extent}, std::int64_t usual = typical_extent);

  std::optional<std::int64_t> constant() const { return terms_ ? std::nullopt : std::optional(offset_); }
  bool is_constant() const { return !terms_; }
  /// The atom, if this Dim is nothing more.
  const Atom* atom() const;
  bool is_symbol() const;
  Bounds bounds() const;

  /// The Dim is `offset()` plus the sum of its terms.
  std::int64_t offset() const { return offset_; }
  const std::vector<Term>& terms() const;

  /// Every symbol that it depends on, once each.
  Dims symbols() const;
  /// With each symbol replaced by `replacement(symbol)`.
  Dim substitute(const std::function<Dim(const Dim&)>& replacement) const;

  /// With each atom, from the innermost on, replaced by `replacement(atom)`.
  Dim replace_atoms(const std::function<Dim(const Dim&)>& replacement) const;

  // Arithmetic throws if a coefficient overflows.
  friend Dim operator+(const Dim& a, const Dim& b);
  friend Dim operator*(const Dim& a, const Dim& b);
  /// An arbitrary but repeatable order, for maps. To compare values, see `less` and `proves`.
  friend std::strong_ordering operator<=>(const Dim& a, const Dim& b);
  friend bool operator==(const Dim& a, const Dim& b) { return std::is_eq(a <=> b); }

  static Dim from_terms(std::vector<Term> terms, std::int64_t offset);

 private:
  std::int64_t offset_ = 0;
  std::shared_ptr<const std::vector<Term>> terms_;
};

struct Atom {
  enum class Kind { symbol, floor_div, min, max, broadcast, is_negative, is_zero };

  Kind kind;
  Dims operands;
  Bounds bounds;
  std::string name;        ///< Of a symbol.
  std::uint64_t serial{};  ///< Of a symbol: its identity.
  std::uint64_t hash{};    ///< Does not depend on `serial`, so the order of atoms is the same in every process.
  std::int64_t usual{};    ///< Of a symbol.
};

inline Dim operator-(const Dim& a) { return a * -1; }
inline Dim operator-(const Dim& a, const Dim& b) { return a + -b; }

/// Rounds down. Dividing by zero gives zero, or anything if the divisor is a factor of the dividend.
Dim floor_div(const Dim& a, const Dim& b);
inline Dim ceil_div(const Dim& a, const Dim& b) {
  return b.bounds().low > 0 ? floor_div(a + b - 1, b) : -floor_div(-a, b);
}
/// Has the sign of the divisor.
inline Dim floor_mod(const Dim& a, const Dim& b) { return a - floor_div(a, b) * b; }
/// The quotient, if `b` is a single term and divides each term of `a`, or if a is b times a constant.
std::optional<Dim> exact_div(const Dim& a, const Dim& b);
Dim min(const Dim& a, const Dim& b);
Dim max(const Dim& a, const Dim& b);
/// The extent that two broadcast to: `b` if `a` is 1, otherwise `a`. Whether they can is checked elsewhere.
Dim broadcast(const Dim& a, const Dim& b);
Dim product(const Dims& dims);

// Conditions are Dims that are 0 or 1. `*` is their "and", and `1 - c` their "not".
Dim less(const Dim& a, const Dim& b);
Dim equal(const Dim& a, const Dim& b);
inline Dim less_equal(const Dim& a, const Dim& b) { return 1 - less(b, a); }
inline Dim either(const Dim& a, const Dim& b) { return max(a, b); }
Dim select(const Dim& condition, const Dim& yes, const Dim& no);
/// Whether the condition holds for all inputs.
inline bool proves(const Dim& condition) { return condition == 1; }

/// The value if each symbol has its usual size.
double estimate(const Dim& dim);

/// "2*n + 1". `spell` gives the text of an atom.
std::string to_string(const Dim& dim, const std::function<std::string(const std::shared_ptr<const Atom>&)>& spell);
std::string to_string(const Dim& dim);
/// "[n,3]"
std::string to_string(const Dims& dims);

}  // namespace sofie

template <>
struct fmt::formatter<sofie::Dim> : fmt::formatter<fmt::string_view> {
  auto format(const sofie::Dim& dim, fmt::format_context& context) const {
    return fmt::formatter<fmt::string_view>::format(to_string(dim), context);
  }
};
