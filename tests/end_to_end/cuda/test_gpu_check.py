"""tools/gpu-check, from its bundle to its report, with the emulator in place of a GPU."""

import os
import subprocess
import sys
import zipfile

from tests.harness.commands import ROOT


def run_module(name, *arguments, path=()):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [*path, ROOT]))}
    return subprocess.run([sys.executable, "-m", name, *arguments], env=environment, capture_output=True, text=True)


def test_report_has_times_and_names_a_wrong_result(tmp_path):
    bundle, spoilt = tmp_path / "bundle.zip", tmp_path / "spoilt.zip"
    prepared = run_module("tools.dev.gpu_check.prepare", "--match", "^mlp32_b1$", "--bundle", bundle)
    assert prepared.returncode == 0, prepared.stderr
    with zipfile.ZipFile(bundle) as source, zipfile.ZipFile(spoilt, "w") as target:
        for name in source.namelist():
            contents = source.read(name)
            is_spoilt = "blas" in name and name.endswith(".safetensors")
            target.writestr(name, contents[:-1024] + bytes(1024) if is_spoilt else contents)

    # The machine with the GPU may have no protobuf.
    (tmp_path / "onnx.py").write_text("raise ImportError")
    done = run_module("tools.dev.gpu_check", "--emulate", "--jobs=1", "--bundle", spoilt, path=[tmp_path])
    assert done.returncode == 1, done.stderr
    assert "- Workloads: 1 failed, 1 passed" in done.stdout
    assert "| 40 x 64 x 48 |" in done.stdout
    assert "| mlp32_b1 | event | 1 |" in done.stdout
    (failure,) = done.stdout.partition("## Failures")[2].strip().splitlines()
    assert failure.startswith("- Workloads: mlp32_b1_0 (blas): wrong: output 0")
