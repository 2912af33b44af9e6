"""Times one header under each of ROOT's ways to compile it: tools/dev/root python -m models.benchmark.under_root.

The ways take turns, a process each, and all figures are CPU time, the least of all rounds. Prints Markdown.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.harness.commands import ROOT, generate

# The model is called from code that is compiled in the same way, as it would be in an analysis.
MACRO = """
#include <algorithm>
#include <cstdio>
#include <ctime>
#include <vector>

#include "jet_tagger.hxx"

void timing() {
  const int jets = 1024, features = 16, passes = 4;
  std::vector<float> values(jets * features);
  for (int i = 0; i < jets * features; ++i) values[i] = i * 37 % 101 / 50.0f - 1;
  SOFIE_jet_tagger::Session session;
  const std::clock_t first = std::clock();
  for (const int batch : {1, jets}) {
    double least = 1e30;
    for (int round = 0; round < 10; ++round) {
      const std::clock_t start = std::clock();
      for (int pass = 0; pass < passes; ++pass)
        for (int jet = 0; jet < jets; jet += batch) session.run({&values[jet * features], {batch, features}});
      least = std::min(least, 1e9 * (std::clock() - start) / CLOCKS_PER_SEC / (passes * jets));
    }
    std::printf("%f ", least);
  }
  std::printf("%f\\n", double(std::clock() - first) / CLOCKS_PER_SEC);
}
"""

BATCH = ("root", "-l", "-b", "-q")
PYROOT = (sys.executable, "-c", "import ROOT; ROOT.gInterpreter.Declare('#include \"timing.C\"'); ROOT.timing()")
REGISTERS = "-O2 -mllvm -optimize-regalloc"

# The command, and EXTRA_CLING_ARGS.
WAYS: dict[str, tuple[tuple[str, ...], str]] = {
    "`root macro.C`": ((*BATCH, "timing.C"), ""),
    "the same, with `#pragma cling optimize(3)`": ((*BATCH, "pragma.C"), ""),
    "the same, with `EXTRA_CLING_ARGS=-O2`": ((*BATCH, "timing.C"), "-O2"),
    f'the same, with `EXTRA_CLING_ARGS="{REGISTERS}"`': ((*BATCH, "timing.C"), REGISTERS),
    "PyROOT": (PYROOT, ""),
    f'PyROOT, with `EXTRA_CLING_ARGS="{REGISTERS}"`': (PYROOT, REGISTERS),
    "ACLiC: `root macro.C+O`": ((*BATCH, "timing.C++O"), ""),
    "no ROOT: `g++ -O2`": (("sh", "-c", "g++ -O2 main.cpp && ./a.out"), ""),
}


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(command: tuple[str, ...], cling_arguments: str, folder: Path) -> tuple[float, float, float]:
    """Nanoseconds per jet singly and in a batch, and the seconds that starting and compiling took."""
    environment = {name: value for name, value in os.environ.items() if name != "EXTRA_CLING_ARGS"}
    if cling_arguments:
        environment["EXTRA_CLING_ARGS"] = cling_arguments
    before = children_seconds()
    output = subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout
    single, batched, running = map(float, output.split()[-3:])
    return single, batched, children_seconds() - before - running


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=2)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        generate(ROOT / "models/jet_tagger.onnx", folder / "jet_tagger.hxx")
        (folder / "timing.C").write_text(MACRO)
        (folder / "pragma.C").write_text("#pragma cling optimize(3)\n" + MACRO.replace("timing()", "pragma()"))
        (folder / "main.cpp").write_text(MACRO + "int main() { timing(); }\n")
        results: dict[str, list[tuple[float, float, float]]] = {name: [] for name in WAYS}
        for name in [*WAYS] * rounds:
            results[name].append(measure(*WAYS[name], folder))
            print(name, *(f"{figure:.1f}" for figure in results[name][-1]), file=sys.stderr)

    print("| Way | ns per jet, singly | ns per jet, in batches of 1024 | Start and compilation, s |\n|---|--:|--:|--:|")
    for name, samples in results.items():
        single, batched, start = map(min, zip(*samples, strict=True))
        print(f"| {name} | {single:.0f} | {batched:.0f} | {start:.1f} |")


if __name__ == "__main__":
    main()
