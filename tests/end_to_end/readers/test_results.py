"""The models of XGBoost, LightGBM and lwtnn give what those libraries, or Keras for lwtnn, gave."""

import contextlib
import json

import numpy as np
import pytest

from tests.end_to_end.tools.running import sofie_gen
from tests.harness.backends import Evaluated, Job, compile_together
from tests.harness.commands import QUICK_FLAGS, Compiler, Failure
from tests.harness.foreign import CASES, arrays_of, check, job_of, models_in, takes_doubles
from tests.harness.shim import Signature

MODELS = [
    model
    for pattern in ("xgboost-*", "lightgbm-*", "lwtnn")
    for d in sorted(CASES.glob(pattern))
    for model in models_in(d)
]
XGBOOST, LIGHTGBM, LWTNN = CASES / "xgboost-3.4.1", CASES / "lightgbm-4.7.0", CASES / "lwtnn"
RETRAINED = [XGBOOST / "logistic.json", LIGHTGBM / "forest.txt"]
COMPILED = [XGBOOST / "categories.ubj", LIGHTGBM / "doubles.txt", LIGHTGBM / "linear.txt", LWTNN / "graph.json"]


def name_of(model):
    return str(model.relative_to(CASES))


@pytest.mark.parametrize("model", [model for model in MODELS if not takes_doubles(model)], ids=name_of)
def test_the_library_agrees(model, tmp_path):
    check(Evaluated(model, tmp_path), model)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("headers")
    jobs = [job_of(model, "--weights", "safetensors") for model in RETRAINED] + [job_of(model) for model in COMPILED]
    runners = compile_together(jobs, Compiler(flags=QUICK_FLAGS), folder)
    yield folder, dict(zip(RETRAINED + COMPILED, runners, strict=True))
    for runner in runners:
        runner.close()


@pytest.mark.compiled
@pytest.mark.parametrize("model", COMPILED, ids=name_of)
def test_the_header_agrees(model, built):
    check(built[1][model], model)


@pytest.mark.compiled
@pytest.mark.parametrize("model", RETRAINED, ids=name_of)
def test_the_old_header_runs_a_retrained_model(model, built):
    folder, runners = built
    retrained = model.with_stem(f"{model.stem}_retrained")
    sofie_gen("weights", retrained, "-o", folder / f"m{RETRAINED.index(model)}.safetensors")
    check(runners[model], retrained)


def test_doubles_are_needed_for_the_case_that_has_them():
    """Rounding its features to float32 takes some across a threshold."""
    exact, rounded = (arrays_of(LIGHTGBM / name, "output")[0] for name in ("doubles.txt", "binary.txt"))
    assert np.abs(exact - rounded).max() > 1e-3


@pytest.mark.compiled
def test_an_empty_sequence_leaves_a_state_of_zeros(built):
    jet, tracks, hits = arrays_of(LWTNN / "graph.json", "input")
    each, steps, last, _ = built[1][LWTNN / "graph.json"].run([jet, tracks[:, :0], hits])
    assert each.shape == steps.shape == (len(jet), 0, 3)
    np.testing.assert_array_equal(last, np.zeros((len(jet), 3)))


@pytest.mark.compiled
@pytest.mark.parametrize("code", [-1, 0.5, 4, np.nan])
def test_what_is_no_category_is_not_embedded(code, built):
    jet, tracks, hits = arrays_of(LWTNN / "graph.json", "input")
    tracks[3, 2, 1] = code
    with pytest.raises(Failure, match=r"layers\[0\].*out of range"):
        built[1][LWTNN / "graph.json"].run([jet, tracks, hits])


@pytest.mark.compiled
def test_doubles_keep_the_digits_of_every_slope(tmp_path):
    """One step of a GRU from a state of zeros gives (1 - z) h. Two layers that change only the negative side follow."""
    gate = {"weights": [1], "U": [0], "bias": [0]}
    leaky, elu = {"function": "leakyrelu", "alpha": 0.1}, {"function": "elu", "alpha": 0.3}
    gru = {"activation": leaky, "inner_activation": "hard_sigmoid", "components": dict.fromkeys("zrh", gate)}
    layers = [{"architecture": "dense", "weights": [1], "bias": [0], "activation": f} for f in (leaky, elu)]
    inputs = [{"name": "x", "offset": 0, "scale": 1}]
    network = {"inputs": inputs, "layers": [{"architecture": "gru"} | gru, *layers], "outputs": ["y"]}
    (file := tmp_path / "slopes.json").write_text(json.dumps(network))

    x = np.array([-2.1, -0.7]).reshape(2, 1, 1)
    expected = 0.3 * np.expm1(0.1 * (0.5 - 0.2 * x[:, 0]) * 0.1 * x[:, 0])
    job = Job(file, Signature.like([x], [expected]), ("--float64",))
    [runner] = compile_together([job], Compiler(flags=QUICK_FLAGS), tmp_path)
    with contextlib.closing(runner):
        np.testing.assert_allclose(runner.run([x])[0], expected, rtol=1e-14)
