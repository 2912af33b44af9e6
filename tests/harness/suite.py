"""ONNX's conformance suite as files, which are written once into the user's cache.

The onnx package computes its operator cases on demand. It has dropped others, such as those exported from PyTorch,
which therefore come from the last release that shipped them.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

OLDER_RELEASE = "1.21.0"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sofie-gen"
SUITE = (CACHE / f"suite-{onnx.__version__}-{OLDER_RELEASE}").resolve()
STORED_CASES = "backend/test/data"


def written(suite: Path) -> Path:
    """The folder appears whole or not at all, since several processes may want it at once."""
    if suite.exists():
        return suite
    print(f"==> Writing ONNX's conformance suite into {suite}", file=sys.stderr)
    suite.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=suite.parent) as scratch:
        draft = Path(scratch, "suite")
        _write_computed_cases(draft)
        _add_missing_cases(draft, Path(onnx.__file__).parent / STORED_CASES)
        _add_missing_cases(draft, _installed_older_release(Path(scratch, "older")) / STORED_CASES)
        try:
            draft.rename(suite)
        except OSError:
            if not suite.exists():
                raise
    return suite


def _write_computed_cases(suite: Path) -> None:
    from onnx.backend.test.case import node

    with warnings.catch_warnings(action="ignore"):  # Some cases overflow on purpose.
        cases = node.collect_testcases()
    for case in cases:
        assert case.model and case.data_sets
        (folder := suite / case.name).mkdir(parents=True)
        onnx.save(case.model, folder / "model.onnx")
        if (case.rtol, case.atol) != (1e-3, 1e-7):
            (folder / "data.json").write_text(json.dumps({"rtol": case.rtol, "atol": case.atol}))
        graph = case.model.graph
        for number, (inputs, outputs) in enumerate(case.data_sets):
            (data := folder / f"test_data_set_{number}").mkdir()
            for kind, values, ports in (("input", inputs, graph.input), ("output", outputs, graph.output)):
                for index, (value, port) in enumerate(zip(values, ports, strict=True)):
                    (data / f"{kind}_{index}.pb").write_bytes(_as_message(value, port.type).SerializeToString())


def _as_message(value: Any, declared: onnx.TypeProto) -> onnx.TensorProto | onnx.SequenceProto | onnx.OptionalProto:
    if declared.HasField("sequence_type"):
        return numpy_helper.from_list(value)
    if declared.HasField("optional_type"):
        return numpy_helper.from_optional(value)
    return value if isinstance(value, onnx.TensorProto) else numpy_helper.from_array(np.asarray(value))


def _installed_older_release(target: Path) -> Path:
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "--no-deps", "--no-compile", "--target", target, f"onnx=={OLDER_RELEASE}"], check=True)
    return target / "onnx"


def _add_missing_cases(suite: Path, stored: Path) -> None:
    for model in stored.rglob("model.onnx"):
        if not (suite / model.parent.name).exists():
            shutil.copytree(model.parent, suite / model.parent.name)
