// A C interface to generated Sessions, the same for every model. shim.py writes the rest and calls it.
#pragma once

#include <cstdint>
#include <exception>
#include <list>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace shim {

constexpr int max_rank = 16;

struct Tensor {
  const void* data;
  std::int64_t kind;  ///< NumPy's letter: 'f', 'i', 'u', or 'V' for a struct; or see encoded.py.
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

struct Text {
  const char* data;
  std::int64_t size;
};

/// A tensor for the arguments that take anything with data() and shape().
template <class T>
class Given {
 public:
  explicit Given(const Tensor& tensor) : data_(tensor.data), shape_(tensor.shape, tensor.shape + tensor.rank) {
    if constexpr (std::is_same_v<T, std::string>) {
      std::int64_t size = 1;
      for (const std::int64_t extent : shape_) size *= extent;
      for (auto* text = static_cast<const Text*>(data_); size-- > 0; ++text)
        strings_.emplace_back(text->data, text->size);
    }
  }

  AnyPointer data() const { return {std::is_same_v<T, std::string> ? strings_.data() : data_}; }
  const std::vector<std::int64_t>& shape() const { return shape_; }

 private:
  const void* data_;
  std::vector<std::int64_t> shape_;
  std::vector<std::string> strings_;
};

template <class T>
struct Sequence : std::vector<Given<T>> {
  explicit Sequence(const Tensor& list) {
    for (std::int64_t i = 0; i < list.shape[0]; ++i) this->emplace_back(static_cast<const Tensor*>(list.data)[i]);
  }
};

template <class Content>
std::optional<Content> unless_absent(const Tensor& tensor) {
  return tensor.kind == 'N' ? std::nullopt : std::optional(Content(tensor));
}

/// Lives as long as the process.
template <class T>
T* lasting(std::size_t count) {
  static std::list<std::vector<T>> all;
  return all.emplace_back(count).data();
}

template <class View>
auto describe(const View& view, Tensor& tensor) -> decltype(view.shape(), void()) {
  using T = std::decay_t<decltype(*view.data())>;
  const char kind = std::is_class_v<T> ? 'V' : std::is_floating_point_v<T> ? 'f' : std::is_signed_v<T> ? 'i' : 'u';
  tensor.data = view.data();
  tensor.kind = kind;
  tensor.item_size = sizeof(T);
  tensor.rank = 0;
  for (const std::int64_t extent : view.shape()) tensor.shape[tensor.rank++] = extent;
  if constexpr (std::is_same_v<T, std::string_view>) {
    Text* next = lasting<Text>(view.size());
    tensor.data = next;
    tensor.kind = 'O';
    for (const std::string_view text : view) *next++ = {text.data(), static_cast<std::int64_t>(text.size())};
  }
}

template <class View>
void describe(const std::vector<View>& views, Tensor& tensor) {
  Tensor* next = lasting<Tensor>(views.size());
  tensor = {next, 'L', 0, 1, {static_cast<std::int64_t>(views.size())}};
  for (const View& view : views) describe(view, *next++);
}

template <class Content>
void describe(const std::optional<Content>& content, Tensor& tensor) {
  tensor.kind = 'N';
  if (content) describe(*content, tensor);
}

/// Keeps a text alive until the next call.
inline const char* keep(const std::string& text) {
  static std::string kept;
  return (kept = text).c_str();
}

}  // namespace shim
