"""sofie-gen verify and sofie-gen bench, which compile the header themselves."""

import re

import numpy as np
import onnx
import pytest

from tests.end_to_end.contract.examples import AFFINE
from tests.end_to_end.support import Model, normal
from tests.end_to_end.tools.running import QUICK, sofie_gen

pytestmark = pytest.mark.compiled

X = np.float32([[1, 2, 3], [0, -1, 0.5]])
Y = np.float32([[32, 48], [9.5, 19]])


@pytest.fixture(autouse=True)
def affine(tmp_path):
    AFFINE.save(tmp_path / "m.onnx")


def test_each_data_set_is_compared(tmp_path):
    cases = {"0": Y, "1": Y + np.float32([[0, 0], [0.1, 0]]), "2": np.where(Y == 19, np.nan, Y), "3": Y[:1]}
    for name, expected in cases.items():
        folder = tmp_path / f"test_data_set_{name}"
        folder.mkdir()
        np.save(folder / "input_0.npy", np.asfortranarray(X))
        onnx.save_tensor(onnx.numpy_helper.from_array(expected), folder / "output_0.pb")
    done = sofie_gen("verify", "m.onnx", "--data", ".", "--reference", status=1)
    verdicts = re.findall(r"  (ok|WRONG.*)", done.stdout)
    assert verdicts == [
        "ok",
        "WRONG: 1 of 4 differ; [1,0] is 9.5, not 9.60000038",
        "WRONG: 1 of 4 differ; [1,1] is 19, not nan",
        "WRONG: expected float[1,2]",
    ]
    assert "--layers" in done.stderr


def test_named_files_in_folders_with_awkward_names(tmp_path, monkeypatch):
    folder = tmp_path / "données 模型"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    np.save(folder / "x.npy", X)
    np.save(folder / "y.npy", Y * np.float32(1.02))
    files = ["--input", f"x={folder}/x.npy", "--expect", f"y={folder}/y.npy", "--rtol", "0.03"]
    model = AFFINE.save(folder / "模型.onnx")
    done = sofie_gen("verify", model, *files, "--weights", "safetensors", "--reference", QUICK)
    assert "against the expected outputs" in done.stdout and done.stdout.endswith("verified\n")
    assert len(list(folder.iterdir())) == 3


def test_files_as_numpy_saves_them(tmp_path):
    def write(case, x, y):
        (folder := tmp_path / f"test_data_set_{case}").mkdir()
        np.save(folder / "input_0.npy", x)
        np.save(folder / "output_0.npy", y)
        return folder / "input_0.npy"

    write("double", X.astype(np.float64), Y.astype(np.float64))
    write("big_endian", X.astype(">f4"), Y.astype(">f8"))
    write("other_types", X[:1].astype(">i2"), Y[:1].astype(np.float16))
    terse = write("terse", np.asfortranarray(X), Y)
    terse.write_bytes(terse.read_bytes().replace(b"'fortran_order': True,", b'"fortran_order":True ,'))
    done = sofie_gen("verify", "m.onnx", "--data", ".", "--reference", QUICK)
    assert done.stdout.count("against the expected outputs") == 4


@pytest.mark.parametrize("arguments", ["--data pt=20/all.npz", "--input x=pt=20/one.npz --expect y=pt=20/all.npz"])
def test_archives(tmp_path, arguments):
    (tmp_path / "pt=20").mkdir()
    np.savez_compressed("pt=20/all.npz", x=X, y=Y, comment=np.array("no number"))
    np.savez("pt=20/one.npz", X)
    done = sofie_gen("verify", "m.onnx", *arguments.split(), "--reference", QUICK)
    assert "against the expected outputs" in done.stdout and "float[2,2]" in done.stdout


def test_an_archive_is_numbered_or_named_and_says_what_it_leaves_out(tmp_path):
    Model("""g (float[1] input_1, float[1] input_2) => (float[1] y, float[1] z) {
        y = Sub(input_1, input_2)   z = Neg(y) }""").save(tmp_path / "m.onnx")
    np.savez("all.npz", input_0=[5], input_1=[2], y=[3], z_expected=[-3])
    done = sofie_gen("verify", "m.onnx", "--data", "all.npz", "--reference", QUICK)
    assert "against the expected outputs" in done.stdout
    assert "output 'z'; these are not used: z_expected" in done.stderr


@pytest.mark.parametrize("values", [[0.5], [np.nan], [-1], [256]])
def test_integers_are_never_rounded(tmp_path, values):
    Model("g (uint8[N] x) => (uint8[N] y) { y = Identity(x) }").save(tmp_path / "m.onnx")
    np.save("x.npy", values)
    done = sofie_gen("verify", "m.onnx", "--input", "x=x.npy", status=1)
    assert "x.npy: input 'x' is of type uint8, which cannot hold these values" in done.stderr


def test_layers_name_the_node_with_a_planted_fault(tmp_path):
    text = """g (float[N,3] x) => (float[N,4] y) {
        a = MatMul(x, w)   list = SequenceConstruct(a)   b = ConcatFromSequence<axis = 0>(list)
        [squash] c = Tanh(b)   d = Exp(c)   y = Softmax(d) }"""
    Model(text, weights={"w": normal(3, 4)}).save(tmp_path / "m.onnx")
    # It stands in for the compiler, and spoils the tuned header only.
    saboteur = tmp_path / "saboteur"
    saboteur.write_text("""#!/bin/sh
        for word; do case $word in *_c.cpp) header=$(dirname "$word")/model.hxx;; esac; done
        head -n 2 "$header" | grep -q -e --reference || sed -i 's/fn::tanh(/fn::sigmoid(/' "$header"
        exec c++ "$@"
    """)
    saboteur.chmod(0o755)
    done = sofie_gen("verify", "m.onnx", "--layers", "--cxx", saboteur, QUICK, status=1)
    assert "tuned and evaluator first part at node 'squash' (Tanh)" in done.stderr
    layers = re.findall(r"^  (\w+) .*  (ok|WRONG)", done.stdout.split("tensor by tensor")[1], re.MULTILINE)
    assert layers == [("a", "ok"), ("b", "ok"), ("c", "WRONG"), ("d", "WRONG"), ("y", "WRONG")]


def test_two_paths_are_compared():
    done = sofie_gen("verify", "m.onnx", "--blas", "--against", "reference", "--at", "N=7", "--seed", "3", QUICK)
    assert "seed 3, N=7: blas against reference" in done.stdout and "float[7,2]" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--at n=3", "did you mean 'N'?"),
        ("--input X=x.npy", "did you mean 'x'?"),
        ("--input x=row.npy", "input 'x' is float[N,3], but its file holds float[3]"),
        ("--input x=two.npz", "two.npz: it has no array 'x'\n  hint: it has 'a', 'b'"),
        ("--data two.npz", "no array 'x' or 'input_0'"),
        ("--input x=damaged.npz", "damaged.npz: array 'x': CRC error"),
        ("--input x=complex.npy", "'c8' is not a real number"),
        ("--input x=pt=20/missing.npy", "pt=20/missing.npy: cannot open"),
        ("--input x=short.npy", "short.npy: it has 20 bytes of data, but its shape needs 24"),
        ("--input x=m.onnx", "not a .npy file"),
        ("--expect y=x.npy", "need an --input for every input"),
        ("--data .", "no input_0.pb or input_0.npy"),
        ("--cxx no-such-compiler", "cannot start the compiler"),
        ("--cxx false", "could not compile"),
    ],
)
def test_what_cannot_be_run_is_explained(tmp_path, arguments, words):
    np.save("x.npy", X)
    np.save("row.npy", X[0])
    np.save("complex.npy", X.astype(np.complex64))
    np.savez("two.npz", a=X, b=X)
    np.savez(damaged := tmp_path / "damaged.npz", x=X)
    damaged.write_bytes(damaged.read_bytes().replace(X.tobytes(), Y.tobytes() + bytes(8)))
    (tmp_path / "short.npy").write_bytes((tmp_path / "x.npy").read_bytes()[:-4])
    assert words in sofie_gen("verify", "m.onnx", *arguments.split(), status=1).stderr


def test_bench_gives_latency_throughput_and_steps():
    report = sofie_gen("bench", "m.onnx", "--at", "N=50", "--seconds", "0.05", "--workers", "2", QUICK).stdout
    assert "N=50: tuned, 2 threads" in report and "MatMul 'product', Add 'y'" in report
    assert "0% of the rows were skipped" in report
    scale = {"n": 1e-9, "u": 1e-6, "m": 1e-3, "": 1, "k": 1e3, "M": 1e6, "G": 1e9}
    latency, runs, rows = (
        float(found[1]) * scale[found[2]]
        for found in (re.search(rf"([\d.]+) (\w?){unit}", report) for unit in ("s median", "runs/s", "rows/s"))
    )
    assert latency * runs == pytest.approx(1, rel=0.02) and rows / runs == pytest.approx(50, rel=0.02)


def test_bench_says_what_share_of_the_rows_was_skipped(tmp_path):
    Model("g (float[N,64] x) => (float[] y) { y = MatMul(x, w) }", weights={"w": normal(64, 64)}).save(
        tmp_path / "m.onnx"
    )
    np.save("x.npy", normal(100, 64) * (np.arange(100) < 24)[:, None] + np.float32(0))
    report = sofie_gen("bench", "m.onnx", "--input", "x=x.npy", "--seconds", "0.02", "--isa", "sse2,neon", QUICK).stdout
    assert "75% of the rows were repeats, and skipped" in report


def test_bf16_has_its_cost_and_its_gain_reported(tmp_path):
    # Ones meet weights that lose their last 2^-9, so that the first column no longer is the largest.
    weights = np.full((32, 16), 1 + 2**-9, np.float32)
    weights[:, 1], weights[0, 1] = 1, 1 + 2**-7
    Model("g (float[N,32] x) => (float[] y) { t = MatMul(x, w)  y = Relu(t) }", weights={"w": weights}).save(
        tmp_path / "m.onnx"
    )
    np.save("x.npy", np.ones((3, 32), np.float32))
    options = ["m.onnx", "--precision", "bf16", "--input", "x=x.npy", "--isa", "sse2,neon", QUICK]
    done = sofie_gen("verify", *options, "--layers", "--rtol", "1e-3", status=1)
    costs = re.findall(
        r"(\w) +float\[3,16\] +error 6.2e-02 +relative rms 1.9e-03, another maximum in 3 of 3", done.stdout
    )
    assert costs == ["y", "t", "y"] and "only the weights are rounded" in done.stdout
    assert "bf16 and evaluator first part at" in done.stderr and "MatMul" in done.stderr

    report = sofie_gen("bench", *options, "--seconds", "0.02").stdout
    assert re.search(r"side by side:\n +f32 +[\d.]+ \w?s\n +bf16 +[\d.]+ \w?s, [\d.]+ times as fast", report)
