"""tools/gpu-check, from its bundle to its report, with the emulator in place of a GPU."""

import os
import subprocess
import sys
import time

import pytest

from tests.harness.commands import ROOT
from tools.dev.gpu_check.archive import pack, unpack
from tools.dev.gpu_check.processes import Clock, OutOfTime


def run_module(name, *arguments, path=()):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [*path, ROOT]))}
    return subprocess.run([sys.executable, "-m", name, *arguments], env=environment, capture_output=True, text=True)


@pytest.mark.long
def test_report_has_times_and_names_a_wrong_result(tmp_path):
    bundle, spoilt = tmp_path / "bundle.zip", tmp_path / "spoilt.zip"
    prepared = run_module("tools.dev.gpu_check.prepare", "--match", "^mlp32_b1$", "--bundle", bundle)
    assert prepared.returncode == 0, prepared.stderr
    unpack(bundle, tmp_path / "contents")
    weights = tmp_path / "contents/workloads_blas_0/m0.safetensors"
    contents = weights.read_bytes()
    weights.unlink()  # The other modes share it.
    weights.write_bytes(contents[:-1024] + bytes(1024))
    pack(tmp_path / "contents", spoilt)

    # The machine with the GPU may have no protobuf.
    (tmp_path / "onnx.py").write_text("raise ImportError")
    file = tmp_path / "report.md"
    done = run_module("tools.dev.gpu_check", "--emulate", "--bundle", spoilt, "--report", file, path=[tmp_path])
    assert done.returncode == 1, done.stderr
    failures, _, rest = file.read_text().partition("## Checks")
    (failure,) = failures.partition("## Failures")[2].strip().splitlines()
    assert failure.startswith("- Workloads, blas: mlp32_b1_0: wrong: output 0")
    assert "- Workloads, tuned: 1 passed" in rest
    assert "| mlp32_b1 | 1 |" in rest


def test_a_crash_or_a_hang_costs_only_its_own_item(tmp_path):
    script = "for item; do case $item in 1) echo broken >&2; exit 1;; 3) sleep 60;; esac; echo done $item; done"
    clock = Clock(time.monotonic() + 50, patience=1)
    outcomes = clock.run_items(lambda items: ["bash", "-c", script, "-", *map(str, items)], range(5), tmp_path)
    assert [str(outcome).strip() for _, outcome in outcomes] == ["0", "status 1: broken", "2", "hung:", "4"]


def test_the_deadline_stops_a_command_and_its_children(tmp_path):
    with pytest.raises(OutOfTime):
        # The child holds the pipe open, so the call could not return before the child had written.
        Clock(time.monotonic() + 0.3).run(["bash", "-c", "(sleep 30; touch late) & wait"], tmp_path)
    assert not (tmp_path / "late").exists()
