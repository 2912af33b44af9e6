"""Builds openvino.cpp against the headers and the library that OpenVINO's Python package holds."""

import importlib.metadata
import shutil
from dataclasses import dataclass
from pathlib import Path

from tests.harness.commands import Compiler


@dataclass(frozen=True)
class OpenVino:
    library: Path
    """A harness Session opens it by the name "peer"."""
    version: str


def build_openvino(folder: Path, threads: int) -> OpenVino | None:
    """None if it is not installed, as in the tests' environment."""
    try:
        package = importlib.metadata.distribution("openvino")
    except importlib.metadata.PackageNotFoundError:
        return None
    root = Path(str(package.locate_file("openvino")))
    runtime = next(root.glob("libs/libopenvino.so.*"))
    compiler = Compiler(flags=("-O1", "-fPIC", f"-I{root / 'include'}", f"-DTHREADS={threads}"))
    code = compiler.compile(Path(shutil.copy(Path(__file__).with_suffix(".cpp"), folder)))
    library = compiler.link([code], folder / "openvino.so", "-shared", str(runtime), f"-Wl,-rpath,{runtime.parent}")
    return OpenVino(library, package.version)
