"""Test cases in ONNX's layout: a folder with model.onnx and test_data_set_N/{input,output}_M.pb."""

import argparse
import json
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from tests.harness.arrays import Tolerance, Value
from tests.harness.shim import Signature, containers, graph_inputs, has_plain_tensors
from tests.harness.suite import SUITE, written

NOT_INFERENCE = re.compile("adagrad|adam|momentum|gradient|bernoulli|training_dropout|image_decoder")
# These expect digits that their own long form of LogSoftmax rounds away. ONNX's reference fails them too.
WRONG_UPSTREAM = re.compile("logsoftmax_small_log_probability.*expanded(_ver18)?$")
# Terms near 1 cancel in these, so the suite's 1e-7 is less than the rounding error of correct float32 code.
CANCELLING = re.compile("gru_seq_length|mish|affine_grid|averagepool|layer_normalization_4d|Conv")
# The suite computed these in double, so their zeros need a tolerance that scales with the other values.
FOURIER = re.compile("dft|stft")
# It declares a sequence of scalars, and fills it with vectors.
MISDECLARED = {"test_loop13_seq": ("--shape", "seq_empty=n")}


@dataclass(frozen=True)
class DataSet:
    inputs: list[Value]
    outputs: list[Value]


@dataclass(frozen=True, order=True)
class Case:
    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def file(self) -> Path:
        return self.folder / "model.onnx"

    def data_sets(self) -> list[DataSet]:
        folders = sorted(self.folder.glob("test_data_set_*"))
        if not folders:
            raise FileNotFoundError(f"{self.folder} has no test_data_set_0")
        model = self._declarations()
        inputs, outputs = graph_inputs(model), model.graph.output
        return [DataSet(_values(folder, "input", inputs), _values(folder, "output", outputs)) for folder in folders]

    def has_plain_tensors(self) -> bool:
        return has_plain_tensors(self._declarations())

    def flags(self) -> list[str]:
        """sofie-gen must be told the rank of a sequence's tensors where the model does not declare it."""
        flags = list(MISDECLARED.get(self.name, ()))
        for position, value in enumerate(graph_inputs(self._declarations())):
            if (inner := containers(value))[0] and not inner[1].HasField("shape"):
                rank = self.data_sets()[0].inputs[position][0].ndim
                flags += ["--shape", f"{value.name}={','.join(f'n{axis}' for axis in range(rank))}"]
        return flags

    def signature(self) -> Signature:
        first = self.data_sets()[0]
        if not all(isinstance(value, np.ndarray) for value in first.inputs + first.outputs) or any(
            containers(value)[0] for value in graph_inputs(self._declarations())
        ):
            return Signature.declared(self._declarations())
        return Signature.like(first.inputs, first.outputs)

    def tolerance(self) -> Tolerance:
        limits: dict[str, float] = {}
        if SUITE in self.folder.parents and not FOURIER.search(self.name):
            limits["atol"] = 1e-6 if CANCELLING.search(self.name) else 1e-7
        if (stated := self.folder / "data.json").exists():
            limits |= {key: value for key, value in json.loads(stated.read_text()).items() if key in ("rtol", "atol")}
        return Tolerance(**limits)

    def _declarations(self) -> onnx.ModelProto:
        return onnx.load(self.file, load_external_data=False)


def _values(folder: Path, kind: str, declared: Sequence[onnx.ValueInfoProto]) -> list[Value]:
    def read(path: Path, value: onnx.ValueInfoProto) -> Value:
        wrappers, tensor = containers(value)
        if not wrappers or not tensor.elem_type:
            return numpy_helper.to_array(onnx.load_tensor(path))
        if "optional" in wrappers:
            return numpy_helper.to_optional(onnx.OptionalProto.FromString(path.read_bytes()))
        return numpy_helper.to_list(onnx.SequenceProto.FromString(path.read_bytes()))

    return [read(folder / f"{kind}_{position}.pb", value) for position, value in enumerate(declared)]


def write_case(folder: Path, model: onnx.ModelProto, data_sets: Sequence[DataSet]) -> Case:
    folder.mkdir(parents=True)
    onnx.save(model, folder / "model.onnx")
    for number, data in enumerate(data_sets):
        (data_folder := folder / f"test_data_set_{number}").mkdir()
        for kind, arrays in (("input", data.inputs), ("output", data.outputs)):
            for index, array in enumerate(arrays):
                onnx.save_tensor(numpy_helper.from_array(array), data_folder / f"{kind}_{index}.pb")
    return Case(folder)


def cases_in(folder: Path, match: str = "") -> list[Case]:
    cases = (Case(model.parent) for model in folder.resolve().rglob("model.onnx"))
    return sorted(case for case in cases if re.search(match, case.name))


def suite_cases(match: str = "", only_plain: bool = True) -> list[Case]:
    """The inference cases of ONNX's suite. Only `compile_together` takes those that lack plain tensors."""

    def is_in_scope(case: Case) -> bool:
        if NOT_INFERENCE.search(case.name) or WRONG_UPSTREAM.search(case.name):
            return False
        return not only_plain or case.has_plain_tensors()

    return [case for case in cases_in(written(SUITE), match) if is_in_scope(case)]


def add_case_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", type=Path, help="a case or a folder of cases (default: ONNX's suite)")
    parser.add_argument("--match", default="", metavar="REGEX", help="only the cases whose name matches")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="a sample: only every Nth case")


def selected_cases(options: argparse.Namespace, only_plain: bool = True) -> list[Case]:
    cases = cases_in(options.folder, options.match) if options.folder else suite_cases(options.match, only_plain)
    return cases[:: options.every] or sys.exit("no case matches")
