"""Compiles generated headers into a program, for CPUs that only an emulator has."""

import ctypes
from collections.abc import Sequence
from pathlib import Path

from tools.harness.arrays import Array
from tools.harness.commands import Compiler, call
from tools.harness.shim import Signature, Tensor, entry_points, source_text


class Program:
    def __init__(self, compiler: Compiler, models: dict[str, Signature], file: Path):
        """`models` are named after their headers, which lie in the folder of `file`."""
        self._models, self._file = models, file
        table = ", ".join(f"{{create_{name}, run_{name}, {len(s.outputs)}}}" for name, s in models.items())
        source = file.with_suffix(".cpp")
        source.write_text(
            source_text({name: entry_points(name, signature) for name, signature in models.items()})
            + '#include "tools/harness/program.hpp"\n'
            + f"const shim::Model models[] = {{{table}}};\n"
            + "int main(int, char** argv) { return shim::run_program(models, argv); }\n"
        )
        compiler.link([compiler.compile(source)], file, "-static", "-pthread")

    def run(self, name: str, inputs: Sequence[Array], emulator: Sequence[str] = ()) -> list[Array]:
        input_file, output_file = self._file.with_suffix(".in"), self._file.with_suffix(".out")
        input_file.write_bytes(b"".join(bytes(Tensor.viewing(array)) + array.tobytes() for array in inputs))
        position = str(list(self._models).index(name))
        call("threw", [*emulator, self._file, position, input_file, output_file], self._file.parent)

        contents, offset, outputs = ctypes.create_string_buffer(output_file.read_bytes()), 0, []
        for dtype in self._models[name].outputs:
            tensor = Tensor.from_buffer_copy(contents, offset)
            offset += ctypes.sizeof(tensor)
            tensor.data = ctypes.addressof(contents) + offset
            outputs.append(tensor.to_array(dtype))
            offset += outputs[-1].nbytes
        return outputs
