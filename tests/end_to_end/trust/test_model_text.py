"""No text in a model, nor its file's name, can change or break the generated code."""

import subprocess

import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from tests.end_to_end.contract import programs
from tests.end_to_end.support import normal
from tests.harness.commands import SOFIE_GEN, generate

pytestmark = pytest.mark.compiled

# Each would end a comment, a string or a format, and then break the build.
TEXTS = [b"\n#error\n", b"\r#error\r", b"*/ ? /*", b"slash\\", b"??/", b'"); ?', b"{} {0} %n", b"nul\0?", b"\xff\xfe"]
TEXTS += ["\u202e\u2028".encode(), b"x" * 100, b"\x1b[2J\x07", "\x9b2J\x7f".encode()]
# Names that the generated code or its users' headers have a use for.
TEXTS += [b"weights", b"workspace", b"scratch", b"worker", b"Index", b"Outputs", b"Run", b"Float16", b"part", b"run"]
TEXTS += [b"infer", b"session", b"file", b"data", b"size_t", b"this", b"EOF", b"SOFIE_INLINE", b"__LINE__", b"major"]

PROGRAM = """
    #include <sys/sysmacros.h>
    #include <cstdio>
    #include "net.hxx"
    int main() {{
      const float x[] = {{1}};
      const std::int64_t good = 0, bad = 1;
      SOFIE_net::Session session;
      if (session.infer({arguments}, &good).size() != {count}) return 1;
      try {{
        session.infer({arguments}, &bad);
      }} catch (const std::runtime_error&) {{
        return 0;
      }}
      return 2;
    }}
"""


def hostile_model(role):
    """One text serves as an input, a weight or an output, and always as a node, a dimension and a doc string."""
    marks = [f"<{index}".ljust(len(text), ">")[: len(text)] for index, text in enumerate(TEXTS)]
    graph = helper.make_graph([], marks[0], [], [], doc_string=marks[0])
    for index, mark in enumerate(marks):
        x, w, y = (mark if role == own else f"{own}{index}" for own in ("input", "weight", "output"))
        graph.input.append(helper.make_tensor_value_info(x, TensorProto.FLOAT, [mark], doc_string=mark))
        graph.initializer.append(numpy_helper.from_array(normal(1), w))
        graph.node.append(helper.make_node("Gather", [x, "i"], [f"picked{index}"], mark, doc_string=mark))
        graph.node.append(helper.make_node("Add", [f"picked{index}", w], [y], mark))
        graph.output.append(helper.make_tensor_value_info(y, TensorProto.FLOAT, [1]))
    graph.input.append(helper.make_tensor_value_info("i", TensorProto.INT64, []))
    model = helper.make_model(graph, opset_imports=[onnx.OperatorSetIdProto(version=21)], producer_name=marks[0])

    # Python's protobuf takes only UTF-8, so the texts replace their marks in the bytes, after the length.
    contents = model.SerializeToString()
    for mark, text in zip(marks, TEXTS, strict=True):
        contents = contents.replace(bytes([len(text)]) + mark.encode(), bytes([len(text)]) + text)
    assert all(text in contents for text in TEXTS)
    return contents


@pytest.mark.parametrize(
    ("role", "flags"), [("input", "--threads"), ("weight", "--weights safetensors"), ("output", "--profile")]
)
def test_text_stays_text(tmp_path, role, flags):
    (file := tmp_path / "a\n#error * ??\\.onnx").write_bytes(hostile_model(role))
    generate(file, tmp_path / "net.hxx", flags.split())
    assert (tmp_path / "net.hxx").read_bytes().isascii()
    source = PROGRAM.format(arguments=", ".join(["1, x"] * len(TEXTS)), count=len(TEXTS))
    programs.run(programs.build(tmp_path, source, flags=["-march=native"], link_flags=["-pthread"]))


@pytest.mark.parametrize(
    "arguments",
    ["{} --print-ir --explain", "{} --dim=missing=1", "inspect {}", "inspect {} --json", "inspect {} --dot"]
    + ["verify {} --cxx=false", "verify {} --input=missing=x.npy"],
)
def test_text_reaches_the_terminal_escaped(tmp_path, arguments):
    (tmp_path / "net.onnx").write_bytes(hostile_model("input"))
    done = subprocess.run([SOFIE_GEN, *arguments.format("net.onnx").split()], cwd=tmp_path, capture_output=True)
    lines = (done.stdout + done.stderr).decode().split("\n")
    assert len(lines) > 1 and all(line.isprintable() and not line.startswith("#error") for line in lines)
