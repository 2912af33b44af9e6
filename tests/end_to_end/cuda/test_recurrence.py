"""Loops that a GPU runs in one launch, and those that it must not."""

import pytest

from tests.end_to_end.support import Model, normal, with_model, with_models
from tests.harness.commands import generate

pytestmark = [pytest.mark.compiled, pytest.mark.cuda]


def layer(op, gates, hidden, attributes='direction = "bidirectional"'):
    directions = 2 if "bidirectional" in attributes else 1
    shapes = {"w": (directions, gates * hidden, 3), "r": (directions, gates * hidden, hidden)}
    return Model(
        f"""g (float[T,N,3] x, int32[N] lengths) => (float[] y, float[] last) {{
            y, last = {op}<hidden_size = {hidden}, {attributes}>(x, w, r, b, lengths) }}""",
        weights={name: normal(*shape) / hidden**0.5 for name, shape in shapes.items()}
        | {"b": normal(directions, 2 * gates * hidden)},
    )


def scan(body):
    return Model(
        f"""g (float[N,6] h, float[T,N,6] x) => (float[] last, float[] y) {{
            last, y = Scan<num_scan_inputs = 1, body = b (float[N,6] state, float[N,6] step)
                           => (float[N,6] next, float[N,6] seen) {{ {body}  seen = Identity(next) }}>(h, x) }}""",
        weights={"w": normal(6, 6) / 3, "starts": [-1], "ends": [-1000], "axes": [0], "steps": [-1]},
    )


CELLS = {
    "LSTM": layer("LSTM", 4, 37),
    "GRU": layer("GRU", 3, 20),
    "linear GRU": layer("GRU", 3, 5, 'linear_before_reset = 1, direction = "reverse"'),
}
OWN_CELL = scan("a = MatMul(state, w)  b = Add(a, step)  next = Tanh(b)")
ONE_ROW = Model(
    "g (float[T,1,3] x) => (float[] y) { y = LSTM<hidden_size = 5>(x, w, r) }",
    weights={"w": normal(1, 20, 3), "r": normal(1, 20, 5)},
)
ROWS_MEET = scan("a = MatMul(state, w)  b = Slice(a, starts, ends, axes, steps)  c = Add(b, step)  next = Tanh(c)")


@with_models(CELLS)
def test_a_cell_has_the_bits_of_its_steps(model):
    model.check(normal(4, 3, 3), [4, 1, 3])
    model.check(normal(1, 1, 3), [1])


@with_models({"many threads": layer("LSTM", 4, 140, "clip = 2.0"), "too wide": layer("RNN", 1, 600, "clip = 2.0")})
def test_wide_cells(model):
    model.check(normal(3, 2, 3), [3, 2])


@with_models({"LSTM": ONE_ROW})
def test_a_single_row_has_a_bias_that_moves(model):
    model.check(normal(4, 1, 3))


@with_models({"own cell": OWN_CELL, "rows meet": ROWS_MEET})
def test_a_scan(model):
    model.check(normal(5, 6), normal(4, 5, 6))


@with_model(OWN_CELL.proto)
def test_no_turns_and_no_rows(model):
    model.check(normal(2, 6), normal(0, 2, 6), expected=[normal(2, 6), normal(0, 2, 6)], rtol=0)
    model.check(normal(0, 6), normal(3, 0, 6), expected=[normal(0, 6), normal(3, 0, 6)])


@pytest.mark.parametrize(
    ("source", "launches"), [*zip(CELLS.values(), (2, 2, 1), strict=True), (OWN_CELL, 1), (ONE_ROW, 1), (ROWS_MEET, 0)]
)
def test_only_loops_whose_rows_never_meet_are_one_launch(source, launches, tmp_path):
    generate(source.save(tmp_path / "model.onnx"), tmp_path / "model.cuh", ["--target", "cuda"])
    assert (tmp_path / "model.cuh").read_text().count("rt::gpu::recurrence(") == launches
