#include "emitters/weights/dat.hpp"

#include <algorithm>

#include "compiler/ir/error.hpp"
#include "runtime_templates/weights/sofie_name.hpp"

namespace sofie {

namespace {

std::string element_text(const Tensor& tensor, std::int64_t index) {
  if (tensor.dtype() == DType::u64) return fmt::format("{}", tensor.as<std::uint64_t>()[index]);
  if (!is_float(tensor.dtype())) return fmt::format("{}", tensor.int_at(index));
  const double value = tensor.double_at(index);
  return tensor.dtype() == DType::f64 ? fmt::format("{}", value) : fmt::format("{}", static_cast<float>(value));
}

}  // namespace

std::string dat_text(const std::vector<std::pair<std::string, Tensor>>& tensors,
                     const std::map<std::string, std::string>& metadata) {
  std::vector<std::pair<std::string, Tensor>> entries = tensors;
  for (const auto& [key, value] : metadata) {
    const Tensor codes(DType::u8, {std::ssize(value)});
    std::ranges::copy(value, codes.as<char>().begin());
    entries.emplace_back(key, codes);
  }

  std::string text;
  std::map<std::string, std::string> owners;
  for (const auto& [onnx_name, tensor] : entries) {
    const std::string name = "tensor_" + sofie_runtime::sofie_name(onnx_name);
    if (const auto [owner, is_new] = owners.emplace(name, onnx_name); !is_new)
      throw unsupported("the weights '{}' and '{}' would both be {} in a .dat file", owner->second, onnx_name, name)
          .hint("use --weights safetensors, which keeps the names");
    text += fmt::format("{} {}\n", name, tensor.size());
    for (std::int64_t i = 0; i < tensor.size(); ++i) text.append(i == 0 ? "" : " ").append(element_text(tensor, i));
    text += '\n';
  }
  return text;
}

}  // namespace sofie
