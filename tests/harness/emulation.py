"""Runs compiled headers on processors that this computer lacks."""

import argparse
import select
import struct
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

from tests.harness.arrays import Array
from tests.harness.commands import ROOT, TIMEOUT_SECONDS, Compiler, Failure
from tests.harness.float_flags import FLAGS, require_own_flags
from tests.harness.program import table_text
from tests.harness.shim import Signature
from tests.harness.tensors import pack_tensors, unpack_tensors

BOCHS = str(ROOT / "tools/dev/emulate")
# The command that runs a static program on each. Those in Bochs run no threads.
X86_PROCESSORS = {name: (BOCHS, name) for name in ("skylake", "ice_lake", "sapphire_rapids", "arrow_lake")}
ARM_PROCESSORS = {
    "neon": ("qemu-aarch64", "-cpu", "neoverse-n1"),  # With the dot product.
    "neon_plain": ("qemu-aarch64", "-cpu", "cortex-a53"),
}
PROCESSORS: dict[str, tuple[str, ...]] = {**X86_PROCESSORS, **ARM_PROCESSORS}

REPLY = struct.Struct("q4?4x")
"""shim::Reply."""
DECLARATIONS = """
extern "C" const char* create_{name}(void**);
extern "C" const char* run_{name}(void*, const shim::Tensor*, shim::Tensor*, long);
"""


def add_processor_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--emulate", choices=PROCESSORS, default="", help="run on this processor, in an emulator")


def x86_processors(names: list[str]) -> list[str]:
    return list(X86_PROCESSORS) if "all" in names else names


def compiler_for(processor: str, compiler: Compiler) -> Compiler:
    """As near to `compiler` as suits an emulated processor. All those of x86 run Haswell's code."""
    if processor in ARM_PROCESSORS:
        flags = tuple(flag for flag in compiler.flags if flag != "-march=native")
        if "clang" in compiler.command:
            return Compiler(compiler.command, (*flags, "--target=aarch64-linux-gnu"), compiler.cached, processor)
        return Compiler("aarch64-linux-gnu-g++", flags, compiler.cached, processor)
    flags = tuple("-march=haswell" if processor and flag == "-march=native" else flag for flag in compiler.flags)
    return Compiler(compiler.command, flags, compiler.cached, processor)


def link_server(compiler: Compiler, objects: Iterable[Path], models: dict[str, Signature], program: Path) -> Path:
    """`objects` have the models' entry points."""
    source = program.with_suffix(".cpp")
    source.write_text(
        '#include "tests/harness/server.hpp"\n'
        + "".join(DECLARATIONS.format(name=name) for name in models)
        + table_text(models)
        + "int main(int, char** argv) { shim::serve(models, argv); }\n"
    )
    return compiler.link([*objects, compiler.compile(source)], program, "-static", "-pthread")


class Emulated:
    """One Session in an emulator of its own, on fenced inputs. They and the outputs must be plain tensors."""

    def __init__(self, processor: str, server: Path, position: int, signature: Signature, flags_of: Path | None):
        """It may raise only the floating-point flags of the model `flags_of`, if one is given."""
        self._command = [*PROCESSORS[processor], str(server), str(position)]
        self._folder, self._signature, self._flags_of = server.parent, signature, flags_of
        self._child: subprocess.Popen[bytes] | None = None

    def run(self, inputs: Sequence[Array]) -> list[Array]:
        (threw, *raised), body = self._ask(struct.pack("q", len(inputs)) + pack_tensors(inputs))
        if threw:
            raise Failure("threw", body.decode(errors="replace"))
        outputs = unpack_tensors(body, self._signature.outputs)
        if self._flags_of:
            names = {name for name, is_raised in zip(FLAGS, raised, strict=True) if is_raised}
            require_own_flags(names, self._flags_of, inputs, outputs)
        return outputs

    def close(self) -> None:
        if self._child:
            self._stop()

    def _ask(self, request: bytes) -> tuple[list[bool], bytes]:
        pipe = subprocess.PIPE
        child = self._child or subprocess.Popen(self._command, cwd=self._folder, stdin=pipe, stdout=pipe, stderr=pipe)
        self._child = child
        assert child.stdin and child.stdout
        try:
            child.stdin.write(request)
            child.stdin.flush()
            if not select.select([child.stdout], [], [], TIMEOUT_SECONDS)[0]:
                raise Failure("crash", f"no result after {TIMEOUT_SECONDS} s: {self._stop()}")
            size, *marks = REPLY.unpack(child.stdout.read(REPLY.size))
        except (BrokenPipeError, struct.error):
            status = child.wait()
            raise Failure("crash", f"the emulator ended with status {status}: {self._stop()}") from None
        return marks, child.stdout.read(size)

    def _stop(self) -> str:
        """Gives what the emulator had to say."""
        assert self._child
        child, self._child = self._child, None
        child.terminate()
        return child.communicate()[1].decode(errors="replace").strip()
