"""Finds and runs the sofie-gen program."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path


class Error(RuntimeError):
    """A model could not be generated, built or run. The message is that of the tool that refused it."""


def installation_prefix() -> Path:
    """Holds bin/sofie-gen, include/sofie_gen/rdataframe.hpp and the CMake package: a value for CMAKE_PREFIX_PATH."""
    return Path(__file__).resolve().parent


def program() -> str:
    """$SOFIE_GEN, or else the one that came with this package."""
    wanted = os.environ.get("SOFIE_GEN") or str(installation_prefix() / "bin" / "sofie-gen")
    found = shutil.which(wanted)
    if found is None:
        raise Error(f"there is no program '{wanted}'; install this package with pip, or set SOFIE_GEN")
    return found


def completed(command: Sequence[str | Path]) -> subprocess.CompletedProcess[str]:
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    except OSError as error:
        raise Error(f"cannot run '{command[0]}': {error.strerror}") from error
    if done.returncode != 0:
        raise Error(done.stderr.strip() or f"'{command[0]}' ended with status {done.returncode}")
    return done


def output_of(command: Sequence[str | Path]) -> str:
    return completed(command).stdout


def main() -> None:
    """The sofie-gen command that pip installs. It ignores $SOFIE_GEN, which may name this very command."""
    os.execv(installation_prefix() / "bin" / "sofie-gen", sys.argv)
