"""Help, suggestions, the summary and progress."""

import os
import pty
import subprocess

import pytest

from tests.end_to_end.contract.examples import AFFINE
from tests.end_to_end.tools.running import sofie_gen
from tests.harness.commands import SOFIE_GEN

pytestmark = pytest.mark.compiled


@pytest.mark.parametrize(
    ("arguments", "meant"),
    [
        ("m.onnx --thread", "--threads"),
        ("m.onnx --dim N=1 --wieghts=dat", "--weights"),
        ("m.onnx --repro", "--reproducible"),
        ("m.onnx -blas", "--blas"),
        ("verify m.onnx --layer", "--layers"),
        ("inspct m.onnx", "inspect"),
    ],
)
def test_a_mistyped_option_gets_a_suggestion(arguments, meant):
    assert f"did you mean {meant}?" in sofie_gen(*arguments.split(), status=2).stderr


def test_nothing_is_suggested_without_a_likeness():
    assert "did you mean" not in sofie_gen("m.onnx", "--colour", status=2).stderr


def test_options_before_a_subcommand_are_not_ignored():
    assert "verify must be the first" in sofie_gen("--blas", "verify", "m.onnx", status=2).stderr


def test_a_mistyped_dimension_gets_a_suggestion(tmp_path):
    assert "did you mean 'N'?" in sofie_gen(AFFINE.save(tmp_path / "m.onnx"), "--dim", "n=1", status=1).stderr


def test_help_has_examples_and_a_subcommand_has_its_own():
    assert "sofie-gen verify tagger.onnx" in sofie_gen("--help").stdout
    assert "--rtol" in sofie_gen("verify", "--help").stdout


def test_one_line_sums_up_unless_it_is_unwanted(tmp_path):
    (tmp_path / "é ü").mkdir()
    model = AFFINE.save(tmp_path / "é ü/größe 1.onnx")
    (summary,) = sofie_gen(model, "-o", "é ü/ñ.hxx", "--weights", "dat").stderr.splitlines()
    assert summary.startswith("wrote é ü/ñ.hxx (")
    assert summary.endswith("SOFIE_gre1::Session with 1 input and 1 output; weights in é ü/gre1.dat")
    assert sofie_gen(model, "--quiet").stderr == ""


def test_only_a_terminal_is_shown_progress(tmp_path):
    slow = tmp_path / "slow"
    slow.write_text("#!/bin/sh\nsleep 1.5; false\n")
    slow.chmod(0o755)
    arguments = ["verify", AFFINE.save(tmp_path / "m.onnx"), "--cxx", slow]
    screen, terminal = pty.openpty()
    subprocess.run([SOFIE_GEN, *arguments], stderr=terminal, timeout=300)
    assert b"\rcompiling the tuned header... 1 s" in os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert "compiling" not in sofie_gen(*arguments, status=1).stderr
