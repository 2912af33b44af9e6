import importlib.util
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

from tests.end_to_end.support import Model

NEEDS_ROOT = pytest.mark.skipif(
    not all(map(importlib.util.find_spec, ("cppyy", "distributed"))), reason="needs ROOT: run tools/test-root"
)

# An inline function shares its caller's frame only in optimised code.
PROBE = """#pragma once
inline void* frame() { return __builtin_frame_address(0); }
#define IS_OPTIMISED int(frame() == __builtin_frame_address(0))
"""
TELLTALE = (
    """<ir_version: 8, opset_import: ["" : 17, "test" : 1]> g (float[1] x) => (float[1] y) { y = test.Tell(x) }"""
)


def quiet_output(*command):
    """ROOT goes on after most errors, so anything on stderr is a failure."""
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0 and not done.stderr, done.stdout + done.stderr
    return done.stdout.strip()


def prompt(*lines):
    """Each line is an input of its own. The value of the last would become the exit status."""
    return quiet_output("root", "-l", "-b", "-q", *(word for line in [*lines, "0;"] for word in ("-e", line)))


def python(script):
    Path("script.py").write_text(textwrap.dedent(script))
    return quiet_output(sys.executable, "script.py")


def scaling(file, factor):
    """Saves y = factor * x."""
    Path(file).parent.mkdir(parents=True, exist_ok=True)
    model = Model("g (float[N] x) => (float[N] y) { y = Mul(x, w) }", weights={"w": np.float32([factor])})
    return model.save(Path(file))
