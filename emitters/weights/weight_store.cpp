#include "emitters/weights/weight_store.hpp"

#include "emitters/text/text.hpp"

namespace sofie {

std::size_t WeightStore::embed(const Tensor& tensor) {
  has_bytes_ = true;
  const std::size_t offset = bytes_.size();
  bytes_.append(reinterpret_cast<const char*>(tensor.bytes().data()), tensor.bytes().size());
  return offset;
}

void WeightStore::write(CodeWriter& out) const {
  out.comment("", "The constant tensors, little-endian. A string compiles many times faster than a list of numbers.");
  out.open("inline const char* weight_bytes()");
  define_text(out, "bytes", bytes_);
  out.line("return bytes;");
  out.close();
}

}  // namespace sofie
