// A C interface to generated Sessions, the same for every model. shim.py writes the rest and calls it.
#pragma once

#include <cstdint>
#include <exception>
#include <string>
#include <type_traits>

namespace shim {

constexpr int max_rank = 16;

struct Tensor {
  const void* data;
  std::int64_t kind;  ///< NumPy's letter: 'f', 'i', 'u', or 'V' for a struct.
  std::int64_t item_size, rank, shape[max_rank];
};

/// Stands for a pointer to float16 or bfloat16, whose structs have no public name.
struct AnyPointer {
  const void* pointer;
  template <class T>
  operator const T*() const {
    return static_cast<const T*>(pointer);
  }
};

template <class View>
void describe(const View& view, Tensor& tensor) {
  using T = std::decay_t<decltype(*view.data())>;
  const char kind = std::is_class_v<T> ? 'V' : std::is_floating_point_v<T> ? 'f' : std::is_signed_v<T> ? 'i' : 'u';
  tensor.data = view.data();
  tensor.kind = kind;
  tensor.item_size = sizeof(T);
  tensor.rank = 0;
  for (const std::int64_t extent : view.shape()) tensor.shape[tensor.rank++] = extent;
}

/// Keeps a text alive until the next call.
inline const char* keep(const std::string& text) {
  static std::string kept;
  return (kept = text).c_str();
}

}  // namespace shim
