#include "compiler/ir/dtype.hpp"

#include <array>

namespace sofie {
namespace {

struct Facts {
  std::string_view name;
  std::size_t size;
};

constexpr std::array<Facts, 13> facts{{{"float", 4},
                                       {"double", 8},
                                       {"float16", 2},
                                       {"bfloat16", 2},
                                       {"bool", 1},
                                       {"int8", 1},
                                       {"int16", 2},
                                       {"int32", 4},
                                       {"int64", 8},
                                       {"uint8", 1},
                                       {"uint16", 2},
                                       {"uint32", 4},
                                       {"uint64", 8}}};

}  // namespace

std::size_t size_of(DType type) { return facts.at(static_cast<std::size_t>(type)).size; }
std::string_view name_of(DType type) { return facts.at(static_cast<std::size_t>(type)).name; }

}  // namespace sofie
