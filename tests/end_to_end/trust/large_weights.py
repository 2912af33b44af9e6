"""Checks that external weights above 2 GiB work: python -m tests.end_to_end.trust.large_weights.

It takes about 8 GB of memory and 3 GB of disk, so tools/test leaves it out.
"""

import tempfile
from pathlib import Path

import numpy as np
from onnx import TensorProto

from tests.end_to_end.support import Model
from tests.harness.backends import Job, compile_together
from tests.harness.commands import QUICK_FLAGS, Compiler
from tests.harness.shim import Signature

ROWS, LAST_ROW = 2**27 + 1000, np.array([1, 2, 3, 4], np.float32)


def check(folder):
    with open(folder / "table.bin", "wb") as file:
        file.seek((ROWS - 1) * LAST_ROW.nbytes)
        file.write(LAST_ROW.tobytes())
    model = Model("g (int64[N] i) => (float[N,4] y) { y = Gather(table, i) }")
    table = model.proto.graph.initializer.add(name="table", data_type=TensorProto.FLOAT, dims=[ROWS, 4])
    table.data_location = TensorProto.EXTERNAL
    table.external_data.add(key="location", value="table.bin")
    job = Job(model.save(folder / "model.onnx"), Signature.declared(model.proto))
    [runner] = compile_together([job], Compiler(flags=QUICK_FLAGS), folder)
    np.testing.assert_equal(runner.run([np.array([ROWS - 1, 5])])[0], [LAST_ROW, np.zeros(4)])
    runner.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        check(Path(scratch))
    print("passed")
