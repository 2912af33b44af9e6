// What the C interface of every model does: it converts tensors, and turns exceptions into a status and a message.
#include <deque>
#include <exception>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace {

thread_local std::string last_error;

template <class Work>
int status_of(const Work& work) {
  try {
    work();
    return 0;
  } catch (const std::exception& error) {
    last_error = error.what();
    return 1;
  }
}

template <class Pointer>
Pointer not_null(Pointer pointer, const char* what) {
  if (pointer == nullptr) throw std::runtime_error(std::string(what) + " is a null pointer");
  return pointer;
}

struct Port {
  const char* name;
  int type;
  const char* type_name;

  [[noreturn]] void refuse(const std::string& fault) const {
    throw std::runtime_error("input '" + std::string(name) + "' has " + fault);
  }
  void check(const sofie_tensor& tensor) const {
    if (tensor.type != type) refuse("type " + std::to_string(tensor.type) + ", but the model needs " + type_name);
    if (tensor.rank < 0 || tensor.rank > SOFIE_MAX_RANK) refuse("the impossible rank " + std::to_string(tensor.rank));
  }
};

/// For an argument of Session::run, which checks the shape.
template <class T>
class Argument {
 public:
  Argument(const sofie_tensor& tensor, const Port& port) : tensor_(&tensor) {
    port.check(tensor);
    if constexpr (holds_strings) copy_strings(port);
  }

  struct Shape {
    const int64_t *first, *last;
    const int64_t* begin() const { return first; }
    const int64_t* end() const { return last; }
  };
  Shape shape() const { return {tensor_->shape, tensor_->shape + tensor_->rank}; }
  const T* data() const { return holds_strings ? strings_.data() : static_cast<const T*>(tensor_->data); }

  template <class Input>
  Input as() const {
    return Input(data(), shape());
  }

 private:
  static constexpr bool holds_strings = std::is_same_v<T, std::string>;

  void copy_strings(const Port& port) {
    double count = tensor_->data != nullptr ? 1 : 0;
    for (const int64_t extent : shape()) count *= extent > 0 && extent <= INT32_MAX ? static_cast<double>(extent) : 0;
    for (auto string = static_cast<const char* const*>(tensor_->data); static_cast<double>(strings_.size()) < count;
         ++string) {
      if (*string == nullptr) port.refuse("a null pointer for a string");
      strings_.emplace_back(*string);
    }
  }

  const sofie_tensor* tensor_;
  std::vector<T> strings_;
};

template <class T>
std::vector<Argument<T>> sequence_argument(const sofie_tensor& sequence, const Port& port) {
  Port{port.name, SOFIE_SEQUENCE, "SOFIE_SEQUENCE"}.check(sequence);
  if (sequence.rank != 1 || sequence.shape[0] < 0) port.refuse("no length, which is its shape");
  std::vector<Argument<T>> tensors;
  for (int64_t i = 0; i < sequence.shape[0]; ++i)
    tensors.emplace_back(not_null(static_cast<const sofie_tensor*>(sequence.data), "a sequence")[i], port);
  return tensors;
}

}  // namespace
