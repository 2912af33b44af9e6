"""Compares generated code with ONNX Runtime on random graphs.

A seed always gives the same graph. One that fails is shrunk, printed, and saved as a case for tests.conformance.
"""

import argparse
import json
import shlex
import shutil
import sys
from pathlib import Path

from onnx import helper, printer

from tests.harness.cases import write_case
from tests.harness.commands import BUILD, QUICK_FLAGS, Compiler, Failure
from tests.harness.emulation import add_processor_option, compiler_for
from tests.random_graphs.check import failures, shrink
from tests.random_graphs.generate import exact_graph, float16_graph, float64_graph, padded_graph, random_graph
from tests.random_graphs.graph import Graph

GRAPHS_PER_SOURCE = 125
# Batches take turns with these. Headers with equal options share most of their compile time.
TUNED = ["", "--threads", "--weights safetensors", "--reproducible --threads --weights safetensors"]


def report(graph: Graph, failure: Failure, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    write_case(folder, graph.model(), graph.data_sets())
    (folder / "data.json").write_text(json.dumps({"rtol": graph.tolerance().rtol}))
    print(f"  saved in {folder}: {str(failure)[:500]}")
    for x in graph.sources:
        shown = x.values[0].tolist() if x.is_constant and x.size <= 6 else ""
        print(f"    {x.name}: {x.dtype}{[list(dict.fromkeys(extent)) for extent in x.shape]} {shown}")
    outputs = [y.declaration() for y in graph.outputs]
    print(printer.to_text(helper.make_graph([step.node for step in graph.steps], "", [], outputs)), flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/python -m tests.random_graphs", description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=200, help="the number of seeds")
    kinds = parser.add_mutually_exclusive_group()
    kinds.add_argument("--exact", action="store_true", help="small whole numbers and steps, with no tolerance")
    kinds.add_argument("--float16", action="store_true", help="float16 models, against their float32 twins")
    kinds.add_argument("--float64", action="store_true", help="float64 models, against their float32 twins")
    kinds.add_argument("--padded", action="store_true", help="padded inputs, also against -DSOFIE_NO_SKIP")
    parser.add_argument(
        "--gen-flags", action="append", help="one way to generate; may be repeated (default: tuned and --reference)"
    )
    parser.add_argument("--compiler", type=shlex.split, default=["g++", *QUICK_FLAGS], help="with its flags")
    add_processor_option(parser)
    parser.add_argument("--no-shrinking", action="store_true")
    parser.add_argument("--save", type=Path, default=BUILD / "random-graphs", help="the folder for failing cases")
    options = parser.parse_args()
    compiler = compiler_for(options.emulate, Compiler(options.compiler[0], tuple(options.compiler[1:]), cached=False))

    special = {"exact": exact_graph, "float16": float16_graph, "float64": float64_graph, "padded": padded_graph}
    graph_of = next((make for kind, make in special.items() if getattr(options, kind)), random_graph)
    failed, end = set(), options.first + options.count
    for first in range(options.first, end, GRAPHS_PER_SOURCE):
        seeds = range(first, min(first + GRAPHS_PER_SOURCE, end))
        graphs = [graph_of(seed) for seed in seeds]
        for way in options.gen_flags or [TUNED[first // GRAPHS_PER_SOURCE % len(TUNED)], "--reference"]:
            flags = tuple(way.split())
            for seed, graph, failure in zip(seeds, graphs, failures(graphs, flags, compiler), strict=True):
                if not failure:
                    continue
                print(f"seed {seed} with --gen-flags='{way}': {str(failure)[:500]}", flush=True)
                if seed not in failed and not options.no_shrinking:
                    report(*shrink(graph, failure, flags, compiler), options.save / f"seed_{seed}")
                failed.add(seed)
    print(f"{options.count - len(failed)} of {options.count} graphs pass, from seed {options.first}")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
