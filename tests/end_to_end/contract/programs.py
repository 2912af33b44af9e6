"""Builds C++ programs that use generated headers as a user's program would."""

import re
import shutil
import subprocess
from pathlib import Path

from tests.harness.commands import Compiler, generate

HERE = Path(__file__).parent
WARNINGS = ("-Wall", "-Wextra", "-Wpedantic", "-Werror")


def write_headers(folder, models, *flags):
    """`models` are named after their headers."""
    for name, model in models.items():
        generate(model.save(folder / f"{name}.onnx"), folder / f"{name}.hxx", (*model.flags, *flags))


def split_sources(names):
    """What --split has written, as one text, which compiles sooner than each file alone."""
    return "".join(f'#include "{name}.cpp"\n' for name in names)


def build(folder, *sources, compiler="g++", flags=("-O0",), link_flags=()):
    """Each source is a file of this folder, by name, or C++ text."""
    tool = Compiler(compiler, (*flags, *WARNINGS))
    objects = []
    for index, source in enumerate(sources):
        file = folder / f"source_{index}.cpp"
        if source.endswith(".cpp"):
            shutil.copy(HERE / source, file)
        else:
            file.write_text(source)
        objects.append(tool.compile(file))
    return tool.link(objects, folder / "program", *link_flags)


def run(program, *arguments, folder=None):
    done = subprocess.run(
        [program, *arguments], cwd=folder or program.parent, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def checks_in(source):
    """The names that a program built on check.hpp takes as its argument."""
    return re.findall(r"^TEST\((\w+)\)", (HERE / source).read_text(), re.MULTILINE)
