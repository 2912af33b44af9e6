"""Exports the benchmark's graphs into models/benchmark/graphs. Run it only to add or change one.

It needs torchvision besides the packages of requirements.txt.
"""

import numpy as np
import onnx
import torch
from skl2onnx import to_onnx
from sklearn.ensemble import GradientBoostingRegressor

from models.benchmark.networks import NETWORKS
from models.benchmark.workloads import GRAPHS
from models.exporters.stripping import save_stripped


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
