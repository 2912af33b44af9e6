"""Linear models, support vector machines and the preparation of features (ai.onnx.ml)."""

import numpy as np
import pytest

from tests.end_to_end.support import Model, integers, normal, with_model, with_models


def floats(count, seed=0):
    return "[" + ", ".join(f"{value:.4f}" for value in normal(count, seed=seed)) + "]"


def classifier(operator, attributes):
    return Model(f"g (float[N,3] x) => (int64[] l, float[] y) {{ l, y = ai.onnx.ml.{operator}<{attributes}>(x) }}")


def machine(classes, kernel, more=""):
    supports, pairs = [9, 5, 4, 3][:classes], classes * (classes - 1) // 2
    return classifier(
        "SVMClassifier",
        f"""classlabels_ints = {[7, 3, 5, 1][:classes]}, vectors_per_class = {supports}, rho = {floats(pairs)},
            support_vectors = {floats(3 * sum(supports))}, coefficients = {floats((classes - 1) * sum(supports))},
            kernel_type = "{kernel}", kernel_params = [0.3, 0.5, 4.0] {more}""",
    )


@with_models(
    {
        "linear": classifier(
            "LinearClassifier",
            f"""classlabels_ints = [4, 2, 9], coefficients = {floats(9)}, intercepts = {floats(3)},
                post_transform = "LOGISTIC" """,
        ),
        "one_score": classifier(
            "LinearClassifier",
            f"""classlabels_ints = [4, 2], coefficients = {floats(3)}, intercepts = [0.25],
                post_transform = "LOGISTIC" """,
        ),
        "two_classes": machine(2, "SIGMOID"),
        "votes": machine(4, "POLY"),
        "probabilities": machine(3, "RBF", f", prob_a = {floats(3, 1)}, prob_b = {floats(3, 2)}"),
    }
)
def test_classifiers(model):
    for rows in (1, 40):
        model.check(normal(rows, 3))


@with_model(f"""g (float[N,3] x) => (float[] quantiles, float[] shares, float[] fitted, float[] inside) {{
    quantiles = ai.onnx.ml.LinearRegressor<coefficients = [0.1, 0.0, 0.0], intercepts = [0.4],
                                           post_transform = "PROBIT">(x)
    shares = ai.onnx.ml.LinearRegressor<targets = 3, coefficients = [1.0, 2.0, 3.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0],
                                        post_transform = "SOFTMAX_ZERO">(x)
    fitted = ai.onnx.ml.SVMRegressor<n_supports = 20, support_vectors = {floats(60)}, coefficients = {floats(20)},
                                     rho = [0.5], kernel_type = "RBF", kernel_params = [0.7, 0.0, 0.0]>(x)
    inside = ai.onnx.ml.SVMRegressor<one_class = 1, n_supports = 0, coefficients = {floats(3)}, rho = [0.1],
                                     kernel_params = [0.0, 0.0, 0.0]>(x)
}}""")
def test_regressors(model):
    model.check(normal(9, 3), atol=1e-4)


@with_model("""g (float[N,3] x, int64[N] i) => (float[] largest, float[] length, float[] signs, float[] joined) {
    known = ai.onnx.ml.Imputer<imputed_value_floats = [1.0, 2.0, 3.0], replaced_value_float = nan>(x)
    scaled = ai.onnx.ml.Scaler<offset = [1.0, 2.0, 3.0], scale = [0.5, -1.0, 2.0]>(known)
    largest = ai.onnx.ml.Normalizer<norm = "MAX">(scaled)
    length = ai.onnx.ml.Normalizer<norm = "L2">(scaled)
    signs = ai.onnx.ml.Binarizer<threshold = 0.5>(scaled)
    filled = ai.onnx.ml.Imputer<imputed_value_int64s = [2], replaced_value_int64 = -1>(i)
    columns = ai.onnx.ml.ArrayFeatureExtractor(scaled, filled)
    joined = ai.onnx.ml.FeatureVectorizer<inputdimensions = [2, 4]>(scaled, columns)
}""")
def test_preparing_features(model):
    model.check([[np.nan, 2, np.nan], [2, np.nan, -4], [-3, 5, 0]], [-1, 0, 1])


@with_model(
    """g (float[N] x, int64[N] i) => (int64[] codes, float[] reals, float[] hot) {
        codes = ai.onnx.ml.LabelEncoder<keys_floats = [2.5, nan, -1.0, 0.0], values_int64s = [1, 2, 3, 4]>(x)
        reals = ai.onnx.ml.LabelEncoder<keys_int64s = [9, -4, 6], values_floats = [0.5, 1.5, 2.5],
                                        default_float = 7.0>(i)
        hot = ai.onnx.ml.OneHotEncoder<cats_int64s = [9, -4, 6, 0, -5, 10], zeros = 0>(i)
    }""",
    ml_opset=4,
)
def test_encoders(model):
    model.check([np.nan, -0.0, 2.5, -1, 3, -7], [9, -4, 6, 0, -5, 10])
    model.assert_throws([0], [1], words=["OneHotEncoder", "not among the categories"])


@with_model("""g (int32[N,L] tokens) => (float[] y) {
    y = TfIdfVectorizer<mode = "TFIDF", min_gram_length = 1, max_gram_length = 3, max_skip_count = 2,
                        pool_int64s = [2, 0, 1, 2, 0, 0, 1, 0, 2, 1, 1, 1, 2, 0], ngram_counts = [0, 2, 8],
                        ngram_indexes = [6, 0, 1, 2, 3, 5, 4], weights = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]>(tokens)
}""")
def test_ngrams(model):
    for length in (1, 30):
        model.check(integers(0, 4, 5, length))


@pytest.mark.parametrize(
    ("node", "words"),
    [
        ("LinearRegressor<targets = 2, coefficients = [1.0, 2.0, 3.0]>", "'coefficients' do not make 2 vectors"),
        ("Scaler<offset = [1.0, 2.0], scale = [1.0]>", "the input"),
        ('LabelEncoder<keys_floats = [1.0], values_strings = ["a", "b"]>', "there are 1 keys, but 2 values"),
    ],
)
def test_refusals(assert_refused, node, words):
    assert_refused(f"g (float[N,3] x) => (float[] y) {{ y = ai.onnx.ml.{node}(x) }}", words=words)
