"""Headers in a program that has macros, traps, rounding modes and child processes of its own. Runs host.cpp."""

import pytest

from tests.end_to_end.contract import programs
from tests.end_to_end.contract.examples import dense, mixed
from tests.end_to_end.support import Model
from tests.harness.commands import call

pytestmark = pytest.mark.compiled

MODELS = {
    "dense": dense(flags=["--threads", "--weights", "dat"]),
    "steps": Model("g (float[N] x) => (float[N] y, float[N] z) { y = Round(x)  z = Reciprocal(x) }"),
}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("host")
    programs.write_headers(folder, MODELS)
    return programs.build(folder, "host.cpp", flags=("-O0", "-march=native", "-pthread"))


@pytest.mark.parametrize("check", programs.checks_in("host.cpp"))
def test_host(program, check):
    programs.run(program, check)


# As windows.h, Qt, X11, macOS and R define them.
MACROS = {
    "min(a, b)": "((a) < (b) ? (a) : (b))",
    "max(a, b)": "((a) > (b) ? (a) : (b))",
    "small": "char",
    "interface": "struct",
    "signals": "public",
    "Status": "int",
    "None": "0L",
    "require(x, label)": "goto label",
    "length(x)": "Rf_length(x)",
    "error": "Rf_error",
} | dict.fromkeys(("near", "far", "IN", "OUT", "slots", "emit"), "")


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_a_header_compiles_after_well_known_macros_and_leaves_them_defined(tmp_path, compiler):
    clashing = Model("g (float[I] signals, float[I] EOF) => (float[I] slots) { slots = Pow(signals, EOF) }")
    models = {"clashing": clashing, "mixed": mixed(flags=["--threads", "--profile", "--weights", "safetensors"])}
    programs.write_headers(tmp_path, models)
    lines = ["#include <complex.h>", "#include <termios.h>"]
    lines += [f"#define {macro} {text}" for macro, text in MACROS.items()]
    lines += [f'#include "{name}.hxx"' for name in models]
    for name in ("I", "EOF", *(macro.partition("(")[0] for macro in MACROS)):
        lines += [f"#ifndef {name}", f"#error {name} is lost", "#endif"]
    (tmp_path / "use.cpp").write_text("\n".join(lines) + "\n")
    call("compile", [compiler, "-std=gnu++17", "-fsyntax-only", "-Wall", "-Werror", "use.cpp"], tmp_path)
