"""Compiles graphs and compares their outputs, and shrinks a graph that fails."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import onnx

from tools.harness.arrays import Tolerance, compare
from tools.harness.backends import Job, compile_together
from tools.harness.commands import Compiler, Failure
from tools.harness.shim import Signature
from tools.random_graphs.graph import Graph

CANDIDATES_PER_SOURCE = 12


def failures(graphs: Sequence[Graph], flags: tuple[str, ...], compiler: Compiler) -> list[Failure | None]:
    with tempfile.TemporaryDirectory() as folder:
        jobs = []
        for index, graph in enumerate(graphs):
            onnx.save(model := graph.model(), file := Path(folder, f"{index}.onnx"))
            jobs.append(Job(file, Signature.declared(model), flags, threads=3 if "--threads" in flags else 0))
        found: list[Failure | None] = []
        for graph, runner in zip(graphs, compile_together(jobs, compiler, Path(folder)), strict=True):
            try:
                for data in graph.data_sets():
                    compare(runner.run(data.inputs), data.outputs, Tolerance())
                found.append(None)
            except Failure as failure:
                found.append(failure)
            runner.close()
        return found


def parts_of(graph: Graph) -> Iterator[Graph]:
    """With an output less, ending at an earlier step, or with a step's results as inputs."""
    for dropped in graph.outputs if len(graph.outputs) > 1 else ():
        yield Graph(graph.steps, [y for y in graph.outputs if y is not dropped])
    # Shapes stay computed, or the compiler would know less about them.
    for step in (step for step in graph.steps if step.outputs[0].dtype.kind == "f"):
        if step.outputs != graph.outputs:
            yield Graph(graph.steps, step.outputs)
        if not set(step.outputs) & set(graph.outputs):
            yield Graph([other for other in graph.steps if other is not step], graph.outputs)


def shrink(graph: Graph, failure: Failure, flags: tuple[str, ...], compiler: Compiler) -> tuple[Graph, Failure]:
    """The smallest part that is found to fail at the same stage."""

    def size(part: Graph) -> tuple[int, int]:
        return len(part.steps), len(part.outputs)

    parts = sorted((part for part in parts_of(graph) if size(part) < size(graph)), key=size)
    for first in range(0, len(parts), CANDIDATES_PER_SOURCE):
        batch = parts[first : first + CANDIDATES_PER_SOURCE]
        for part, found in zip(batch, failures(batch, flags, compiler), strict=True):
            if found and found.stage == failure.stage:
                return shrink(part, found, flags, compiler)
    return graph, failure
