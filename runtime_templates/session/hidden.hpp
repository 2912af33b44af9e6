// A member whose type only one source file knows, so that a split header need not define it.
#pragma once

#include <utility>

namespace sofie_runtime {

/// The header declares `extern template class Hidden<T>`, and the source file that defines T instantiates it.
template <class T>
class Hidden {
 public:
  Hidden();
  Hidden(const Hidden& other);
  Hidden(Hidden&& other) noexcept : value_(std::exchange(other.value_, nullptr)) {}
  Hidden& operator=(const Hidden& other) { return *this = Hidden(other); }
  Hidden& operator=(Hidden&& other) noexcept {
    std::swap(value_, other.value_);
    return *this;
  }
  ~Hidden();

  T& operator*() const { return *value_; }

 private:
  T* value_;
};

// Not inline, or each caller might instantiate them in spite of `extern template`.
template <class T>
Hidden<T>::Hidden() : value_(new T()) {}

template <class T>
Hidden<T>::Hidden(const Hidden& other) : value_(new T(*other)) {}

template <class T>
Hidden<T>::~Hidden() {
  delete value_;
}

}  // namespace sofie_runtime
