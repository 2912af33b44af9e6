"""Small models as today's frameworks export them, with the frameworks' own outputs. tools/test-exporters runs this."""

from collections.abc import Iterator

import onnx

from tools.harness.cases import DataSet

Exports = Iterator[tuple[str, onnx.ModelProto, list[DataSet]]]
"""Names, models and what they must compute."""
