"""Runs the examples of README.md and docs/, each page in a folder of its own. A fence's second word says how:

```c file=main.c     is written to that file
```sh run            is run by bash, with sofie-gen and the tests' Python on the PATH, and models/ at hand
```text output       is part of what the last `run` block printed, line by line
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.harness.commands import BUILD, QUICK_FLAGS, ROOT

pytestmark = pytest.mark.compiled

BLOCK = re.compile(r"^```\w+ (run|output|file=\S+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PAGES = [page for page in [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))] if BLOCK.search(page.read_text())]


def quick_compilers(folder):
    """A folder with compilers that do not optimise, whatever they are told."""
    folder.mkdir()
    for name in ("g++", "c++"):
        (folder / name).write_text(f'#!/bin/sh\nexec {shutil.which(name)} "$@" {" ".join(QUICK_FLAGS)}\n')
        (folder / name).chmod(0o755)
    return folder


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path):
    (tmp_path / "models").symlink_to(ROOT / "models")
    path = [quick_compilers(tmp_path / "bin"), BUILD, Path(sys.executable).parent, os.environ["PATH"]]
    environment = os.environ | {"PATH": os.pathsep.join(map(str, path))}
    printed = ""
    for role, text in BLOCK.findall(page.read_text()):
        if role == "run":
            command = ["bash", "-euo", "pipefail", "-c", "exec 2>&1\n" + text]
            done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=600)
            assert done.returncode == 0, text + done.stdout
            printed = " ".join(done.stdout.split())
        elif role == "output":
            assert [line for line in text.splitlines() if " ".join(line.split()) not in printed] == [], printed
        else:
            (tmp_path / role.removeprefix("file=")).write_text(text)
