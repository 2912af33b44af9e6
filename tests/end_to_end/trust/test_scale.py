"""Long graphs generate, and their headers grow no faster than they do. models/benchmark/chains.py times them."""

import onnx
import pytest

from models.benchmark.chains import CHAINS, chain
from tests.end_to_end.support import Model
from tests.harness.commands import generate

pytestmark = pytest.mark.compiled


def header_bytes(kind, length, folder):
    onnx.save(chain(kind, length), folder / "chain.onnx")
    generate(folder / "chain.onnx", folder / "chain.hxx")
    return (folder / "chain.hxx").stat().st_size


@pytest.mark.parametrize("kind", CHAINS)
def test_each_node_adds_the_same_to_the_header(kind, tmp_path):
    short, middle, long = (header_bytes(kind, length, tmp_path) for length in (120, 1320, 7320))
    assert (long - middle) / 6000 == pytest.approx((middle - short) / 1200, rel=0.1)


def test_expressions_that_differ_only_in_their_constants_share_a_functor(tmp_path):
    columns = range(1, 21)
    body = " ".join(f"s{i} = Constant<value_float = 1.{i}3>() t{i} = Div(x{i}, s{i}) y{i} = Log(t{i})" for i in columns)
    inputs, outputs = (", ".join(f"float[N] {stem}{i}" for i in columns) for stem in "xy")
    generate(Model(f"g ({inputs}) => ({outputs}) {{ {body} }}").save(tmp_path / "m.onnx"), tmp_path / "m.hxx")
    assert (tmp_path / "m.hxx").read_text().count("struct Function") == 1
