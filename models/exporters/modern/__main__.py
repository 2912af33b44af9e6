"""Exports the graphs of models/benchmark/modern.py. Run it only to add or change one, with a pattern for its name.

It needs torch_geometric besides the packages of requirements.txt.
"""

import re
import sys
import tempfile
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from models.benchmark.modern import MODERN
from models.exporters.modern import densities, graphs, images, transformers
from models.exporters.stripping import save_stripped


@dataclass(frozen=True)
class Export:
    module: Callable[[], nn.Module]
    size: tuple[int, ...]
    """Of the example inputs. PyTorch would take an extent of 1 for a constant."""
    axes: Sequence[str]
    """Each input's leading axes: a name is dynamic, and "_" is fixed."""
    opset: int = 20
    dynamo: bool = True


EXPORTS = {
    "gn2_tagger": Export(transformers.FlavourTagger, (40,), ["", "tracks"]),
    "rotary_gqa_opset20": Export(transformers.TokenTransformer, (2, 37), ["batch tokens"]),
    "rotary_gqa_opset23": Export(transformers.TokenTransformer, (2, 37), ["batch tokens"], opset=23),
    "particle_flow": Export(transformers.ParticleFlow, (333,), ["_ elements"] * 2),
    "pyg_gat": Export(graphs.GraphAttention, (77, 300), ["nodes", "_ edges"]),
    "interaction_network": Export(graphs.InteractionNetwork, (77, 300), ["nodes", "_ edges", "edges"]),
    "gravnet": Export(graphs.ObjectCondensation, (150,), ["hits"]),
    "lorentz_net": Export(graphs.LorentzNet, (3, 21), ["batch particles"] * 3),
    "deep_sets_legacy": Export(graphs.DeepSets, (3, 25), ["batch particles"] * 2, opset=17, dynamo=False),
    "spline_flow": Export(densities.SplineFlow, (7,), ["batch"] * 2),
    "mlp_ensemble": Export(densities.Ensemble, (3,), ["batch"]),
    "shower_unet3d": Export(images.ShowerUNet, (2,), ["batch"] * 3),
    "cvn_squeeze_excite": Export(images.NeutrinoClassifier, (3,), ["batch"]),
    "waveform_tcn_legacy": Export(images.TemporalNet, (3, 500), ["batch _ samples"], opset=17, dynamo=False),
    "waveform_mamba_legacy": Export(images.WaveformMamba, (2, 200), ["batch _ samples"], opset=17, dynamo=False),
}


def as_after_training(module: nn.Module, example: dict[str, Tensor]) -> nn.Module:
    """With no unit scales or zero shifts for the exporter to drop, and with statistics for batch normalisation."""
    with torch.no_grad():
        for layer in module.modules():
            if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
                layer.momentum = None
        for parameter in module.parameters():
            if parameter.ndim == 1:
                parameter += 0.05 * torch.randn_like(parameter)
        module.train()(*example.values())
    return module.eval()


def to_onnx(export: Export, example: dict[str, Tensor]) -> onnx.ModelProto:
    torch.manual_seed(zlib.crc32(export.module.__name__.encode()))
    module = as_after_training(export.module(), example)
    axes = [{i: name for i, name in enumerate(words.split()) if name != "_"} for words in export.axes]
    options: dict[str, object] = {"input_names": list(example), "opset_version": export.opset, "dynamo": export.dynamo}
    if export.dynamo:
        options |= {"dynamic_shapes": [each or None for each in axes], "external_data": False, "verbose": False}
    else:
        options |= {"dynamic_axes": dict(zip(example, axes, strict=True))}
    with tempfile.TemporaryDirectory() as scratch:
        torch.onnx.export(module, tuple(example.values()), file := Path(scratch, "model.onnx"), **options)
        return onnx.load(file)


def main() -> None:
    for network in MODERN:
        if re.search(sys.argv[1] if len(sys.argv) > 1 else "", network.name):
            export = EXPORTS[network.name]
            arrays = network.draw(np.random.default_rng(0), *export.size)
            save_stripped(network.name, to_onnx(export, {name: torch.from_numpy(a) for name, a in arrays.items()}))


if __name__ == "__main__":
    main()
