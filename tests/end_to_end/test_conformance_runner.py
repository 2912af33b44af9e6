"""The conformance runner fails when it should."""

import sys

import numpy as np
import pytest

from tests import conformance
from tests.end_to_end.support import Model
from tests.harness import cases
from tests.harness.arrays import Tolerance, compare
from tests.harness.cases import DataSet, write_case
from tests.harness.commands import Failure

X = np.array([1, -2], np.float32)


@pytest.mark.parametrize(
    ("operator", "expected", "listed", "status", "words"),
    [
        ("Neg", -X, "", 0, "1 of 1 pass"),
        ("Neg", -X * np.float32(1.01), "", 1, "wrong: output 0 differs in 2 of 2 values"),
        ("Neg", -X[None], "", 1, "is float32[2], expected float32[1, 2]"),
        ("Neg", X, "only", 1, "wrong"),
        ("Neg", -X, "only", 1, "no longer refused"),
        ("Levitate", X, "", 1, "only: refused"),
        ("Levitate", X, "only  # A reason.", 0, "0 of 1 pass"),
    ],
)
def test_verdict(tmp_path, monkeypatch, capsys, operator, expected, listed, status, words):
    model = Model(f"g (float[2] x) => (float[2] y) {{ y = {operator}(x) }}")
    write_case(tmp_path / "only", model.proto, [DataSet([X], [expected])])
    (tmp_path / "refusals.txt").write_text(listed)
    monkeypatch.setattr(cases, "SUITE", tmp_path)
    monkeypatch.setattr(conformance, "EXPECTED_REFUSALS", tmp_path / "refusals.txt")
    monkeypatch.setattr(sys, "argv", ["conformance", "--evaluator"])
    assert conformance.main() == status
    assert words in capsys.readouterr().out


def test_an_exact_check_of_float16_sees_one_unit():
    one, next_one = np.array([[1], [1 + 2**-10]], np.float16)
    compare([next_one], [one], Tolerance(rtol=1e-4))
    with pytest.raises(Failure, match="differs in 1 of 1"):
        compare([next_one], [one], Tolerance(rtol=0))
