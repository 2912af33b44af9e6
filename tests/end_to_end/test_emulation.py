"""The emulated processors are what we take them for, and show a kernel's faults. `--emulate` adds those of x86."""

import contextlib
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.end_to_end.support import Model
from tests.harness.commands import Compiler, Failure
from tests.harness.emulation import ARM_PROCESSORS, Emulated, compiler_for, link_server, x86_processors
from tests.harness.instruction_sets import IS_X86
from tests.harness.shim import Signature

pytestmark = [pytest.mark.compiled, pytest.mark.skipif(not IS_X86, reason="the emulators run on x86")]

# The runtime's Isa, and its Extensions: dot products of bytes, shuffles of bytes, dot products of bfloat16.
FEATURES = {
    "skylake": [2, 0, 0, 0],
    "ice_lake": [2, 1, 1, 0],
    "sapphire_rapids": [2, 1, 1, 1],
    "arrow_lake": [1, 1, 0, 0],
    "neon": [0, 1, 0, 0],
    "neon_plain": [0, 0, 0, 0],
}
SIGNATURE = Signature([(np.dtype(np.float32), 1)], [np.dtype(np.float32)])
PROBES = {"features": SIGNATURE, "quotient": SIGNATURE}


def pytest_generate_tests(metafunc):
    metafunc.parametrize("probe", [*ARM_PROCESSORS, *x86_processors(metafunc.config.option.emulate)], indirect=True)


@pytest.fixture(scope="module")
def servers():
    return {}


@pytest.fixture
def probe(request, servers, tmp_path):
    """Runs one of `PROBES`, which may raise the flags of an Identity."""
    processor, compiler = request.param, compiler_for(request.param, Compiler())
    if compiler.command not in servers:
        source = Path(shutil.copy(Path(__file__).with_name("emulated_probes.cpp"), tmp_path))
        servers[compiler.command] = link_server(compiler, [compiler.compile(source)], PROBES, tmp_path / "server")
    identity = Model("g (float[N] x) => (float[N] y) { y = Identity(x) }").save(tmp_path / "identity.onnx")

    def run(name, *values):
        runner = Emulated(processor, servers[compiler.command], list(PROBES).index(name), SIGNATURE, identity)
        with contextlib.closing(runner):
            return runner.run([np.array(values, np.float32)])[0].tolist()

    run.processor = processor
    return run


def test_the_runtime_finds_the_processors_instructions(probe):
    assert probe("features") == FEATURES[probe.processor]


def test_needless_flags_are_seen(probe):
    assert probe("quotient", 3, 4) == [0.75]
    for flag, operands in {"invalid": (0, 0), "division by zero": (1, 0), "overflow": (1e30, 1e-30)}.items():
        with pytest.raises(Failure, match=f"flags: raises {flag},"):
            probe("quotient", *operands)


def test_reading_past_an_input_crashes(probe):
    with pytest.raises(Failure, match="crash: the emulator ended with status -11"):
        probe("quotient", 3)
