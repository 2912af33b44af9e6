"""Runs the tuned kernels on other instruction sets than the widest of this CPU."""

import ctypes
import platform
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tests.harness.arrays import Array
from tests.harness.commands import Compiler, Failure
from tests.harness.program import Program
from tests.harness.shim import Signature

IS_X86 = platform.machine() == "x86_64"
# In the order of the runtime's `Isa`, with the flags that /proc/cpuinfo shows for each.
X86_SETS = {"sse2": {"sse2"}, "avx2": {"avx2", "fma"}, "avx512": {"avx512f", "avx512dq", "avx512bw", "avx512vl"}}

NARROWING = """
extern "C" int narrow_{name}(int isa) {{
  namespace rt = SOFIE_{name}::rt;
  rt::processor_isa() = static_cast<rt::Isa>(isa);
  return static_cast<int>(rt::best_isa());
}}
"""


def native_sets() -> list[str]:
    """Those of x86 that this CPU has, the widest last."""
    flags = set(Path("/proc/cpuinfo").read_text().split()) if IS_X86 else set()
    return [name for name, needs in X86_SETS.items() if needs <= flags]


def narrow(library: Path, name: str, isa: str) -> None:
    """For the Sessions that this process makes from then on. The library needs `NARROWING`, and no -march."""
    number = list(X86_SETS).index(isa)
    if ctypes.CDLL(str(library))[f"narrow_{name}"](number) != number:
        raise Failure("link", f"the header has no kernels for {isa}")


@dataclass(frozen=True)
class OnNeon:
    """Runs under qemu, with a new Session each time."""

    program: Program
    name: str

    def run(self, inputs: Sequence[Array]) -> list[Array]:
        return self.program.run(self.name, inputs, ["qemu-aarch64"])

    def close(self) -> None:
        pass


def compile_for_neon(models: dict[str, Signature], flags: tuple[str, ...], folder: Path) -> list[OnNeon]:
    """`models` are named after their headers in `folder`."""
    program = Program(Compiler("aarch64-linux-gnu-g++", flags), models, folder / "on_neon")
    return [OnNeon(program, name) for name in models]
