"""Runs clang-tidy on the project's C++: tidy.py BUILD_DIR [FILE_OR_FOLDER...].

Most of clang-tidy's time goes into library headers, so files with equal flags are checked in batches, each of them
one source that includes them all. A file whose private names clash with another's moves to another batch.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BATCH_SIZE = 96  # Enough to share the cost of the headers, yet leaves work for several cores.

Flags = tuple[str, ...]


def portable_flags(command: str) -> Flags:
    """Leaves out all that is specific to the build's compiler, such as its precompiled header."""
    flags = []
    for previous, word in pairwise(shlex.split(command)):
        if word.startswith(("-D", "-I", "-isystem", "-std=")) or previous == "-isystem":
            flags.append(word)
    return tuple(flags)


def files_by_flags(build_dir: Path) -> dict[Flags, list[Path]]:
    groups: dict[Flags, list[Path]] = defaultdict(list)
    for entry in json.loads((build_dir / "compile_commands.json").read_text()):
        file = Path(entry["file"]).resolve()
        # catch_main.cpp holds nothing but Catch2's own implementation.
        if not file.is_relative_to(build_dir) and file.name != "catch_main.cpp":
            groups[portable_flags(entry["command"])].append(file)
    stand_in = ROOT / "tools/cuda_on_cpu"
    groups[("-std=c++17", f"-I{ROOT}")] += stand_in.glob("*.cpp")
    for header in (ROOT / "runtime_templates").rglob("*.hpp"):
        cuda = ("-DSOFIE_GEN_CUDA=1", "-isystem", str(stand_in / "include"), "-include", "cuda_runtime.h")
        groups[("-std=c++17", f"-I{ROOT}", *(cuda if header.parent.name == "cuda" else ()))].append(header)
    groups[("-std=c++17", "-isystem", str(build_dir / "demo"))] += (ROOT / "models").glob("*.cpp")
    return groups


@contextmanager
def source_including(files: list[Path]) -> Iterator[str]:
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as source:
        source.writelines(f'#include "{file}"  // NOLINT(bugprone-suspicious-include)\n' for file in files)
        source.flush()
        yield source.name


def run(*command: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)


def split_clashes(files: list[Path], flags: Flags) -> list[list[Path]]:
    """Batches that compile. A file that does not compile even alone ends up alone."""
    if len(files) == 1:
        return [files]
    with source_including(files) as source:
        result = run("clang++", "-fsyntax-only", "-w", "-ferror-limit=0", *flags, source)
    if result.returncode == 0:
        return [files]
    blamed = {Path(line.split(":")[0]) for line in result.stderr.splitlines() if " error: " in line}
    moved = [file for file in files if file in blamed]
    if len(moved) in (0, len(files)):
        moved = files[len(files) // 2 :]
    return split_clashes([file for file in files if file not in moved], flags) + split_clashes(moved, flags)


def tidy(files: list[Path], flags: Flags) -> bool:
    passed = True
    for batch in split_clashes(files, flags):
        with source_including(batch) as source:
            options = ("--quiet", f"--config-file={ROOT / '.clang-tidy'}")
            result = run("clang-tidy", *options, source, "--", "-Wall", "-Wextra", "-Wpedantic", *flags)
        if result.returncode != 0:
            print(result.stdout or result.stderr, flush=True)
            passed = False
    return passed


def main() -> int:
    build_dir, *wanted = (Path(argument).resolve() for argument in sys.argv[1:])
    with ThreadPoolExecutor(int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or os.cpu_count() or 1)) as pool:
        jobs = []
        for flags, group in files_by_flags(build_dir).items():
            files = sorted(file for file in group if not wanted or any(map(file.is_relative_to, wanted)))
            jobs += [pool.submit(tidy, files[i : i + BATCH_SIZE], flags) for i in range(0, len(files), BATCH_SIZE)]
    return 0 if all(job.result() for job in jobs) else 1


if __name__ == "__main__":
    sys.exit(main())
