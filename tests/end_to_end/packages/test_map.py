"""Model.map, against NumPy."""

import json
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import awkward as ak
import numpy as np
import onnx
import pytest

from tests.end_to_end.support import Model, normal
from tests.harness.commands import ROOT
from tools import sofie_gen

pytestmark = pytest.mark.compiled

FIELDS = ["pt", "eta", "phi"]
TRACKS = Model(
    """g (float[N,3] x, int32 column) => (float[N] picked, float[1,3] total, float[N,N] pairs) <int64[1] rows = {0}> {
         picked = Gather<axis = 1>(x, column)  total = ReduceSum(x, rows)
         across = Transpose(x)  pairs = MatMul(x, across) }"""
)
onnx.helper.set_model_props(TRACKS.proto, {"input_names": json.dumps(FIELDS)})

# Its operator tells the test that it has begun, and then waits for a byte from the test.
GATE = """
    #include <unistd.h>
    inline void gate(const int* pipes, int* passed) {
      char byte = 0;
      *passed = write(pipes[0], &byte, 1) == 1 && read(pipes[1], &byte, 1) == 1;
    }"""

COUNTS = np.array([2, 0, 1, 5, 0, 3] * 7)
EVENTS = np.split(np.round(8 * normal(COUNTS.sum(), 3)), np.cumsum(COUNTS)[:-1])  # Whole numbers have exact sums.
COLUMNS = np.arange(len(COUNTS)) % 3
JAGGED = ak.unflatten(np.concatenate(EVENTS), COUNTS)


def build(model, **options):
    return sofie_gen.compile(model.proto, reference=True, compiler_flags=["-O0", "-Wall", "-Werror"], **options)


@pytest.fixture(scope="module")
def tracks(cache):
    return build(TRACKS)


def expected(events=EVENTS, columns=COLUMNS):
    results = [(x[:, column], x.sum(0, keepdims=True), x @ x.T) for x, column in zip(events, columns, strict=True)]
    return [[result[i].tolist() for result in results] for i in range(3)]


def as_lists(results):
    return [result.tolist() if isinstance(result, ak.Array) else [x.tolist() for x in result] for result in results]


FORMS = {
    "arrays": lambda: EVENTS,
    "doubles in Fortran's order": lambda: tuple(np.asfortranarray(x, np.float64) for x in EVENTS),
    "nested lists": lambda: [x.tolist() for x in EVENTS],
    "array of objects": lambda: np.array(EVENTS, object),
    "awkward": lambda: JAGGED,
    "awkward doubles without a regular axis": lambda: ak.Array([x.tolist() for x in EVENTS]),
    "sliced": lambda: ak.concatenate([JAGGED[:4], JAGGED[::-1]])[:3:-1],
    "sliced within events": lambda: ak.concatenate([JAGGED[:, :, :1], JAGGED], axis=2)[:, :, 1:],
    "cut": lambda: (doubled := ak.concatenate([JAGGED, JAGGED + 1000], axis=1))[doubled[:, :, 0] < 500],
    "optional": lambda: ak.mask(JAGGED, JAGGED < 500),
    "records": lambda: ak.zip({name: JAGGED[:, :, i] for i, name in enumerate("abc")}),
    "records in another order": lambda: ak.zip({FIELDS[i]: JAGGED[:, :, i] for i in (2, 0, 1)}),
    "records with one name changed": lambda: ak.zip({n: JAGGED[:, :, i] for i, n in enumerate(["pt", "y", "phi"])}),
    "a record of lists": lambda: ak.Array({name: JAGGED[:, :, i] for i, name in enumerate(FIELDS)}),
    "joined columns": lambda: ak.concatenate([JAGGED[:, :, i, None] for i in range(3)], axis=-1),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_event_is_one_call(tracks, form):
    events = FORMS[form]()
    for threads in 1, 3:
        assert as_lists(tracks.map(events, COLUMNS, threads=threads)) == expected()


def test_fixed_axes_stay_regular(tracks):
    types = [str(result.type) for result in tracks.map(JAGGED, column=COLUMNS.tolist())]
    assert types == ["42 * var * float32", "42 * 1 * 3 * float32", "42 * var * var * float32"]
    picked, total, _ = tracks.map(EVENTS, COLUMNS)
    assert (type(picked), picked[3].dtype, total.shape) == (list, np.float32, (42, 1, 3))


def test_regular_events(tracks):
    x = np.round(8 * normal(4, 2, 3))
    for events in x, ak.Array(x), ak.to_regular(ak.Array(x.tolist())), ak.Array(x.tolist()):
        assert as_lists(tracks.map(events, [0, 1, 2, -1])) == expected(x, [0, 1, 2, -1])


def test_no_events_and_only_empty_ones(tracks):
    for none in [], ak.Array([]), JAGGED[:0], np.zeros((0, 4, 3)):
        assert as_lists(tracks.map(none, [], threads=2)) == [[], [], []]
    hollow = ak.Array([[], []])
    for empty in [[], []], hollow, JAGGED[:2, :0], ak.Array(dict.fromkeys(FIELDS, hollow)):
        assert as_lists(tracks.map(empty, [0, 1])) == [[[], []], [[[0, 0, 0]]] * 2, [[], []]]


def test_a_missing_event_gives_none(tracks):
    is_kept = COUNTS != 5
    results = as_lists(tracks.map(ak.mask(JAGGED, is_kept), np.where(is_kept, COLUMNS, 99).tolist()))
    assert results == [[x if kept else None for x, kept in zip(each, is_kept, strict=True)] for each in expected()]


@pytest.mark.parametrize("threads", [1, 4])
def test_an_error_names_the_first_bad_event(tracks, threads):
    columns = np.where(np.isin(np.arange(42), [20, 39]), 3, 0)
    for events in EVENTS, ak.mask(JAGGED, COUNTS != 5):
        with pytest.raises(sofie_gen.Error, match=r"^event 20: .*out of range"):
            tracks.map(events, columns, threads=threads)
    assert as_lists(tracks.map(EVENTS, COLUMNS)) == expected()


ROW = [1, 2, 3]


@pytest.mark.parametrize(
    ("x", "columns", "words"),
    [
        ([[ROW], [[1, 2]]], [0, 0], r"event 1: input 'x' has the shape \[1,2\]"),
        ([[ROW], ROW], [0, 0], "event 1: input 'x' has rank 1"),
        ([np.array([ROW]), np.array(ROW)], [0, 0], "event 1: input 'x' has rank 1"),
        ([[ROW], [ROW, [1]]], [0, 0], "event 1: .*inhomogeneous"),
        ([[ROW], None], [0, 0], "event 1: input 'x' is of type float32"),
        (ak.Array([ROW, ROW]), [0, 0], "event 0: input 'x' has rank 1"),
        (ak.Array([[], [ROW, [1, 2]]]), [0, 0], "event 1: .*different lengths along its axis 1"),
        (ak.Array([[ROW], [ROW, None]]), [0, 0], "event 1: input 'x' has a None"),
        (ak.Array({"a": [[1], [1]], "b": [[1], []], "c": [[1], [1]]}), [0, 0], "event 1: .*fields of different len"),
        (ak.Array({name: [[1], [1]] for name in ("eta", "pt", "Phi")}), [0, 0], "'eta' where the model reads 'pt'"),
        (ak.Array([["abc"], ["def"]]), [0, 0], "must hold numbers, but has string"),
        (np.ma.masked_equal([[ROW], [ROW]], 2), [0, 0], "masked numbers"),
        ([[ROW], [ROW]], np.array([0, 0.5]), "event 1: input 'column' is of type int32"),
        ([[ROW], [ROW]], [0], "different numbers of events: {'x': 2, 'column': 1}"),
        ([[ROW], [ROW]], 0, "input 'column' needs an item for each event"),
    ],
)
def test_bad_events_are_refused(tracks, x, columns, words):
    with pytest.raises((sofie_gen.Error, TypeError), match=words):
        tracks.map(x, columns)


def test_lists_need_no_awkward(tracks):
    script = f"""if True:
        import pathlib, sys
        sys.modules["awkward"] = None
        from tools import sofie_gen
        print(sofie_gen.Model(pathlib.Path(sys.argv[1])).map([[{ROW}], []], [2, 0])[0][0])"""
    assert subprocess.check_output([sys.executable, "-c", script, tracks.folder], cwd=ROOT, text=True) == "[3.]\n"


def test_states_pass_from_event_to_event(cache):
    source = Model("g (float x, float old) => (float y, float new) { new = Add(old, x)  y = Neg(new) }")
    model = build(source, state={"old": "new"})
    assert (model.map([1, 2, 3]).tolist(), model(4)) == ([-1, -3, -6], -10)
    with pytest.raises(sofie_gen.Error, match="in order"):
        model.map([1, 2, 3], threads=2)


@pytest.fixture(scope="module")
def gated(cache):
    (cache / "gate.hpp").write_text(GATE)
    source = """<ir_version: 8, opset_import: ["" : 17, "test" : 1]>
        g (int32[2] pipes) => (int32 passed, float[4] noise) {
          passed = test.Gate(pipes)  noise = RandomUniform<shape = [4]>() }"""
    flags = ["--custom-op", "test.Gate(int32[2]) => (int32) = gate", "--include", str(cache / "gate.hpp")]
    return build(Model(source), flags=flags)


@pytest.fixture
def gate():
    """The test's end of a connection, and the input that names the model's."""
    ours, theirs = socket.socketpair()
    ours.settimeout(60)
    with ours, theirs:
        yield ours, [theirs.fileno()] * 2


@pytest.mark.parametrize("way", ["calls", "map"])
def test_threads_run_at_once_and_draw_their_own_random_numbers(gated, gate, way):
    ours, pipes = gate
    with ThreadPoolExecutor(3) as pool:
        if way == "map":
            futures = [pool.submit(gated.map, [pipes] * 3, threads=3)]
        else:
            futures = [pool.submit(gated, pipes) for _ in range(3)]
        try:
            assert [ours.recv(1) for _ in range(3)] == [b"\0"] * 3
        finally:
            ours.sendall(bytes(3))
    assert len(np.unique([future.result()[1] for future in futures])) == 12


@pytest.fixture
def interruptible():
    """A shell starts a background job with SIGINT ignored, and Python then leaves it so."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("interruptible")
def test_ctrl_c_ends_the_loop(gated, gate):
    ours, pipes = gate
    events, begun = 100_000, []

    def serve():
        while ours.recv(1):
            begun.append(True)
            if len(begun) == 3:
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            ours.sendall(b"\0")

    with ThreadPoolExecutor(1) as pool:
        pool.submit(serve)
        try:
            with pytest.raises(KeyboardInterrupt):
                gated.map(np.tile(pipes, (events, 1)))
        finally:
            ours.shutdown(socket.SHUT_RD)
    assert 3 <= len(begun) < events
