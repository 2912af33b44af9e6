"""Every trained number is in the weight file, wherever the model keeps it."""

import re

import numpy as np
import pytest
import safetensors.numpy
from onnx import helper

from tests import retraining
from tests.end_to_end.operators.test_trees import all_three, first, grow, in_turn, rows
from tests.end_to_end.support import Model, integers, normal, with_model
from tests.harness.arrays import Tolerance, compare
from tests.harness.backends import Job, compile_together
from tests.harness.cases import DataSet, write_case
from tests.harness.commands import QUICK_FLAGS, ROOT, SOFIE_GEN, Compiler, Failure, call
from tests.harness.cuda import EMULATOR
from tests.harness.shim import Signature

pytestmark = pytest.mark.compiled

EVERYWHERE = """<ir_version: 10, opset_import: ["" : 21, "ai.onnx.ml" : 3, "local" : 1]>
g (float[N,2] x, bool which) => (float[] a, float[] b, float[] c, float[] d, int64[] l, float[] p, float[] r)
    <int32[2] bias = {100, -7}, float step = {0.01}, int64[3] order = {1, 1, 0}> {
  w = Constant<value = float[2,2] {1, 2, 3, 4}>()
  v = Constant<value_floats = [0.5, -0.5]>()
  wide_bias = DequantizeLinear(bias, step)
  product = Gemm(x, w, wide_bias)
  sum = Add(product, v)
  a = Gather<axis = 1>(sum, order)
  b = If(which) <
    then_branch = yes () => (float[] t) <float[2] same = {2, 3}> { t = Mul(x, same) },
    else_branch = no () => (float[] e) <float[2] same = {4, 5}> { e = Add(x, same) }>
  once = local.Shifted<by = float[2] {1, 2}>(x)
  c = local.Shifted<by = float[2] {1, 2}>(once)
  d = ai.onnx.ml.LinearRegressor<coefficients = [1.0, -2.0], intercepts = [0.5]>(x)
  l, p = ai.onnx.ml.SVMClassifier<classlabels_ints = [3, 4], vectors_per_class = [1, 2], rho = [0.2],
      support_vectors = [1.0, 0.5, -1.0, 0.25, 0.5, 2.0], coefficients = [1.0, -0.5, -0.5], kernel_type = "POLY",
      kernel_params = [0.3, 0.5, 2.0], prob_a = [-1.5], prob_b = [0.1]>(x)
  r = ai.onnx.ml.SVMRegressor<n_supports = 2, support_vectors = [1.0, 0.5, -1.0, 0.25], coefficients = [1.0, -0.5],
      rho = [0.2], kernel_type = "RBF", kernel_params = [0.7, 0.0, 3.0]>(x)
}
<domain: "local", opset_import: ["" : 21]>
Shifted <by> (x) => (y) {
  shift = Constant<value: tensor = @by>()
  gain = Constant<value = float[2] {0.5, 1.5}>()
  scaled = Mul(x, gain)
  y = Add(scaled, shift)
}"""


def test_the_old_header_gives_the_retrained_models_results(tmp_path):
    model = Model(EVERYWHERE)
    samples = [[normal(5, 2), np.array(which)] for which in (True, False)]
    case = write_case(tmp_path / "case", model.proto, [DataSet(x, model.onnx_runtime(*x)) for x in samples])
    (case.folder / "data.json").write_text('{"rtol": 1e-5, "atol": 1e-5}')
    assert retraining.main([str(case.folder)]) == 0


def test_exported_models_keep_their_header():
    assert retraining.main([str(ROOT / "tests/exported"), "--headers-only", "--match", "pytorch|trees|network"]) == 0


def fingerprint(text, folder):
    call("refused", [SOFIE_GEN, "weights", Model(text).save(folder / "m.onnx"), "-o", folder / "w.safetensors"])
    with safetensors.safe_open(folder / "w.safetensors", "numpy") as file:
        return file.metadata()["sofie_gen_fingerprint"], sorted(file.keys())


def test_other_indices_and_other_names_change_nothing(tmp_path):
    other = re.sub(r"\b([wv])\b", r"renamed_\1", EVERYWHERE.replace("{1, 1, 0}", "{0, 1, 1}"))
    assert fingerprint(other, tmp_path) == fingerprint(EVERYWHERE, tmp_path)


def test_a_key_does_not_depend_on_the_branch_that_is_taken(tmp_path):
    file = Model("""g (float[N] x) => (float[] y) <int64 one = {1}> {
        size = Size(x)  is_single = Equal(size, one)
        y = If(is_single) <then_branch = yes () => (float[] t) <float same = {2}> { t = Mul(x, same) },
                           else_branch = no () => (float[] e) <float same = {3}> { e = Mul(x, same) }> }""")
    held = []
    for flags in ([], ["--dim", "N=1"], ["--dim", "N=2"]):
        call("refused", [SOFIE_GEN, "weights", file.save(tmp_path / "m.onnx"), "-o", "w.safetensors", *flags], tmp_path)
        held.append({key: float(x) for key, x in safetensors.numpy.load_file(tmp_path / "w.safetensors").items()})
    assert held == [{"same": 3, "same_2": 2}, {"same_2": 2}, {"same": 3}]


# In the function, `counts` is both a weight and a shape.
FIXED = """<ir_version: 10, opset_import: ["" : 21, "ai.onnx.ml" : 3, "local" : 1]>
g (float[1,2] x) => (float[] a, float[] b, float[] c, float[] d) {
  gain = Constant<value = float[1] {2.5}>()
  a = Mul(x, gain)
  counts = local.Counts()
  b = Mul(x, counts)
  again = local.Counts()
  repeats = Cast<to = 7>(again)
  c = Tile(x, repeats)
  d = ai.onnx.ml.SVMRegressor<n_supports = 1, support_vectors = [1.0, 0.5], coefficients = [1.0], rho = [0.2],
                              kernel_type = "POLY", kernel_params = [0.7, 0.0, 3.0]>(x)
}
<domain: "local", opset_import: ["" : 21]>
Counts () => (y) { y = Constant<value = float[2] {4, 6}>() }"""


@pytest.mark.parametrize(("old", "new"), [("{2.5}", "{3.5}"), ("{4, 6}", "{4, 7}"), ("0.0, 3.0]", "0.0, 2.0]")])
def test_what_stays_in_the_header_is_in_the_fingerprint(tmp_path, old, new):
    own, keys = fingerprint(FIXED, tmp_path)
    assert fingerprint(FIXED.replace(old, new), tmp_path)[0] != own
    assert all(key.startswith("SVMRegressor_0.") for key in keys)


def forests(trees, targets_of_tree, **shape):
    model = Model("""g (float[N,4] x) => (float[] mean, int64[] label, float[] scores) {
        mean = ai.onnx.ml.TreeEnsembleRegressor<n_targets = 3, aggregate_function = "AVERAGE">(x)
        label, scores = ai.onnx.ml.TreeEnsembleClassifier<classlabels_int64s = [3, 8]>(x) }""")
    grown = [grow("target", trees, targets_of_tree, **shape), grow("class", trees, first, **shape)]
    for node, attributes in zip(model.proto.graph.node, grown, strict=True):
        node.attribute.extend(helper.make_attribute(name, value) for name, value in attributes.items())
    return model


@pytest.fixture(scope="module", params=["cpu", "cuda"])
def small_forest(request, tmp_path_factory):
    """Runs the header of a small forest with the weight file that `write` leaves."""
    folder, model = tmp_path_factory.mktemp("forest"), forests(3, in_turn, depth=1)
    flags = ("--weights", "safetensors", "--target", request.param)
    job = Job(model.save(folder / "small.onnx"), Signature.declared(model.proto), flags)
    [runner] = compile_together([job], Compiler(str(EMULATOR) if "cuda" in flags else "g++", QUICK_FLAGS), folder)

    def run(model, change=None):
        file = folder / "m0.safetensors"
        call("refused", [SOFIE_GEN, "weights", model.save(folder / "new.onnx"), "-o", file])
        if change:
            tensors = safetensors.numpy.load_file(file)
            key = "TreeEnsembleRegressor_0.trees"
            safetensors.numpy.save_file(tensors | {key: change(tensors[key].copy())}, file)
        try:
            return runner.run(model.arguments([rows(70)]))
        finally:
            runner.close()

    return run


def test_a_forest_of_another_shape_loads(small_forest):
    for model in (forests(3, in_turn, depth=1), forests(21, all_three, depth=6, lowest_weight=0), forests(9, in_turn)):
        compare(small_forest(model), model.onnx_runtime(rows(70)), Tolerance(1e-5, 1e-6))


def test_a_forest_that_does_not_fit_is_refused(small_forest):
    def with_word(position, value):
        return lambda words: np.uint32([*words[:position], value, *words[position + 1 :]])

    model = forests(9, in_turn)
    for change, words in [
        (with_word(4, 2), "its trees give 2 scores, but the model needs 3"),
        (with_word(5, 8), "its trees read feature 4, but the header was made for 4 features"),
        (lambda words: words[:3], "damaged"),
        (lambda words: words[:-1], "damaged"),
        *((with_word(position, 2**31), "damaged") for position in (0, 1, 2, 3)),
        (lambda words: with_word(5 + words[0], 2**31)(words), "damaged"),  # A root.
        (lambda words: with_word(5 + words[0] + 8, 0)(words), "damaged"),  # A depth.
        (lambda words: with_word(5 + words[0] + 10 * words[1] + 4, 6)(words), "damaged"),  # A child.
    ]:
        with pytest.raises(Failure, match=f"TreeEnsembleRegressor_0.trees.*{words}"):
            small_forest(model, change)


BIASES = np.int32([-7, 300, 2**24 + 1, -(2**24) - 3, 2**25 + 2, 2**30 + 65, -(2**30) - 191])
QUANTISED = Model(
    """g (uint8[N,9] x) => (float[N,7] y) {
        sums = MatMulInteger(x, w)  total = Add(sums, bias)  y = Cast<to = 1>(total) }""",
    weights={"w": integers(-128, 128, 9, 7, dtype=np.int8), "bias": BIASES},
    flags=["--weights", "safetensors"],
)


@with_model(QUANTISED.proto, flags=QUANTISED.flags)
def test_an_int32_bias_of_any_size_is_added_exactly(model):
    model.check(integers(0, 128, 200, 9), rtol=0, atol=0)


@pytest.mark.parametrize(("target", "product"), [("cpu", "float[N,7] = byte_matmul("), ("cuda", "matmul<bias")])
def test_an_int32_bias_is_added_within_the_product(target, product, tmp_path):
    file = QUANTISED.save(tmp_path / "m.onnx")
    graph = call("refused", [SOFIE_GEN, file, "--print-ir", "--target", target, *QUANTISED.flags], tmp_path)
    assert product in graph and "cast<int32>" not in graph
