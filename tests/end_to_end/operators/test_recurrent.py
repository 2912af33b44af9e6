import numpy as np
import pytest

from tests.end_to_end.support import Model, normal, with_models

FEATURES, HIDDEN = 3, 5
GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}


def weights(op, directions):
    width = GATES[op] * HIDDEN
    shapes = {"w": (width, FEATURES), "r": (width, HIDDEN), "b": (2 * width,), "p": (3 * HIDDEN,)}
    return {name: normal(directions, *shape) / 2 for name, shape in shapes.items()}


def bidirectional(op, attributes):
    more_inputs, more_outputs = (", h, p", ", c") if op == "LSTM" else ("", "")
    return Model(
        f"""g (float[T,N,3] x, int32[N] lengths, float[2,N,5] h)
            => (float[] y, float[] last {more_outputs.replace("c", "float[] c")}) {{
              y, last{more_outputs} = {op}<hidden_size = 5, direction = "bidirectional", {attributes}>
                                        (x, w, r, b, lengths, h{more_inputs}) }}""",
        weights=weights(op, 2),
    )


@with_models(
    {
        "RNN": bidirectional("RNN", 'activations = ["Softsign", "Relu"]'),
        "GRU": bidirectional(
            "GRU",
            """activations = ["HardSigmoid", "Tanh", "Sigmoid", "LeakyRelu"],
               activation_alpha = [0.3, 0.1], activation_beta = [0.4]""",
        ),
        "linear GRU": bidirectional("GRU", "linear_before_reset = 1, clip = 0.75"),
        "LSTM": bidirectional("LSTM", "clip = 0.75"),
        "coupled LSTM": bidirectional("LSTM", "input_forget = 1"),
    }
)
def test_each_sequence_stops_at_its_own_length(model):
    model.check(normal(4, 3, 3), [4, 1, 3], normal(2, 3, 5))
    model.check(normal(1, 2, 3), [0, 1], normal(2, 2, 5))
    for length in -1, 3:
        model.assert_throws(normal(2, 1, 3), [length], normal(2, 1, 5), words="sequence lengths must be from 0 to 2")


BATCH_FIRST = """g (double[N,T,3] x, double[N,1,5] h) => (double[] y, double[] last) {
    y, last = RNN<hidden_size = 5, direction = "reverse", layout = 1, clip = 0.0>(x, w, r, "", "", h) }"""
DOUBLES = {name: values.astype(np.float64) for name, values in weights("RNN", 1).items()}


@with_models({"RNN": Model(BATCH_FIRST, weights=DOUBLES)})
def test_batch_first_layout_and_empty_sequences(model):
    for batch, steps in (2, 3), (2, 0), (0, 3):
        x, h = normal(batch, steps, 3), normal(batch, 1, 5)
        y, state = np.zeros((batch, steps, 1, 5)), h
        for step in reversed(range(steps)):
            state = y[:, step] = np.tanh(x[:, step, None] @ DOUBLES["w"][0].T + state @ DOUBLES["r"][0].T)
        model.check(x, h, expected=[y, state], rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize(
    ("attributes", "words"),
    [
        ("hidden_size = 4", "input 'r' has the shape [1,15,5], but needs [1,12,4]"),
        ("clip = -1.0", "must be positive, or 0 for no clipping"),
        ('direction = "bidirectional"', "needs [2,15,5]"),
        ('activations = ["Sigmoid"]', "has 1 names, but needs 2"),
        ('activations = ["Sigmoid", "Swish"]', "'Swish' is not a known activation"),
    ],
)
def test_bad_layer(assert_refused, attributes, words):
    text = f"g (float[T,N,3] x) => (float[] y) {{ y = GRU<{attributes}>(x, w, r) }}"
    assert_refused(text, words, weights=weights("GRU", 1))
