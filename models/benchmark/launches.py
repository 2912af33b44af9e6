"""Counts the CUDA kernels that one inference of each workload launches. It needs no GPU, and runs no kernel."""

import os
import tempfile
from pathlib import Path

import numpy as np
import onnx

from models.benchmark.workloads import WORKLOADS
from tests.harness.commands import Compiler, generate
from tests.harness.cuda import EMULATOR
from tests.harness.shim import Session, Signature, build_library, entry_points, source_text

COUNTER = 'extern "C" int launches() { return static_cast<int>(cuda_on_cpu::counts().launches); }\n'


def main() -> None:
    os.environ["CUDA_ON_CPU_SKIP_KERNELS"] = "1"
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)  # Where the Sessions look for their weights.
        signatures = {}
        for workload in WORKLOADS:
            model, file = workload.model(), Path(scratch, f"{workload.name}.onnx")
            onnx.save(model, file)
            generate(file, file.with_suffix(".hxx"), ["--target", "cuda", "--weights", "safetensors"])
            signatures[workload.name] = Signature.declared(model)
        text = source_text({name: entry_points(name, signature) for name, signature in signatures.items()})
        library = build_library(Compiler(str(EMULATOR)), text + COUNTER, Path(scratch, "workloads.so"))

        print("| Workload | Launches |\n|---|---|")
        for workload in WORKLOADS:
            session = Session(library, workload.name, signatures[workload.name])
            session.bind([np.ascontiguousarray(array) for array in workload.inputs()])
            before = session.library.launches()
            session.run()
            print(f"| {workload.name} | {session.library.launches() - before} |", flush=True)


if __name__ == "__main__":
    main()
