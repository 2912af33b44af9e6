"""Exports the benchmark's graphs into models/benchmark/graphs. Run it only to add or change one.

Large weights are stripped to their mean and spread, so that the files stay small; models/benchmark/workloads.py draws
them again from a seed. It needs torchvision besides the packages of requirements.txt.
"""

from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from skl2onnx import to_onnx
from sklearn.ensemble import GradientBoostingRegressor

from models.benchmark.networks import NETWORKS

GRAPHS = Path(__file__).resolve().parents[2] / "models/benchmark/graphs"
KEEP_BELOW = 512  # elements


def save_stripped(name: str, model: onnx.ModelProto) -> None:
    for tensor in model.graph.initializer:
        values = numpy_helper.to_array(tensor)
        if values.dtype == np.float32 and values.size >= KEEP_BELOW:
            tensor.doc_string = f"normal {values.mean():.6g} {values.std():.6g}"
            tensor.ClearField("raw_data")
    for node in model.graph.node:
        node.ClearField("doc_string")
    onnx.save(model, GRAPHS / f"{name}.onnx")


def export_boosted_trees() -> None:
    x = np.random.default_rng(0).normal(size=(4000, 20)).astype(np.float32)
    y = np.sin(x[:, :10] * x[:, 10:]).sum(1)
    trees = GradientBoostingRegressor(n_estimators=200, max_depth=5, max_features=4, random_state=0)
    onnx.save(to_onnx(trees.fit(x, y), x[:1], target_opset=18), GRAPHS / "boosted_trees.onnx")


def main() -> None:
    torch.manual_seed(0)
    for name, make in NETWORKS.items():
        save_stripped(name, make().to_onnx())
    export_boosted_trees()


if __name__ == "__main__":
    main()
