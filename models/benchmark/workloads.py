"""What is timed: a model and one set of inputs.

The graphs in graphs/ come from models/exporters. Their large weights are stored as a mean and a spread only,
and are drawn here from a seed.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
import onnx

from tests.harness.arrays import Array, Tolerance
from tests.harness.cases import Case, cases_in

GRAPHS = Path(__file__).parent / "graphs"


def load_graph(name: str) -> onnx.ModelProto:
    model = onnx.load(GRAPHS / f"{name}.onnx")
    random = np.random.default_rng(0)
    for tensor in model.graph.initializer:
        if tensor.doc_string.startswith("normal "):
            mean, spread = map(float, tensor.doc_string.split()[1:])
            tensor.raw_data = random.normal(mean, spread, tuple(tensor.dims)).astype(np.float32).tobytes()
    return model


class Workload(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def group(self) -> str: ...
    def model(self) -> onnx.ModelProto: ...
    def inputs(self) -> list[Array]: ...
    def tolerance(self) -> Tolerance: ...


@dataclass(frozen=True)
class Network:
    name: str
    group: str
    graph: str
    shapes: tuple[tuple[int, ...], ...]
    outliers: float = 0

    def model(self) -> onnx.ModelProto:
        return load_graph(self.graph)

    def inputs(self) -> list[Array]:
        random = np.random.default_rng(118)  # This seed leaves few near ties among the nearest neighbours.
        arrays: list[Array] = [random.normal(size=shape).astype(np.float32) for shape in self.shapes]
        if self.graph == "edge_classifier":
            arrays[1] = random.integers(self.shapes[0][0], size=self.shapes[1])
        if self.graph == "transformer_tagger":
            arrays[1] = (arrays[1] > -1).astype(np.float32)
        return arrays

    def tolerance(self) -> Tolerance:
        return Tolerance(outliers=self.outliers)


@dataclass(frozen=True)
class ChannelShuffle:
    """As PyTorch exports it: a reshape, a transpose and a reshape."""

    batch: int
    channels_per_group: int
    side: int
    groups: int
    channels_last: bool = False
    name: str = "channel_shuffle"
    group: str = "other"

    def _shape(self, *channels: int) -> list[int]:
        image = [self.side, self.side]
        return [self.batch, *image, *channels] if self.channels_last else [self.batch, *channels, *image]

    def model(self) -> onnx.ModelProto:
        def braced(shape: list[int]) -> str:
            return "{" + ", ".join(map(str, shape)) + "}"

        whole, split = (
            self._shape(self.groups * self.channels_per_group),
            self._shape(self.groups, self.channels_per_group),
        )
        return onnx.parser.parse_model(f"""
            <ir_version: 8, opset_import: ["" : 18]>
            shuffle (float{whole} x) => (float{whole} y)
              <int64[5] split = {braced(split)}, int64[4] whole = {braced(whole)}> {{
              grouped = Reshape(x, split)
              swapped = Transpose<perm = {[0, 1, 2, 4, 3] if self.channels_last else [0, 2, 1, 3, 4]}>(grouped)
              y = Reshape(swapped, whole)
            }}""")

    def inputs(self) -> list[Array]:
        return [np.random.default_rng(0).random(self._shape(self.groups * self.channels_per_group), np.float32)]

    def tolerance(self) -> Tolerance:
        return Tolerance(rtol=0)


class CaseWorkload(Case):
    """Timed on its first data set."""

    group = "cases"

    def model(self) -> onnx.ModelProto:
        model = onnx.load(self.file)
        # ONNX Runtime refuses preallocated outputs that contradict a stale shape.
        model.graph.ClearField("value_info")
        for output in model.graph.output:
            output.type.tensor_type.ClearField("shape")
        return model

    def inputs(self) -> list[Array]:
        return self.data_sets()[0].inputs


def case_workloads(folder: Path) -> list[Workload]:
    """Without ZipMap models, whose output in ONNX Runtime is not a tensor."""
    return [CaseWorkload(case.folder) for case in cases_in(folder) if b"ZipMap" not in case.file.read_bytes()]


IMAGE = ((1, 3, 224, 224),)
WORKLOADS: list[Workload] = [
    *(Network(f"mlp{width}_b1", "event", f"mlp{width}", ((1, width),)) for width in (32, 128, 512, 1024)),
    Network("mlp32_b1000", "batch", "mlp32", ((1000, 32),)),
    Network("mlp128_b1000", "batch", "mlp128", ((1000, 128),)),
    Network("mlp1024_b16", "batch", "mlp1024", ((16, 1024),)),
    Network("mlp1024_b1000", "batch", "mlp1024", ((1000, 1024),)),
    Network("hit_finder_n200", "graph", "hit_finder", ((200, 7),)),
    Network("hit_finder_n1500", "graph", "hit_finder", ((1500, 7),), outliers=0.01),
    Network("edge_classifier", "graph", "edge_classifier", ((1000, 3), (2, 8000))),
    Network("edgeconv_tagger", "graph", "edgeconv_tagger", ((1, 2, 40), (1, 16, 40))),
    Network("transformer_n32", "sequence", "transformer_tagger", ((1, 32, 17), (1, 32))),
    Network("transformer_b8_n128", "sequence", "transformer_tagger", ((8, 128, 17), (8, 128))),
    Network("lstm", "sequence", "lstm", ((1, 40, 16),)),
    Network("gru_b16", "sequence", "gru", ((16, 40, 32),)),
    Network("resnet18", "conv", "resnet18", IMAGE),
    Network("mobilenet_v2", "conv", "mobilenet_v2", IMAGE),
    Network("shufflenet_v2", "conv", "shufflenet_v2", IMAGE),
    Network("dilated_cnn", "conv", "dilated_cnn", ((1, 3, 160, 160),)),
    Network("shower_decoder", "conv", "shower_decoder", ((1, 32),)),
    ChannelShuffle(4, 32, 32, 4),
    Network("boosted_trees_b1", "other", "boosted_trees", ((1, 20),)),
    Network("boosted_trees_b1000", "other", "boosted_trees", ((1000, 20),)),
]
# Ten times the batch, hits or edges of workloads above.
TENFOLD: list[Workload] = [
    Network("mlp128_b10000", "batch", "mlp128", ((10000, 128),)),
    Network("hit_finder_n2000", "graph", "hit_finder", ((2000, 7),), outliers=0.01),
    Network("edge_classifier_x10", "graph", "edge_classifier", ((10000, 3), (2, 80000))),
    Network("transformer_b80_n128", "sequence", "transformer_tagger", ((80, 128, 17), (80, 128))),
]

# Batch, channels per group, height and width, groups.
SHUFFLE_SIZES = [(2, 16, 16, 2), (2, 32, 32, 2), (4, 32, 32, 4), (4, 64, 64, 4), (8, 64, 64, 8), (16, 64, 64, 16)]
