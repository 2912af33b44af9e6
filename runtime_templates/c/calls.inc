// What the C interface of every model does: it converts tensors, and turns exceptions into a status and a message.
#include <exception>
#include <stdexcept>
#include <string>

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

/// An argument of Session::run, which checks the shape.
template <class Input, class T>
Input to_input(const sofie_tensor& tensor, const char* name, sofie_type type, const char* type_name) {
  const auto refuse = [&](const std::string& fault) {
    throw std::runtime_error("input '" + std::string(name) + "' has " + fault);
  };
  if (tensor.type != type) refuse("type " + std::to_string(tensor.type) + ", but the model needs " + type_name);
  if (tensor.rank < 0 || tensor.rank > SOFIE_MAX_RANK) refuse("the impossible rank " + std::to_string(tensor.rank));
  struct Shape {
    const int64_t *first, *last;
    const int64_t* begin() const { return first; }
    const int64_t* end() const { return last; }
  };
  return Input(static_cast<const T*>(tensor.data), Shape{tensor.shape, tensor.shape + tensor.rank});
}

template <class Output>
void from_output(const Output& output, sofie_type type, sofie_tensor& tensor) {
  tensor.data = output.data();
  tensor.type = type;
  tensor.rank = 0;
  for (const auto extent : output.shape()) tensor.shape[tensor.rank++] = static_cast<int64_t>(extent);
}

}  // namespace
