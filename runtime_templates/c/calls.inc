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

/// Describes results, and keeps what C needs of them beyond the Session's memory.
class Results {
 public:
  void clear() {
    strings_.clear();
    pointers_.clear();
    sequences_.clear();
  }

  template <class Output>
  sofie_tensor tensor(const Output& output, int type) {
    sofie_tensor result{output.data(), type, 0, {}};
    for (const auto extent : output.shape()) result.shape[result.rank++] = static_cast<int64_t>(extent);
    if constexpr (std::is_same_v<decltype(output.data()), const std::string_view*>) {
      std::vector<const char*>& pointers = pointers_.emplace_back();
      for (const std::string_view text : output) {
        if (text.find('\0') != text.npos) throw std::runtime_error("a result has a zero byte, which ends a C string");
        pointers.push_back(strings_.emplace_back(text).c_str());
      }
      result.data = pointers.data();
    }
    return result;
  }

  template <class Outputs>
  sofie_tensor sequence(const Outputs& outputs, int type) {
    std::vector<sofie_tensor>& tensors = sequences_.emplace_back();
    for (const auto& output : outputs) tensors.push_back(tensor(output, type));
    return {tensors.data(), SOFIE_SEQUENCE, 1, {static_cast<int64_t>(tensors.size())}};
  }

 private:
  std::deque<std::string> strings_;
  std::deque<std::vector<const char*>> pointers_;
  std::deque<std::vector<sofie_tensor>> sequences_;
};

}  // namespace
