"""Test cases in ONNX's layout: a folder with model.onnx and test_data_set_N/{input,output}_M.pb."""

import argparse
import json
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import onnx
from onnx import TensorProto, numpy_helper

from tools.harness.arrays import Array, Tolerance
from tools.harness.shim import Signature
from tools.harness.suite import SUITE, written

WHOLE_BYTE_NUMBERS = {
    TensorProto.DataType.Value(name)
    for name in ["FLOAT", "DOUBLE", "FLOAT16", "BFLOAT16", "BOOL"]
    + [f"{sign}INT{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)]
}
NOT_INFERENCE = re.compile("adagrad|adam|momentum|gradient|bernoulli|training_dropout|image_decoder")
# These expect digits that their own long form of LogSoftmax rounds away. ONNX's reference fails them too.
WRONG_UPSTREAM = re.compile("logsoftmax_small_log_probability.*expanded(_ver18)?$")
# Terms near 1 cancel in these, so the suite's 1e-7 is less than the rounding error of correct float32 code.
CANCELLING = re.compile("gru_seq_length|mish|affine_grid|averagepool|layer_normalization_4d|Conv")
# The suite computed these in double, so their zeros need a tolerance that scales with the other values.
FOURIER = re.compile("dft|stft")


@dataclass(frozen=True)
class DataSet:
    inputs: list[Array]
    outputs: list[Array]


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
        return [DataSet(_tensors(folder, "input"), _tensors(folder, "output")) for folder in folders]

    def signature(self) -> Signature:
        first = self.data_sets()[0]
        return Signature.like(first.inputs, first.outputs)

    def tolerance(self) -> Tolerance:
        limits: dict[str, float] = {}
        if SUITE in self.folder.parents and not FOURIER.search(self.name):
            limits["atol"] = 1e-6 if CANCELLING.search(self.name) else 1e-7
        if (stated := self.folder / "data.json").exists():
            limits |= {key: value for key, value in json.loads(stated.read_text()).items() if key in ("rtol", "atol")}
        return Tolerance(**limits)


def _tensors(folder: Path, kind: str) -> list[Array]:
    paths = sorted(folder.glob(f"{kind}_*.pb"), key=lambda path: int(path.stem.split("_")[1]))
    return [numpy_helper.to_array(onnx.load_tensor(path)) for path in paths]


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


def suite_cases(match: str = "") -> list[Case]:
    """The inference cases of ONNX's suite whose inputs and outputs are tensors of whole-byte numbers."""

    def is_in_scope(case: Case) -> bool:
        if NOT_INFERENCE.search(case.name) or WRONG_UPSTREAM.search(case.name):
            return False
        graph = onnx.load(case.file, load_external_data=False).graph
        return all(value.type.tensor_type.elem_type in WHOLE_BYTE_NUMBERS for value in [*graph.input, *graph.output])

    return [case for case in cases_in(written(SUITE), match) if is_in_scope(case)]


def add_case_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", type=Path, help="a case or a folder of cases (default: ONNX's suite)")
    parser.add_argument("--match", default="", metavar="REGEX", help="only the cases whose name matches")


def selected_cases(options: argparse.Namespace) -> list[Case]:
    cases = cases_in(options.folder, options.match) if options.folder else suite_cases(options.match)
    return cases or sys.exit("no case matches")
