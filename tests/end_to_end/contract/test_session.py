"""Runs each check of session.cpp, under the address and undefined-behaviour sanitizers."""

import pytest
from onnx import TensorProto, helper

from tests.end_to_end.contract import programs
from tests.end_to_end.contract.examples import AFFINE, dense, mixed
from tests.end_to_end.support import Model
from tests.harness.commands import QUICK_FLAGS

pytestmark = pytest.mark.compiled


def classifier():
    """The text syntax has no maps."""
    score = helper.make_tensor_type_proto(TensorProto.FLOAT, [])

    def output(name, key):
        return helper.make_value_info(name, helper.make_sequence_type_proto(helper.make_map_type_proto(key, score)))

    model = Model(r"""
        classifier (float[N,3] x) => () {
          by_number = ai.onnx.ml.ZipMap<classlabels_int64s = [11, -11, 22]>(x)
          by_name = ai.onnx.ml.ZipMap<classlabels_strings = ["electron", "muon", "a \"quoted\" one"]>(x)
        }""")
    model.proto.graph.output.extend([output("by_number", TensorProto.INT64), output("by_name", TensorProto.STRING)])
    return model


MODELS = {
    "affine": AFFINE,
    "exact": Model(AFFINE.proto, flags=["--reproducible"]),
    "dense": dense(),
    "dense_file": dense(flags=["--weights", "safetensors"]),
    "mixed": mixed(),
    "classifier": classifier(),
    "hits": Model("""
        g (float[n_hits,2] hits, int64[n_edges] edges) => (float[n_edges,2] picked, float[2] total)
          <int64[1] rows = {0}> {
          [pick] picked = Gather(hits, edges)
          total = ReduceSum<keepdims = 0>(hits, rows)
        }"""),
    "selection": Model("""
        g (float[N] x, float cut) => (float[?] kept, int64 largest) {
          above = Greater(x, cut)
          kept = Compress<axis = 0>(x, above)
          largest = ArgMax<keepdims = 0>(x)
        }"""),
    "swap": Model("""
        g (float[2,2] a, float[2,2] b) => (float[2,2] next_a, float[2,2] next_b) {
          next_a = Transpose(b)
          next_b = Sub(a, next_a)
        }"""),
    "growing": Model("g (float[N] x) => (float[?] y) { negated = Neg(x)  y = Concat<axis = 0>(negated, x) }"),
    "noise": Model("g (float[N] x) => (float[N] y) { y = RandomNormalLike(x) }"),
}


@pytest.fixture(scope="module", params=["", "--reference --split"], ids=["tuned", "reference_split"])
def program(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("session")
    programs.write_headers(folder, MODELS, *request.param.split())
    sources = [programs.split_sources(MODELS)] if request.param else []
    flags = (*QUICK_FLAGS, "-fsanitize=address,undefined", "-fno-sanitize-recover")
    return programs.build(folder, "session.cpp", *sources, flags=flags)


@pytest.mark.parametrize("check", programs.checks_in("session.cpp"))
def test_session(program, check):
    programs.run(program, check)
