"""--weights dat: ROOT SOFIE's text format."""

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from tests.end_to_end.contract import programs
from tests.end_to_end.support import Model, normal

pytestmark = pytest.mark.compiled

WEIGHTS = {
    "fc-1.weight": np.float32([*normal(3), 1e-45, 3.4028235e38, -0.0, np.inf, np.nan]),
    "wide": np.float64([np.pi, -1e-300]),
    "half": np.float16([0.1]),
    "small": np.int8([-128, 127]),
}

PROGRAM = """
    #include <cstdio>
    #include "net.hxx"
    int main(int, char** argv) try {
      SOFIE_net::Session session = argv[1] ? SOFIE_net::Session(argv[1]) : SOFIE_net::Session();
      const auto [a, b, c, d] = session.run();
      for (const float x : a) std::printf("%.17g ", x);
      for (const double x : b) std::printf("%.17g ", x);
      std::printf("%.17g %d %d", static_cast<float>(c[0]), d[0], d[1]);
    } catch (const std::runtime_error& error) {
      std::puts(error.what());
    }
"""

FOREIGN = (
    "tensor_small 2\r\n+1 -2\r\ntensor_unused 1\r\n7\r\ntensor_half 1\r\n.5\r\ntensor_wide 2\r\n1.25E+2 -3.\r\n"
    "tensor_fc_1weight 8\r\n1 2.5e-1 -inf inf nan -nan 1e3 +0.125\r\n"
)


def showing(weights):
    """A model whose outputs are its weights."""
    nodes = [helper.make_node("Identity", [name], [f"y{i}"]) for i, name in enumerate(weights)]
    outputs = [helper.make_tensor_value_info(node.output[0], TensorProto.UNDEFINED, None) for node in nodes]
    tensors = [numpy_helper.from_array(array, name) for name, array in weights.items()]
    graph = helper.make_graph(nodes, "g", [], outputs, tensors)
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dat")
    programs.write_headers(folder, {"net": Model(showing(WEIGHTS))}, "--weights", "dat")
    return programs.build(folder, PROGRAM)


def load(program, folder, text):
    (folder / "other.dat").write_bytes(text.encode())
    return programs.run(program, folder / "other.dat")


def test_the_file_has_sofies_layout_and_gives_every_bit_back(program):
    lines = (program.parent / "net.dat").read_text().splitlines()
    weights = ["tensor_fc_1weight 8", "tensor_wide 2", "tensor_half 1", "tensor_small 2"]
    provenance = ["tensor_sofie_gen_fingerprint 16", "tensor_sofie_gen_format 1", "tensor_sofie_gen_header 7"]
    provenance += ["tensor_sofie_gen_values 16"]
    assert lines[::2] == weights + provenance
    assert programs.run(program).split() == [f"{float(x):.17g}" for array in WEIGHTS.values() for x in array]


@pytest.mark.parametrize(("start", "line_end"), [("", "\r\n"), ("", "\r"), ("\ufeff", "\n"), ("\ufeff\n", "\r\n")])
def test_another_order_spelling_and_line_ending_are_read(program, tmp_path, start, line_end):
    text = start + FOREIGN.replace("\r\n", line_end)
    assert load(program, tmp_path, text) == "1 0.25 -inf inf nan -nan 1000 0.125 125 -3 0.5 1 -2"


def test_utf16_is_named(program, tmp_path):
    (tmp_path / "other.dat").write_text(FOREIGN, encoding="utf-16")
    assert "it is in UTF-16" in programs.run(program, tmp_path / "other.dat")


def test_the_file_of_another_graph_is_refused(program, tmp_path):
    other = showing(WEIGHTS)
    other.graph.node[0].op_type = "Neg"
    programs.write_headers(tmp_path, {"net": Model(other)}, "--weights", "dat")
    assert "written for another model" in programs.run(program, tmp_path / "net.dat")


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("tensor_wide", "tensor_Wide", "tensor_wide: it is missing"),
        ("tensor_unused", "tensor_small", "tensor_small: it is given twice"),
        ("half 1\r\n", "half 2\r\n1 ", "tensor_half: it has 2 values, but the model needs 1"),
        ("half 1", "half one", "not followed by a count"),
        (" +0.125", "", "its count is 8, but 7 values follow"),
        ("2.5e-1", "2,5", "'2,5' is not a number"),
        ("2.5e-1", "2.5e", "'2.5e' is not a number"),
        ("+1 -2", "128 -2", "'128' is not a number of type I8"),
        ("tensor_small", "small", "not in SOFIE's text format"),
    ],
)
def test_a_bad_file_is_explained(program, tmp_path, old, new, words):
    message = load(program, tmp_path, FOREIGN.replace(old, new))
    assert "other.dat" in message and words in message


def test_names_that_sofie_would_merge_are_refused(assert_refused):
    model = showing({"a.b": normal(1), "ab": normal(2)})
    assert_refused(model, words=["'a.b' and 'ab'", "safetensors"], flags=["--weights", "dat"])
