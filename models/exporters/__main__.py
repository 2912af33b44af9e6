"""Writes one case in ONNX's layout per model: python -m models.exporters FOLDER."""

import shutil
import sys
from pathlib import Path

import onnx

from models.exporters import from_keras, from_pytorch, from_scikit_learn
from tests.harness.cases import write_case


def strip_provenance(graph: onnx.GraphProto) -> None:
    """Exporters note stack traces, whose paths differ from machine to machine."""
    graph.ClearField("metadata_props")
    for node in graph.node:
        node.ClearField("metadata_props")
        node.ClearField("doc_string")
        for attribute in node.attribute:
            if attribute.HasField("g"):
                strip_provenance(attribute.g)


def main() -> None:
    for framework in (from_pytorch, from_keras, from_scikit_learn):
        for name, model, data_sets in framework.exports():
            strip_provenance(model.graph)
            folder = Path(sys.argv[1], name)
            shutil.rmtree(folder, ignore_errors=True)
            write_case(folder, model, data_sets)


if __name__ == "__main__":
    main()
