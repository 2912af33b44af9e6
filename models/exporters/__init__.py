"""Small models as today's frameworks export them, with their own outputs. tools/dev/test-exporters runs this."""

from collections.abc import Iterator

import onnx

from tests.harness.cases import DataSet

Exports = Iterator[tuple[str, onnx.ModelProto, list[DataSet]]]
"""Names, models and what they must compute."""
