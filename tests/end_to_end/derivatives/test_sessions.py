"""Generated derivatives, in floats, against the evaluator's in doubles, which test_rules.py checks."""

import contextlib

import numpy as np
import pytest

from tests.end_to_end.derivatives.examples import EXAMPLES, Example, real, seeds_for
from tests.harness.arrays import Tolerance, compare, same_bits
from tests.harness.backends import Evaluated
from tests.harness.commands import QUICK_FLAGS, Compiler, Failure, generate, libraries
from tests.harness.cuda import EMULATOR
from tests.harness.derivatives import Methods, method_entry_points, signatures
from tests.harness.shim import build_library, source_text

pytestmark = pytest.mark.compiled

WARNINGS = ("-Wall", "-Wextra", "-Wpedantic", "-Werror")
LAYERS = {"w": real(20, 12) / 3, "b": real(20), "v": real(20, 12, seed=1) / 3}
CHOSEN = {
    "layers": Example(
        "s = Gemm<transB = 1>(x, w, b)  h = Relu(s)  t = MatMul(h, v)  u = Add(t, x)  y = Softmax(u)",
        {"x": (real(37, 12), "N,12")},
        LAYERS,
    ),
    **{name: EXAMPLES[name] for name in ("LSTM", "Conv with strides", "nearest neighbours", "If not taken")},
    "list that the loop reads": EXAMPLES["list that the loop reads"],
}
# Flags, and the examples that are compiled with them.
PATHS = {
    "tuned": ([], list(CHOSEN)),
    "reference": (["--reference"], ["layers", "Conv with strides"]),
    "blas": (["--blas", "--weights", "safetensors"], ["layers"]),
    "reproducible": (["--reproducible", "--threads"], ["layers"]),
    "cuda": (["--reproducible", "--target", "cuda"], ["layers", "Conv with strides"]),
}


def evaluate(example, method, arrays, folder):
    flags = () if method == "run" else (f"--{method}",)
    doubles = [array.astype(np.float64) if array.dtype.kind == "f" else array for array in arrays]
    outputs = Evaluated(example.model().save(folder / "doubles.onnx"), folder, flags).run(doubles)
    return [array.astype(np.float32) if array.dtype.kind == "f" else array for array in outputs]


def build(examples, flags, folder):
    """A Session for each example, by name."""
    methods, shims = {}, {}
    for index, (name, example) in enumerate(examples.items()):
        inputs, header = example.arrays(np.float32), f"m{index}"
        generate(example.model(np.float32).save(folder / "model.onnx"), folder / f"{header}.hxx", ["--grad", *flags])
        methods[name] = header, signatures(inputs, evaluate(example, "run", inputs, folder))
        shims[header] = method_entry_points(*methods[name], "session->set_threads(3);" * ("--threads" in flags))
    compiler = Compiler(
        str(EMULATOR) if "cuda" in flags else "g++", (*QUICK_FLAGS, *WARNINGS), cached="cuda" not in flags
    )
    library = build_library(compiler, source_text(shims), folder / "models.so", libraries(flags))
    with contextlib.chdir(folder):
        return {name: Methods(library, *methods[name]) for name in examples}


def check_all_methods(example, session, folder):
    inputs = example.arrays(np.float32)
    tangents, cotangents = seeds_for(inputs, 1), seeds_for(session("run", inputs), 2)
    seeds = {"run": [], "pushforward": tangents, "hessian_vector_product": cotangents + tangents}
    calls = {method: inputs + seeds.get(method, cotangents) for method in session.by_name}
    results = {method: session(method, arguments) for method, arguments in calls.items()}
    for method, arguments in calls.items():
        compare(results[method], evaluate(example, method, arguments, folder), Tolerance(rtol=2e-3, atol=2e-4))
        # By now the other methods have used the same memory.
        assert same_bits(session(method, arguments), results[method])
    compare(results["value_and_gradient"], results["run"] + results["pullback"], Tolerance(rtol=1e-4))


@pytest.fixture(scope="module")
def sessions(tmp_path_factory):
    built = {}

    def for_path(path):
        flags, names = PATHS[path]
        if path not in built:
            built[path] = build({name: CHOSEN[name] for name in names}, flags, tmp_path_factory.mktemp(path))
        return built[path]

    return for_path


@pytest.mark.parametrize(("path", "name"), [(path, name) for path in PATHS for name in PATHS[path][1]])
def test_methods_agree_with_the_evaluator(path, name, sessions, tmp_path):
    check_all_methods(CHOSEN[name], sessions(path)[name], tmp_path)


@pytest.mark.parametrize("path", ["tuned", "reproducible"])
def test_a_row_has_the_same_gradient_in_any_batch(path, sessions):
    session = sessions(path)["layers"]
    x, cotangent = (real(3000, 12, seed=seed).astype(np.float32) for seed in (0, 1))
    [whole] = session("pullback", [x, cotangent])
    for rows in (slice(0), slice(5, 6), slice(2983, None)):
        assert same_bits(session("pullback", [x[rows], cotangent[rows]]), [whole[rows]])


def test_reproducible_derivatives_have_the_same_bits_on_cuda(sessions):
    arrays = [real(70, 12, seed=seed).astype(np.float32) for seed in range(3)]
    on_cpu, on_cuda = (sessions(path)["layers"] for path in ("reproducible", "cuda"))
    for method, count in {"pullback": 2, "pushforward": 2, "hessian_vector_product": 3}.items():
        assert same_bits(on_cpu(method, arrays[:count]), on_cuda(method, arrays[:count]))


@pytest.mark.parametrize(("name", "shape"), [("layers", (36, 12)), ("Conv with strides", (2, 3, 3, 4))])
def test_a_cotangent_of_the_wrong_shape_is_named(name, shape, sessions):
    with pytest.raises(Failure, match="input 'y_cotangent' has the shape"):
        sessions("tuned")[name]("pullback", [*CHOSEN[name].arrays(np.float32), np.ones(shape, np.float32)])


def test_weights_are_stored_and_prepared_once(tmp_path):
    model = CHOSEN["layers"].model(np.float32).save(tmp_path / "model.onnx")
    generate(model, tmp_path / "model.hxx", ["--grad"])
    loader = (tmp_path / "model.hxx").read_text().partition("struct Loader")[2]
    assert loader.count("rt::load_bytes(") == len(LAYERS)
    assert loader.count("rt::pack_weights(") == 4  # Each matrix, and its transpose.


def test_a_batch_normalisation_at_its_mean_passes_nothing_through_a_relu(tmp_path):
    """Folded into the product, it would leave rounding errors of either sign."""
    x, w, b = (real(*shape).astype(np.float32) for shape in ((1, 1), (1, 64), (64,)))
    x = np.float32(2) ** np.round(x)  # So that the product is exact.
    weights = {"w": w, "b": b, "scale": real(64, seed=1), "shift": np.zeros(64), "mean": (x @ w + b)[0]}
    body = "t = Gemm(x, w, b)  n = BatchNormalization(t, scale, shift, mean, variance)  y = Relu(n)"
    example = Example(body, {"x": x}, weights | {"variance": 1 + real(64, seed=2) ** 2})
    session = build({"model": example}, [], tmp_path)["model"]
    _, gradient = session("value_and_gradient", [x, np.ones((1, 64), np.float32)])
    assert gradient.item() == 0


@pytest.mark.long
@pytest.mark.parametrize("path", ["tuned", "reference", "cuda"])
def test_every_example_agrees_with_the_evaluator(path, tmp_path):
    examples = {name: example for name, example in EXAMPLES.items() if name != "Elu far out"}
    wrong = {}
    for name, session in build(examples, PATHS[path][0], tmp_path).items():
        try:
            check_all_methods(examples[name], session, tmp_path)
        except (Failure, AssertionError) as failure:
            wrong[name] = str(failure)
    assert not wrong
