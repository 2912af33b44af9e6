// The operators of com.microsoft that exporters write where ONNX has none, or had none in the model's opset.
#include "compiler/ir/portable_kernel.hpp"
#include "compiler/onnx/import/registry.hpp"
#include "compiler/onnx/import/strings.hpp"
#include "compiler/onnx/ops/common/checked_inputs.hpp"
#include "compiler/onnx/ops/families.hpp"
#include "runtime_templates/kernels/inverse.hpp"
#include "runtime_templates/text/murmur_hash.hpp"

namespace sofie::onnx {
namespace {

/// From differences, so that points far from the origin keep their digits.
Values import_distances(Node& n) {
  const std::string metric = n.string_attr("metric", "sqeuclidean");
  if (metric != "sqeuclidean" && metric != "euclidean")
    throw unsupported("the metric '{}' is not supported, only 'euclidean' and 'sqeuclidean'", metric);
  const Value b = float_input(n, 1, 2), a = with_dim(float_input(n, 0, 2), 1, b.dim(1), input_label(n, 0));
  const Value differences = unsqueeze(a, 1) - b, squares = sum(differences * differences, {2});
  return {metric == "euclidean" ? sqrt(squares) : squares};
}

/// In double, since elimination loses as many digits as the matrix's condition number has.
Values import_inverse(Node& n) {
  const Value x = float_input(n, 0), matrices = cast(square_matrices_input(n, 0), DType::f64);
  const PortableKernel kernel =
      portable_kernel("inverse", "runtime_templates/kernels/inverse.hpp", sofie_runtime::inverse);
  const Dim count = product({x.shape().begin(), x.shape().end() - 2});
  return {
      cast(call(n.graph(), kernel, count, {matrices}, {matrices.type(), matrices.type()}, {x.dim(-2)})[0], x.dtype())};
}

Values import_murmur_hash(Node& n) {
  if (n.input_type(0) != ElementType::string)
    throw unsupported("only strings can be hashed, not {}", name_of(n.input_type(0)));
  const auto [handles, text] = n.strings(0);
  const PortableKernel kernel =
      portable_kernel("murmur_hash", "runtime_templates/text/murmur_hash.hpp", sofie_runtime::murmur_hash);
  const std::int64_t seed = static_cast<std::uint32_t>(n.int_attr("seed", 0));
  const Value hashes =
      call(n.graph(), kernel, handles.size(), {handles, text}, {{DType::u32, handles.shape()}}, {seed})[0];
  return {n.flag("positive", true) ? hashes : bit_cast(hashes, DType::i32)};
}

}  // namespace

void add_microsoft_algebra(Registry& registry) {
  registry.add("com.microsoft.CDist", import_distances, Halves::widened,
               "As in ONNX Runtime, the metrics are `euclidean` and `sqeuclidean`.");
  registry.add("com.microsoft.Inverse", import_inverse, Halves::widened,
               "Computed in double, with partial pivoting. A pivot of 0 gives a matrix of NaN.");
  registry.add("com.microsoft.MurmurHash3", import_murmur_hash, Halves::widened, "Only of strings.");
  registry.take_strings("com.microsoft.MurmurHash3");
  for (const std::string name : {"GatherND", "GridSample", "Trilu"}) {
    const auto as_in_onnx = [name](Node& n) { return onnx::registry().find("", name)->import(n); };
    registry.add("com.microsoft." + name, as_in_onnx);
  }
}

}  // namespace sofie::onnx
