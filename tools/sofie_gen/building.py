"""Builds a model into a shared library, once for each header, weight file and compiler."""

import hashlib
import os
import platform
import shlex
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Unpack

from .command import output_of
from .generating import Options, command_words, generate
from .model import LIBRARY, NAME, Model


def default_cache() -> Path:
    if chosen := os.environ.get("SOFIE_GEN_CACHE"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sofie-gen" / "models"


def digest(words: Iterable[str], folder: Path) -> str:
    hashes = [hashlib.sha256(os.fsencode(word)).digest() for word in words]
    for path in sorted(folder.iterdir()):
        with path.open("rb") as file:
            hashes.append(hashlib.file_digest(file, "sha256").digest())
    return hashlib.sha256(b"".join(hashes)).hexdigest()[:32]


def compile(
    model: Any,
    *,
    compiler_flags: Sequence[str] = ("-O2",),
    cache: str | os.PathLike[str] | None = None,
    **options: Unpack[Options],
) -> Model:
    """Generates the model as `generate` does, builds it with $CXX or c++, and loads it.

    The library is kept in `cache`, $SOFIE_GEN_CACHE or ~/.cache/sofie-gen/models, under a hash of what it is made of.
    """
    words = command_words(options)
    if "cuda" in words or "--target=cuda" in words:
        raise ValueError("compile builds for the CPU; for CUDA, call generate and build the header with nvcc")
    compiler = shlex.split(os.environ.get("CXX") or "c++")
    flags = ["-std=c++17", "-shared", "-fPIC", "-pthread", *compiler_flags]
    if "--blas" in words:
        flags += shlex.split(os.environ.get("SOFIE_GEN_BLAS") or "-lopenblas")
    options["flags"] = [*options.get("flags", ()), "--c-interface"]

    root = Path(cache or default_cache()).absolute()
    root.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="building-", dir=root) as scratch:
        staged = Path(scratch, NAME)
        staged.mkdir()
        generate(model, staged / f"{NAME}.hxx", **options)
        folder = root / digest([*compiler, output_of([*compiler, "--version"]), platform.platform(), *flags], staged)
        if not folder.exists():
            output_of([*compiler, *sorted(staged.glob("*.cpp")), "-o", staged / LIBRARY, *flags])
            try:
                staged.rename(folder)  # So a folder in the cache is always complete.
            except OSError:
                if not folder.exists():  # Otherwise another process was quicker.
                    raise
    return Model(folder)
