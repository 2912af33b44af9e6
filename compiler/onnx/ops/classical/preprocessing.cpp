// The operators of ai.onnx.ml that prepare features for a model, or present its results. Features are the last axis.
#include <cmath>
#include <limits>

#include "compiler/ir/graph.hpp"
#include "compiler/onnx/import/context.hpp"
#include "compiler/onnx/ops/classical/classical.hpp"
#include "compiler/onnx/ops/families.hpp"

namespace sofie::onnx {
namespace {

/// `x`, checked against a vector that has one element per feature, or one for all.
Value fitting(Value x, Value per_feature) {
  return per_feature.dim(0) == 1 ? x : with_dim(x, -1, per_feature.dim(0), "the input");
}

/// Integers are computed with as float.
Value as_float(Value x) { return is_float(x.dtype()) ? x : cast(x, DType::f32); }

Values import_scaler(Node& n) {
  Value x = as_float(n.input(0));
  for (const auto& [name, fn] : {std::pair{"offset", Fn::subtract}, {"scale", Fn::multiply}}) {
    if (numbers_attr(n, name).empty()) continue;
    const Value operand = cast(trained_vector(n, name), x.dtype());
    x = apply(fn, {fitting(x, operand), operand});
  }
  return {cast(x, DType::f32)};
}

/// Along the last axis, without the missing values.
Value largest_number(Value x) {
  constexpr float lowest = std::numeric_limits<float>::lowest();
  return reduce(where(apply(Fn::is_nan, {x}), lowest, at_least(x, lowest)), Reduction::maximum, {-1}, Keep::axes);
}

Values import_normalizer(Node& n) {
  enum { largest, l1 };
  const Value x = cast(n.input(0), DType::f32);
  const int kind = n.choice("norm", {"MAX", "L1", "L2"});
  const Value norm = kind == largest ? largest_number(x)
                     : kind == l1    ? sum(abs(x), {-1}, Keep::axes)
                                     : sqrt(sum(x * x, {-1}, Keep::axes));
  return {x / where(equal(norm, 0), 1, norm)};
}

Values import_imputer(Node& n) {
  const Value x = n.input(0);
  const float real = n.float_attr("replaced_value_float", 0);
  const std::int64_t integer = n.int_attr("replaced_value_int64", 0);
  const std::vector<double> reals = numbers_attr(n, "imputed_value_floats");
  const Ints integers = n.ints_attr("imputed_value_int64s", {});
  if (is_float(x.dtype()) ? reals.empty() : integers.empty()) {
    throw invalid("there are no imputed values for an input of type {}", name_of(x.dtype()));
  }
  const Value imputed =
      cast(is_float(x.dtype())
               ? trained_vector(n, "imputed_value_floats")
               : n.trained("imputed_value_int64s", Tensor::from_ints(DType::i64, {std::ssize(integers)}, integers)),
           x.dtype());
  const Value fitted = fitting(x, imputed);
  const Value missing = !is_float(x.dtype()) ? equal(cast(fitted, DType::i64), constant_vector(n.graph(), {integer}))
                        : std::isnan(real)   ? apply(Fn::is_nan, {fitted})
                                             : equal(fitted, real);
  return {where(missing, imputed, fitted)};
}

Values import_binarizer(Node& n) {
  const Value x = n.input(0);
  return {cast(greater(is_float(x.dtype()) ? x : cast(x, DType::f64), n.float_attr("threshold", 0)), x.dtype())};
}

Values import_array_feature_extractor(Node& n) {
  const Value y = gather(n.input(0), flatten(n.input(1)), -1);
  return {y.rank() == 1 ? unsqueeze(y, 0) : y};
}

/// Each input is cut, or filled with zeros, to its declared width.
Values import_feature_vectorizer(Node& n) {
  const Ints widths = sized(n.attr<Ints>("inputdimensions"), n.input_count(), "inputdimensions");
  Values parts;
  for (int i = 0; i < n.input_count(); ++i) {
    if (widths[i] < 0 || widths[i] > max_extent) throw invalid("'inputdimensions' has the width {}", widths[i]);
    const Value x = n.input(i), rows = feature_rows(x.rank() > 2 ? merge_axes(x, 1, x.rank()) : x);
    const Dim kept = min(rows.dim(1), widths[i]);
    parts.push_back(pad(slice(rows, 1, 0, kept), 1, 0, widths[i] - kept, 0));
  }
  return {concat(parts, 1)};
}

Values import_zip_map(Node& n) {
  Labels labels{"", n.ints_attr("classlabels_int64s", {}),
                n.optional_attr<std::vector<std::string>>("classlabels_strings").value_or(std::vector<std::string>{})};
  if (labels.numbers.empty() == labels.strings.empty()) throw invalid("the labels must be either integers or strings");
  const Dim classes = std::ssize(labels.numbers) + std::ssize(labels.strings);
  n.context().set_labels(std::move(labels));
  return {with_dim(feature_rows(n.input(0)), 1, classes, "the input")};
}

}  // namespace

void add_preprocessing(Registry& registry) {
  registry.add("ai.onnx.ml.Scaler", import_scaler);
  registry.add("ai.onnx.ml.Normalizer", import_normalizer, Halves::widened,
               "As in ONNX Runtime, MAX is the largest value that is not NaN, with its sign.");
  registry.add("ai.onnx.ml.Imputer", import_imputer);
  registry.add("ai.onnx.ml.Binarizer", import_binarizer, Halves::widened, "NaN gives 0, where ONNX Runtime fails.");
  registry.add("ai.onnx.ml.ArrayFeatureExtractor", import_array_feature_extractor, Halves::kept);
  registry.add("ai.onnx.ml.FeatureVectorizer", import_feature_vectorizer);
  registry.add("ai.onnx.ml.ZipMap", import_zip_map, Halves::widened,
               "The result is the dense tensor [rows, classes], and the labels are constants in the header.");
}

}  // namespace sofie::onnx
