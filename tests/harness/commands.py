"""Runs sofie-gen and the C++ compiler, and turns their complaints into exceptions."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SOFIE_GEN_BUILD_DIR", ROOT / "build"))
SOFIE_GEN = BUILD / "sofie-gen"
TIMEOUT_SECONDS = 900

# The flags that get many headers compiled soonest. On conformance cases -O1 takes 1.8 times as long, and -march saves
# a third, since the kernels for older instruction sets drop out.
QUICK_FLAGS = ("-O0", "-march=native")

Words = Sequence[str | Path]


class Failure(Exception):
    """One stage between a model and its right outputs went wrong."""

    def __init__(self, stage: str, message: str):
        super().__init__(stage, message)
        self.stage, self.message = stage, message

    def __str__(self) -> str:
        return f"{self.stage}: {self.message}"


def call(stage: str, command: Words, folder: Path | None = None) -> str:
    """The command's output. Exit status 1 is a failure of `stage`; any other but 0 is a crash."""
    try:
        done = subprocess.run(
            command, cwd=folder, capture_output=True, text=True, errors="replace", timeout=TIMEOUT_SECONDS
        )
    except (subprocess.TimeoutExpired, OSError) as error:
        raise Failure("crash", str(error)) from error
    message = done.stderr.strip()
    if done.returncode not in (0, 1) or (done.returncode == 1 and "internal error" in message):
        raise Failure("crash", f"{Path(command[0]).name} ended with status {done.returncode}: {message}")
    if done.returncode == 1:
        raise Failure(stage, message)
    return done.stdout


def generate(model: Path, header: Path, flags: Sequence[str] = ()) -> None:
    """The namespace is named after the header."""
    call("refused", [SOFIE_GEN, model, "-o", header, "--name", header.stem, *flags])


@dataclass(frozen=True)
class Compiler:
    command: str = "g++"
    flags: tuple[str, ...] = ("-O0",)
    cached: bool = True
    processor: str = ""
    """The emulated one that it builds for, if any. See `emulation.compiler_for`."""

    def compile(self, source: Path, *flags: str) -> Path:
        """Gives the object file. Relative paths let ccache find it again from another temporary folder."""
        cache = ["ccache"] if self.cached and shutil.which("ccache") else []
        result = source.with_suffix(".o")
        options = ["-std=c++17", f"-I{ROOT}", *self.flags, *flags]
        call("compile", [*cache, self.command, *options, "-c", source.name, "-o", result.name], source.parent)
        return result

    def link(self, objects: Sequence[Path], result: Path, *flags: str) -> Path:
        call("link", [self.command, *self.flags, *objects, "-o", result, *flags])
        return result


def libraries(gen_flags: Sequence[str]) -> list[str]:
    """What a header that was generated with these flags must be linked with."""
    needs = {"--blas": "-lopenblas", "--threads": "-pthread"}
    return [library for flag, library in needs.items() if flag in gen_flags]
