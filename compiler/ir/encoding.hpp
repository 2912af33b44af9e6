// How a caller's value that is no tensor of the IR's types is spread over consecutive arguments or results.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace sofie {

/// The first tensor has the elements: a string as an int64 handle, a narrow number as its bits in a uint8, and a
/// sequence padded to [length, extents...]. Those that apply of the other parts follow, in the order of Part.
struct Encoding {
  enum class Part {
    elements,
    extents,    ///< Of a sequence: int64 [length, rank].
    text,       ///< Of strings, unless it is fixed: uint8 [bytes].
    is_present  ///< Of an optional: a bool scalar.
  };

  std::string element{};  ///< ONNX's name for an element type that the IR lacks.
  int bits = 8;           ///< Fewer for numbers that the caller packs.
  bool is_sequence = false, is_optional = false;
  std::vector<bool> ragged{};               ///< For each axis of a sequence's tensors, whether they may differ there.
  std::optional<std::string> fixed_text{};  ///< Of a result whose strings all come from the model.

  bool holds_strings() const { return element == "string"; }
  bool is_packed() const { return bits < 8; }
  bool is_tensor() const { return !is_sequence && !is_optional; }
  /// Whether a run can use the caller's memory as it is.
  bool is_direct() const { return is_tensor() && !holds_strings() && !is_packed(); }

  std::vector<Part> parts() const {
    std::vector<Part> all{Part::elements};
    if (is_sequence) all.push_back(Part::extents);
    if (holds_strings() && !fixed_text) all.push_back(Part::text);
    if (is_optional) all.push_back(Part::is_present);
    return all;
  }
};

/// By the name of the first tensor.
using Encodings = std::map<std::string, Encoding>;

}  // namespace sofie
