"""Strings, sequences, optionals and packed numbers in each of the Session's calls, and from Python through C."""

import re
import subprocess

import ml_dtypes
import numpy as np
import pytest

from tests.end_to_end.contract import programs
from tests.end_to_end.support import Model
from tests.harness.cases import DataSet, write_case
from tests.harness.commands import QUICK_FLAGS, SOFIE_GEN, Compiler, call
from tools import sofie_gen

pytestmark = pytest.mark.compiled

CLASSIFY = """label, scores = ai.onnx.ml.LinearClassifier<classlabels_strings = ["electron", "muon"],
                  coefficients = [1.0, 0.0, 0.0, 1.0], intercepts = [0.0, 0.0]>(x)"""
MODELS = {
    "labels": Model(f"g (float[N,2] x) => (string[N] label, float[N,2] scores) {{ {CLASSIFY} }}", flags=["--grad"]),
    "twice": Model("g (string[N] x) => (string[N] y) { y = StringConcat(x, x) }"),
    "packed": Model("g (int4[N] x) => (int8[N] wide, int4[N] y) { wide = Cast<to = 3>(x)  y = Identity(x) }"),
    "lists": Model(
        """g (seq(string[2,K]) s, optional(float[N]) o) => (seq(string[2,K]) t, optional(float[N]) p) {
             t = Identity(s)  p = Identity(o) }""",
        flags=["--split"],
    ),
}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoded_values")
    programs.write_headers(folder, MODELS)
    flags = (*QUICK_FLAGS, "-fsanitize=address,undefined", "-fno-sanitize-recover=all")
    lists = Compiler("clang++", (*flags, *programs.WARNINGS)).compile(folder / "lists.cpp")
    return programs.build(folder, "encoded_values.cpp", compiler="clang++", flags=flags, link_flags=[lists])


@pytest.mark.parametrize("check", programs.checks_in("encoded_values.cpp"))
def test_calls(program, check):
    programs.run(program, check)


def test_python(tmp_path, monkeypatch):
    monkeypatch.setenv("SOFIE_GEN", str(SOFIE_GEN))
    source = Model(
        f"""g (float[N,2] x, seq(string[K]) s, optional(string[M]) o, int4[L] i, float8e5m2[1] f)
               => (string[N] label, seq(map(string, float)) named, seq(string[K]) t, optional(string[M]) p,
                   float6e2m3[L] j, float[1] g) {{
             {CLASSIFY}
             named = ai.onnx.ml.ZipMap<classlabels_strings = ["electron", "muon"]>(scores)
             t = SequenceInsert(s, label)  p = Identity(o)  j = Cast<to = 27>(i)  g = Cast<to = 1>(f) }}""",
        opset=28,
    )
    model = sofie_gen.compile(source.proto, compiler_flags=[*QUICK_FLAGS, *programs.WARNINGS], cache=tmp_path)
    assert model.outputs[1].labels == ("electron", "muon")
    assert "s: list[str[?]], o: str[o_dim0] | None, i: int4[L]" in repr(model)

    label, _, t, p, j, g = model([[0, 1], [1, 0]], [["é", ""], []], np.array(["a"]), [-7, 0, 3, 5, -1], [1.5])
    assert (label.tolist(), p.tolist(), g.tolist()) == (["muon", "electron"], ["a"], [1.5])
    assert [array.tolist() for array in t] == [["é", ""], [], ["muon", "electron"]]
    assert (j.dtype, j.astype(int).tolist()) == (ml_dtypes.float6_e2m3fn, [-7, 0, 3, 5, -1])

    good = {"x": np.zeros((0, 2)), "s": [], "o": None, "i": [], "f": [0]}
    assert model.run(**good)["p"] is None
    for error, words, wrong in [
        (TypeError, "must hold strings, but has nan", {"o": ["a", np.nan]}),
        (sofie_gen.Error, "zero byte", {"o": ["a\0b"]}),
        (sofie_gen.Error, "input 's' has rank 0", {"s": ["a"]}),
        (TypeError, "cannot hold", {"i": [8]}),
        (TypeError, "its numbers or its bits", {"f": np.uint8([60])}),
    ]:
        with pytest.raises(error, match=words):
            model(**good | wrong)


def test_verify_compares_labels(tmp_path):
    model = Model(f"g (float[N,2] x) => (string[N] label) {{ {CLASSIFY} }}")
    rows = np.float32([[0, 1], [1, 0]])
    data = [DataSet([rows], [np.array(labels, object)]) for labels in (["muon", "electron"], ["muon", "muon"])]
    case = write_case(tmp_path / "case", model.proto, data)
    verify = [SOFIE_GEN, "verify", case.file, "--cxxflags=-O0"]
    assert " ok" in call("verify", verify)
    done = subprocess.run([*verify, "--data", case.folder], capture_output=True, text=True)
    assert (done.returncode, re.findall(r" ok|WRONG", done.stdout)) == (1, [" ok", "WRONG"])
