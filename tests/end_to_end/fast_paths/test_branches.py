"""Parallel branches become one step each, and keep the bits that they have as steps of their own."""

import re

import pytest

from tests.end_to_end.support import Model, normal, with_models
from tests.harness.arrays import same_bits
from tests.harness.commands import generate

pytestmark = pytest.mark.compiled

MEMBERS, COLUMNS = 11, 18


def ensemble(rows, flags=()):
    """Its last member is there a second time, on an input of its own, which is not stacked."""

    def member(n, x, i):
        return f"""a{n} = Gemm({x}, first{i}, bias{i})  h{n} = Tanh(a{n})
                   b{n} = Gemm(h{n}, second{i}, shift{i})  c{n} = Add(b{n}, h{n})  r{n} = Relu(c{n})
                   m{n} = Mul(r{n}, bias{i})  s{n} = Sigmoid(m{n})  y{n} = Gemm(s{n}, last{i}, end{i})"""

    shapes = {"first": (5, 20), "bias": (20,), "second": (20, 20), "shift": (20,), "last": (20, 1), "end": (1,)}
    members = " ".join(member(i, "x", i) for i in range(MEMBERS))
    return Model(
        f"""g (float[{rows},5] x, float[{rows},5] twin) => (float[] all, float[] mean, float[] ylone) {{ {members}
              {member("lone", "twin", MEMBERS - 1)}
              all = Concat<axis = 1>({", ".join(f"y{i}" for i in range(MEMBERS))})
              mean = ReduceMean(all, axis) }}""",
        weights={
            f"{name}{i}": normal(*shape, seed=i + 20 * k) / 2
            for k, (name, shape) in enumerate(shapes.items())
            for i in range(MEMBERS)
        }
        | {"axis": [1]},
        flags=flags,
    )


def preprocessing(functions):
    """Each column takes the next of the functions in turn, and constants of its own. None leaves it as it is."""
    nodes, weights = [], {"axis": [1]}
    for i in range(COLUMNS):
        function = functions[i % len(functions)]
        weights |= {
            f"from{i}": [i],
            f"to{i}": [i + 1],
            f"mean{i}": normal(seed=i),
            f"scale{i}": 3 + normal(seed=i + 99),
        }
        nodes.append(f"{'c' if function else 'y'}{i} = Slice(x, from{i}, to{i}, axis)")
        if function:
            nodes.append(f"f{i} = {function}(c{i})  d{i} = Sub(f{i}, mean{i})  y{i} = Div(d{i}, scale{i})")
    parts = ", ".join(f"y{i}" for i in range(COLUMNS))
    return Model(
        f"g (float[N,{COLUMNS}] x) => (float[] y) {{ {' '.join(nodes)}  y = Concat<axis = 1>({parts}) }}",
        weights=weights,
    )


ENSEMBLES = {
    "batch": ensemble("N"),
    "event": ensemble(1),
    "few, from a file": ensemble(3, ["--weights", "safetensors"]),
}
PREPROCESSING = {"alike": preprocessing(["Tanh"]), "mixed": preprocessing(["Tanh", "Abs", "Tanh", None, "Abs"])}


@with_models(ENSEMBLES)
def test_a_member_of_an_ensemble_has_the_bits_of_a_lone_network(model):
    fixed = model.proto.graph.input[0].type.tensor_type.shape.dim[0].dim_value
    for rows in [fixed] if fixed else [0, 1, 7, 700]:
        x = normal(rows, 5)
        model.check(x, x, **({} if rows else {"expected": [normal(0, n) for n in (MEMBERS, 1, 1)]}))
        for path, (scores, _, lone) in model.run(x, x).items():
            assert same_bits([scores[:, -1:]], [lone]), path


@with_models(PREPROCESSING)
def test_columns_are_preprocessed_together(model):
    for rows in (1, 9, 700):
        model.check(normal(rows, COLUMNS))


@pytest.mark.parametrize(
    ("source", "most"), [(ENSEMBLES["batch"], 16), (PREPROCESSING["alike"], 1), (PREPROCESSING["mixed"], 9)]
)
@pytest.mark.parametrize("target", ["cpu", "cuda"])
def test_the_number_of_steps_does_not_grow_with_the_branches(source, most, target, tmp_path):
    generate(source.save(tmp_path / "model.onnx"), tmp_path / "model.hxx", ["--target", target])
    steps = (
        (tmp_path / "model.hxx").read_text().split("Steps, with the ONNX nodes")[1].split("The kernels come first")[0]
    )
    assert 0 < len(re.findall(r"(matmul|map|gather|copy) (->|for) ", steps)) <= most
