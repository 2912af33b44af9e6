"""The encoders and the preparation of features (ai.onnx.ml), in each form and with missing values."""

import itertools

import numpy as np
import pytest

from tests.end_to_end.support import Model, with_model, with_models
from tests.harness.arrays import Tolerance, compare
from tests.harness.commands import QUICK_FLAGS, SOFIE_GEN, call
from tests.harness.oracle import onnx_runtime_session
from tools import sofie_gen

pytestmark = pytest.mark.compiled

nan, inf = np.nan, np.inf
INPUTS = "string[N] string_x, int64[N] int64_x, float[N] float_x, double[N] double_x, int32[N] int32_x"
REALS, WHOLES = [nan, -0.0, 2.5, -1, 0.5, inf, -inf, 1e30], [0, 9, -4, 2, -1, 1, 7, 2**31 - 1]
COLUMNS = ["a", "", "é", "b", "A", "ab", "_Unused", "a"], WHOLES, REALS, REALS, WHOLES


def side_by_side(nodes, inputs=INPUTS, **options):
    """Each node is (the type of its output, its text)."""
    outputs = ", ".join(f"{element}[] y{i}" for i, (element, _) in enumerate(nodes))
    body = "\n".join(f"y{i} = ai.onnx.ml.{text}" for i, (_, text) in enumerate(nodes))
    return Model(f"g ({inputs}) => ({outputs}) {{ {body} }}", **options)


# The last of each list of keys repeats the first.
KEYS = {
    "string": '"a", "", "é", "a"',
    "int64": "9, -4, 0, 9",
    "float": "2.5, nan, 0.0, 2.5",
    "double": "2.5, nan, 0, 2.5",
}
VALUES = {"string": '"w", "", "y", "z"', "int64": "1, 2, 3, 4", "float": "0.5, nan, 2.5, 3.5", "double": "1, 2, 3, 4.5"}
DEFAULTS = {"string": '"?"', "int64": "77", "float": "7.5", "double": "7.5"}
LISTED = ["string", "int64", "float"]

BY_LISTS = [
    (to, f"LabelEncoder<keys_{key}s = [{KEYS[key]}], values_{to}s = [{VALUES[to]}]{default}>({key}_x)")
    for key, to in itertools.product(LISTED, LISTED)
    for default in ("", f", default_{to} = {DEFAULTS[to]}")
]
BY_TENSORS = [
    (
        to,
        f"""LabelEncoder<keys_tensor = {key}[4] {{{KEYS[key]}}}, values_tensor = {to}[4] {{{VALUES[to]}}},
                         default_tensor = {to}[1] {{{DEFAULTS[to]}}}>({key}_x)""",
    )
    for key, to in [("double", "double"), ("double", "string"), ("string", "double"), ("int64", "double")]
]
PAIRS = f"cats_strings = [{KEYS['string']}], cats_int64s = [0, 2, 9, 2]"
FIRST_OPSET = [
    (to, f"{operator}<{attributes}{default}>({key}_x)")
    for operator, attributes in [("LabelEncoder", f"classes_strings = [{KEYS['string']}]"), ("CategoryMapper", PAIRS)]
    for key, to in [("string", "int64"), ("int64", "string")]
    for default in ("", f", default_{to} = {DEFAULTS[to]}")
]
FIRST_OPSET += [("float", f"OneHotEncoder<cats_strings = [{KEYS['string']}]>(string_x)")]
FIRST_OPSET += [("float", f"OneHotEncoder<cats_int64s = [0, 2, -1, 0]>({x}_x)") for x in ("int64", "float", "double")]


@with_models(
    {
        "opset_1": side_by_side(FIRST_OPSET, ml_opset=1),
        "opset_2": side_by_side(BY_LISTS[-6:], ml_opset=2),
        "opset_4": side_by_side(BY_LISTS + BY_TENSORS, ml_opset=4),
        "weight_file": side_by_side(BY_LISTS[6::2], ml_opset=4, flags=["--weights", "safetensors"]),
    }
)
def test_categories(model):
    model.check(*COLUMNS, rtol=0)


@with_model("g (float[N] x) => (float[] y) { y = ai.onnx.ml.OneHotEncoder<cats_int64s = [0, 1], zeros = 0>(x) }")
def test_nan_is_no_category(model):
    model.check([1, 0])
    model.assert_throws([0, nan], words="not among the categories")


NUMBERS = ["float", "double", "int64", "int32"]
PREPARING = [
    *(("float", f'Normalizer<norm = "{norm}">({x}_x)') for norm in ("MAX", "L1", "L2") for x in NUMBERS),
    *(("float", f"Scaler<offset = [{v}], scale = [{v}]>({x}_x)") for v in ("2.0", "1.0, -2.0, 0.5") for x in NUMBERS),
    *(
        ("float", f"Imputer<imputed_value_floats = [{values}]{replaced}>(float_x)")
        for values in ("7.0", "7.0, 8.0, nan")
        for replaced in ("", ", replaced_value_float = nan", ", replaced_value_float = -1.0")
    ),
    *(
        ("int64", f"Imputer<imputed_value_int64s = [{values}]{replaced}>(int64_x)")
        for values in ("7", "7, 8, 9")
        for replaced in ("", ", replaced_value_int64 = -1")
    ),
    *(("float", f"FeatureVectorizer<inputdimensions = [2, 4]>({x}_x, {x}_x)") for x in NUMBERS),
    *((x, f"ArrayFeatureExtractor({x}_x, columns)") for x in NUMBERS),
]
TABLES = ", ".join(f"{x}[N,3] {x}_x" for x in NUMBERS) + ", int64[K] columns"


@with_models({"tables": side_by_side(PREPARING, TABLES)})
def test_preparing_features_with_missing_values(model):
    reals = [[nan, 1, 2], [1, nan, -2], [1, 2, nan], [nan] * 3, [0, -0.0, 0], [-1, -2, -4], [0, -1, -2], [inf, 1, -1]]
    wholes = np.nan_to_num(reals, nan=-1, posinf=9)
    model.check(reals, reals, wholes, wholes, [2, 0, 2], atol=0)


@with_models(
    {
        mode: Model(f"""g (string[N,L] x) => (float[] y) {{
            y = TfIdfVectorizer<mode = "{mode}", min_gram_length = 1, max_gram_length = 2, max_skip_count = 1,
                pool_strings = ["é", "a", "a", "é", "", "a"], ngram_counts = [0, 2], ngram_indexes = [3, 0, 1, 2],
                weights = [1.0, 2.0, 3.0, 4.0]>(x) }}""")
        for mode in ("TF", "TFIDF")
    }
)
def test_ngrams_of_strings(model):
    model.check([["a", "é", "?", "é", "", "a"], ["?"] * 6])


def test_a_weight_file_replaces_their_numbers(tmp_path, monkeypatch):
    def trained(a, b):
        nodes = [
            ("float", f"Scaler<offset = [{a}.0], scale = [{b}.0]>(x)"),
            ("float", f"Imputer<imputed_value_floats = [{a}.0], replaced_value_float = nan>(x)"),
            ("int64", f"LabelEncoder<keys_floats = [{a}.0, {b}.0], values_int64s = [{b}, 9]>(x)"),
            ("float", f"OneHotEncoder<cats_int64s = [{a}, {b}]>(x)"),
        ]
        return side_by_side(nodes, "float[N] x")

    monkeypatch.setenv("SOFIE_GEN", str(SOFIE_GEN))
    old = sofie_gen.compile(trained(1, 2).proto, weights="safetensors", compiler_flags=QUICK_FLAGS, cache=tmp_path)
    new, x = trained(4, 3), [1, 2, 3, 4, nan]
    call("refused", [SOFIE_GEN, "weights", new.save(tmp_path / "new.onnx"), "-o", tmp_path / "new.safetensors"])
    compare(old.with_weights(tmp_path / "new.safetensors")(x), new.onnx_runtime(x), Tolerance(0))


CASTS = [
    (to, f'CastMap<cast_to = "TO_{to.upper()}", map_form = "{form}", max_map = 4>(numbered)')
    for to in ("float", "int64", "string")
    for form in ("DENSE", "SPARSE")
]
VECTORIZERS = [
    ("float", 'DictVectorizer<string_vocabulary = ["pt", "η", "pt", "phi"]>(named)'),
    ("float", "DictVectorizer<int64_vocabulary = [9, 1, 0]>(numbered)"),
]
OF_MAPS = side_by_side(CASTS + VECTORIZERS, "map(int64, float) numbered, map(string, float) named")


@with_models({"maps": OF_MAPS})
def test_maps(model):
    numbered, named = {2: 1.5, 0: -2.75, 9: 1e9}, {"η": nan, "mass": 1.0, "pt": 2.5}
    expected = onnx_runtime_session(OF_MAPS.proto).run(None, {"numbered": numbered, "named": named})
    model.check([*numbered], [*numbered.values()], [*named], [*named.values()], expected=expected, rtol=0)
    model.assert_throws([-1], [0], [], [], words="a key is negative")
