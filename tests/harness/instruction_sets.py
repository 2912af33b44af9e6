"""Runs the tuned kernels on less than all that this CPU has."""

import ctypes
import platform
from pathlib import Path

from tests.harness.commands import Failure

IS_X86 = platform.machine() == "x86_64"
# In the order of the runtime's `Isa`, with the flags that /proc/cpuinfo shows for each.
X86_SETS = {"sse2": {"sse2"}, "avx2": {"avx2", "fma"}, "avx512": {"avx512f", "avx512dq", "avx512bw", "avx512vl"}}
# The runtime's `Extensions` of each.
X86_EXTENSIONS = {"avx2": {"avx_vnni"}, "avx512": {"avx512_vnni", "avx512vbmi", "avx512_bf16"}}
# After the name of a set: without its extensions.
PLAIN = "_plain"

NARROWING = """
extern "C" int narrow_{name}(int isa, [[maybe_unused]] bool with_extensions) {{
  namespace rt = SOFIE_{name}::rt;
  rt::processor_isa() = static_cast<rt::Isa>(isa);
  {set_extensions}
  return static_cast<int>(rt::best_isa());
}}
"""


def cpu_flags() -> set[str]:
    return set(Path("/proc/cpuinfo").read_text().split()) if IS_X86 else set()


def native_sets() -> list[str]:
    """Those of x86 that this CPU has, the widest last."""
    flags = cpu_flags()
    return [name for name, needs in X86_SETS.items() if needs <= flags]


def plain_sets() -> list[str]:
    """Those of which this CPU has extensions, named for running without them."""
    flags = cpu_flags()
    return [name + PLAIN for name, extensions in X86_EXTENSIONS.items() if extensions & flags]


def has_extensions(header: Path) -> bool:
    return "uses_extensions" in header.read_text()


def narrowing(header: Path) -> str:
    """The C++ that `narrow` calls."""
    set_extensions = "rt::uses_extensions() = with_extensions;" if has_extensions(header) else ""
    return NARROWING.format(name=header.stem, set_extensions=set_extensions)


def narrow(library: Path, name: str, isa: str) -> None:
    """For the Sessions that this process makes from then on. The library needs `narrowing`, and no -march."""
    number = list(X86_SETS).index(isa.removesuffix(PLAIN))
    if ctypes.CDLL(str(library))[f"narrow_{name}"](number, not isa.endswith(PLAIN)) != number:
        raise Failure("link", f"the header has no kernels for {isa}")
