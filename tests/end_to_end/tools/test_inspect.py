"""sofie-gen inspect."""

import json

import pytest

from tests.end_to_end.contract.examples import AFFINE
from tests.end_to_end.support import Model, normal
from tests.end_to_end.tools.running import sofie_gen

pytestmark = pytest.mark.compiled

FOREIGN = Model("""<ir_version: 8, opset_import: ["" : 17, "acme" : 1]>
    g (float[N] x, bool c) => (float[N] y) {
      a = acme.Warp(x)
      b = acme.Warp(a)
      y = If(c) <then_branch = t () => (float[N] p) { p = acme.Fold(b) },
                 else_branch = e () => (float[N] q) { q = Relu(b) }>
    }""")


def facts(model, folder, *options, status=0):
    return json.loads(sofie_gen("inspect", model.save(folder / "m.onnx"), "--json", *options, status=status).stdout)


def test_the_facts_of_a_model(tmp_path):
    found = facts(AFFINE, tmp_path, "--at", "N=10")
    assert found["inputs"] == [{"name": "x", "type": "float", "shape": ["N", 3]}]
    assert found["outputs"] == [{"name": "y", "type": "float", "shape": ["N", 2]}]
    assert found["operators"] == {"Add": 1, "MatMul": 1} and found["unsupported"] == []
    assert (found["dimensions"], found["flops"], found["weight_bytes"]) == ({"N": 10}, 2 * 10 * 3 * 2, 32)
    assert any("MatMul 'product', Add 'y'" in step["step"] for step in found["steps"])
    text = sofie_gen("inspect", "m.onnx", "--at", "N=10").stdout
    assert all(words in text for words in ("float[N,3]", "120 FLOP", "32 B", "MatMul 'product', Add 'y'"))


def test_blocks_of_rows_change_the_scratch_but_not_the_arithmetic(tmp_path):
    text = "g (float[N,8] x) => (float[N,4] y) { h = MatMul(x, v)  y = MatMul(h, w) }"
    model = Model(text, weights={"v": normal(8, 64), "w": normal(64, 4)})
    tuned, plain = (facts(model, tmp_path, "--at", "N=100000", *path) for path in (["--as-written"], ["--reference"]))
    assert tuned["flops"] == plain["flops"] == 2 * 100000 * (8 * 64 + 64 * 4)
    assert plain["scratch_bytes"] == 100000 * 64 * 4
    assert 0 < tuned["scratch_bytes"] < plain["scratch_bytes"] / 10


def test_a_loop_counts_once_per_trip(tmp_path):
    text = "g (float[T,1,8] x) => (float[] y) { y = RNN<hidden_size = 16>(x, w, r) }"
    model = Model(text, weights={"w": normal(1, 16, 8), "r": normal(1, 16, 16)})
    found = facts(model, tmp_path, "--at", "T=100")
    assert 1 <= found["flops"] / (100 * 2 * 16 * (8 + 16)) < 1.2
    assert not found["depends_on_data"]


def test_sizes_that_depend_on_data_are_flagged(tmp_path):
    model = Model("g (float[N] x) => (float[] y) { i = NonZero(x)  f = Cast<to = 1>(i)  y = Exp(f) }")
    assert facts(model, tmp_path)["depends_on_data"] and not facts(AFFINE, tmp_path)["depends_on_data"]


def test_every_unsupported_node_is_listed(tmp_path):
    found = facts(FOREIGN, tmp_path, status=1)
    listed = [(node["operator"], *node["outputs"]) for node in found["unsupported"]]
    assert listed == [("acme.Warp", "a"), ("acme.Warp", "b"), ("acme.Fold", "p")]
    assert found["inputs"][0]["shape"] == ["N"] and "acme.Warp (2 nodes)" in found["error"]
    assert "makes p" in sofie_gen("inspect", "m.onnx", status=1).stdout


def test_the_picture_has_the_nodes_and_what_they_read(tmp_path):
    model = Model(FOREIGN.proto)
    model.proto.graph.node[0].name = 'say "hi"'
    picture = sofie_gen("inspect", model.save(tmp_path / "m.onnx"), "--dot").stdout
    assert r'n2 [label="Warp\nsay \"hi\"", style=filled' in picture
    edges = [line.strip(" ;") for line in picture.splitlines() if "->" in line]
    assert edges == ["n0 -> n2", "n2 -> n3", "n1 -> n4", "n3 -> n4", "n4 -> n5"]
