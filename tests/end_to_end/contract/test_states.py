"""--state, against ONNX Runtime with the states passed by hand. states.cpp has the checks of the C++ interface."""

import copy
import json
import pickle
import re
from pathlib import Path

import numpy as np
import pytest

from tests.end_to_end.contract import programs
from tests.end_to_end.cuda.markers import ARCHITECTURES, needs_nvcc
from tests.end_to_end.support import Model, normal
from tests.end_to_end.tools.running import QUICK
from tests.end_to_end.tools.running import sofie_gen as command
from tests.harness.commands import SOFIE_GEN, call, generate
from tests.harness.cuda import EMULATOR, build_with_emulator, build_with_nvcc
from tests.harness.oracle import onnx_runtime_session
from tools import sofie_gen

pytestmark = pytest.mark.compiled

GROWING = dict.fromkeys(("torch_k", "torch_v", "onnx_k", "onnx_v", "mha_k", "mha_v"), "float[B,2,P,8]")
GROWING |= {"gqa_k": "float[B,2,G,8]", "gqa_v": "float[B,2,G,8]", "stacked": "float[2,B,2,P,8]"}
GROWING |= {"halves": "float16[B,P,16]", "half_k": "float16[B,2,P,8]", "half_v": "float16[B,2,P,8]"}
IN_PLACE = GROWING | {"table": "float[B,2,64,8]", "ring": "float[B,2,7,8]", "notes": "float[B,64,32]"}
STATES = IN_PLACE | {"window": "float[B,W,16]", "sum": "float[?,1,16]", "count": "int64"}
STATES |= {"diary": "float[B,64,32]", "echo": "float[?,1,16]", "branched": "float[B,C,16]"}

# One of each kind of state. `last` is an index that is checked after all else.
DECODER = Model(
    f"""g (float[B,N,32] wide, float[B,N,16] x, int32[B] ends, int32 total, int64[B] starts, int64[1] last,
           {", ".join(f"{kind} past_{name}" for name, kind in STATES.items())})
       => (float[] torch, float[] onnx, float[] mha, float[] gqa, float[] packed, float[] widened, float16[] half,
           float[] tabled, float[] rung, float[] windowed, float[] summed, int64 counted, float[] noted,
           float[] reread, float[] echoed, float[] chosen, float[] picked,
           {", ".join(f"{kind} present_{name}" for name, kind in STATES.items())})
       <int64[4] heads = {{0, 0, -1, 8}}, int64[4] merged = {{0, 4, -1, 8}}, int64[5] twice = {{1, 1, 2, 1, 1}},
        int64[1] one = {{1}}, int64[1] two = {{2}}, int64[1] back = {{-5}}, int64[1] far = {{9999}}, int64 step = {{1}},
        float root = {{0.6}}> {{
      q0 = Reshape(wide, heads)  q = Transpose<perm = [0, 2, 1, 3]>(q0)
      k0 = Reshape(x, heads)  k = Transpose<perm = [0, 2, 1, 3]>(k0)  v = Neg(k)  y = Neg(x)

      present_torch_k = Concat<axis = 2>(past_torch_k, k)  present_torch_v = Concat<axis = 2>(past_torch_v, v)
      k1 = Unsqueeze(present_torch_k, two)  k2 = Expand(k1, twice)  k3 = Reshape(k2, merged)
      v1 = Unsqueeze(present_torch_v, two)  v2 = Expand(v1, twice)  v3 = Reshape(v2, merged)
      k4 = Transpose<perm = [0, 1, 3, 2]>(k3)  k5 = Mul(k4, root)  q1 = Mul(q, root)
      scores = MatMul(q1, k5)  shares = Softmax(scores)  torch = MatMul(shares, v3)

      onnx, present_onnx_k, present_onnx_v = Attention<is_causal = 1>(q, k, v, , past_onnx_k, past_onnx_v)
      mha, present_mha_k, present_mha_v =
        com.microsoft.MultiHeadAttention<num_heads = 2>(x, x, y, , , , past_mha_k, past_mha_v)
      gqa, present_gqa_k, present_gqa_v = com.microsoft.GroupQueryAttention<num_heads = 4, kv_num_heads = 2>(
        wide, x, y, past_gqa_k, past_gqa_v, ends, total)
      packed, present_stacked = com.microsoft.Attention<num_heads = 2, unidirectional = 1>(x, w, b, , past_stacked)

      narrow = Cast<to = 10>(x)  present_halves = Concat<axis = 1>(past_halves, narrow)
      floats = Cast<to = 1>(present_halves)  widened = ReduceSum(floats, one)
      k16 = Cast<to = 10>(k)
      half, present_half_k, present_half_v = Attention(k16, k16, k16, , past_half_k, past_half_v)
      present_table = TensorScatter(past_table, k, starts)  tabled = Attention(q, present_table, present_table)
      present_ring = TensorScatter<mode = "circular">(past_ring, k, starts)  rung = Neg(present_ring)
      old = Gather<axis = 1>(past_notes, starts)  present_notes = TensorScatter(past_notes, wide, starts)
      new = Gather<axis = 1>(present_notes, starts)  noted = Sub(old, new)

      present_diary = TensorScatter(past_diary, wide, starts)  reread = Sub(present_diary, past_diary)
      is_early = Less(past_count, step)
      present_branched = If(is_early) <then_branch = t () => (float[] s) {{ s = Identity(x) }},
                                       else_branch = e () => (float[] c) {{ c = Concat<axis = 1>(past_branched, x) }}>
      chosen = Neg(present_branched)
      both = Concat<axis = 1>(past_window, x)  present_window = Slice(both, back, far, one)  windowed = Neg(both)
      part = ReduceSum(x, one)  present_sum = Add(past_sum, part)  summed = Neg(past_sum)
      present_echo = Identity(past_sum)  echoed = Add(past_echo, part)
      present_count = Add(past_count, step)  counted = Neg(past_count)
      picked = Gather(gqa, last) }}""",
    opset=24,
    weights={"w": normal(16, 48) / 4, "b": normal(48)},
)
PAIRS = "--state=past_*=present_*"


class ByHand:
    """Passes the states to `run`, which takes and gives dictionaries."""

    def __init__(self, run, batch):
        def first(kind):
            element, _, shape = kind.rstrip("]").partition("[")
            extents = {"B": batch, "?": batch, "P": 0, "G": 0, "W": 0, "C": 0}
            shape = [int(extents.get(extent, extent)) for extent in shape.split(",") if extent]
            return np.zeros(shape, "float32" if element == "float" else element)

        self._run, self._states = run, {f"past_{name}": first(kind) for name, kind in STATES.items()}

    def run(self, **inputs):
        outputs = self._run(inputs | self._states)
        self._states = {f"past_{name}": outputs.pop(f"present_{name}") for name in STATES}
        return outputs


def in_onnx_runtime(batch):
    session = onnx_runtime_session(DECODER.proto)
    names = [output.name for output in session.get_outputs()]
    return ByHand(lambda inputs: dict(zip(names, session.run(None, inputs), strict=True)), batch)


def calls(batch, lengths, seed=0):
    """After the prompt, each sample lags one more position behind the first, as if its prompt had been padded."""
    past = 0
    for turn, length in enumerate(lengths):
        lag = np.arange(batch)
        yield {
            "wide": normal(batch, length, 32, seed=turn + seed),
            "x": normal(batch, length, 16, seed=turn + seed),
            "ends": (past + length - 1 - lag).astype(np.int32),
            "total": np.array(past + length, np.int32),
            "starts": np.maximum(past - lag, 0),
            "last": np.array([0]),
        }
        past += length


def assert_close(actual, expected):
    assert actual.keys() == expected.keys()
    for name, values in expected.items():
        tolerance = 5e-3 if values.dtype == np.float16 else 2e-5
        np.testing.assert_allclose(actual[name], values, rtol=tolerance, atol=tolerance, err_msg=name)


def loaded(folder, compiler, *flags, model=DECODER):
    generate(model.save(folder / "model.onnx"), folder / "model.hxx", ["--c-interface", *flags])
    source = next(folder.glob("model_c.c*"))
    call(
        "compile", [compiler, "-std=c++17", "-shared", "-fPIC", *programs.WARNINGS, source, "-o", "libmodel.so"], folder
    )
    return sofie_gen.Model(folder)


@pytest.fixture(scope="module")
def on_cpu(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SOFIE_GEN", str(SOFIE_GEN))
        options = {"compiler_flags": ["-march=native"], "cache": tmp_path_factory.mktemp("cache"), "threads": True}
        model = sofie_gen.compile(DECODER.proto, state={"past_*": "present_*"}, reproducible=True, **options)
    model.set_threads(2)
    return model


@pytest.fixture(scope="module")
def on_cuda(tmp_path_factory):
    return loaded(tmp_path_factory.mktemp("cuda"), EMULATOR, PAIRS, "--target=cuda", "--reproducible")


@pytest.fixture(params=["on_cpu", "on_cuda"])
def decoder(request):
    model = request.getfixturevalue(request.param)
    model.reset()
    return model


def test_every_kind_of_state_agrees_with_onnx_runtime(decoder):
    for batch, lengths in [(1, [6, 1, 2, 1, 7, 1, 3, 7, 7, 7, 7, 1]), (2, [4, 1, 1, 1])]:
        expected = in_onnx_runtime(batch)
        for inputs in calls(batch, lengths):
            assert_close(decoder.run(**inputs), expected.run(**inputs))
        decoder.reset()


def test_the_bits_are_those_of_states_passed_by_hand_on_another_target(on_cpu, on_cuda, tmp_path):
    plain = loaded(tmp_path, "g++", "--reproducible", "--isa=sse2,neon")
    by_hand = ByHand(lambda inputs: plain.run(**inputs), 1)
    on_cpu.reset()
    on_cuda.reset()
    for inputs in calls(1, [7, 7, 3, 1, 1]):
        expected = by_hand.run(**inputs)
        for model in (on_cpu, on_cuda):
            assert [name for name, y in model.run(**inputs).items() if y.tobytes() != expected[name].tobytes()] == []


def test_a_failed_call_leaves_no_trace_even_in_a_copy(decoder):
    expected = in_onnx_runtime(1)
    for inputs, other in zip(calls(1, [7, 7, 7, 1]), calls(1, [5, 5, 7, 3], seed=9), strict=True):
        with pytest.raises(sofie_gen.Error, match="out of range"):
            decoder.run(**other | {"last": [1]})
        twin, wanted = copy.copy(decoder), expected.run(**inputs)
        assert_close(decoder.run(**inputs), wanted)
        assert_close(twin.run(**inputs), wanted)


def test_another_batch_needs_a_reset(decoder):
    decoder.run(**next(calls(1, [3])))
    with pytest.raises(sofie_gen.Error, match=r"state 'past_\w+' has the shape \[1,.*needs \[2,.*; reset\(\)"):
        decoder.run(**next(calls(2, [3])))
    with pytest.raises(sofie_gen.Error, match="reset"):
        pickle.dumps(decoder)
    decoder.reset()
    assert pickle.loads(pickle.dumps(decoder)).run(**next(calls(2, [3])))["counted"] == 0


def test_caches_are_neither_copied_nor_rescaled(tmp_path):
    facts = json.loads(command("inspect", DECODER.save(tmp_path / "m.onnx"), PAIRS, "--json").stdout)
    assert {state["input"] for state in facts["states"] if state["in_place"]} == {f"past_{name}" for name in IN_PLACE}

    def scratch(past):
        sizes = [f"--at=P={past}"]
        return json.loads(command("inspect", "m.onnx", PAIRS, "--json", *sizes, cwd=tmp_path).stdout)["scratch_bytes"]

    # Masks and positions grow too. The smallest cache has 16 floats for each position.
    assert scratch(20000) - scratch(10000) < 10000 * 16 * 4


def test_what_the_model_rounds_for_its_cache_is_read_unrounded(tmp_path):
    source = """g (float[N] x, float16[P] past) => (float[] y, float16[] present) {
      old = Cast<to = 1>(past)  all = Concat<axis = 0>(old, x)  y = Neg(all)  present = Cast<to = 10>(all) }"""
    model = loaded(tmp_path, "g++", "--state=past=present", "--reference", model=Model(source))
    x = np.float32([0.1])
    assert model.run(x=x)["y"].tolist() == [-x[0]]
    assert model.run(x=x)["y"].tolist() == [-float(np.float16(0.1)), -x[0]]


def test_only_an_axis_that_grows_starts_empty(tmp_path):
    model = Model(
        """g (float[N] x, float[M] mask, float[1,1,L] image, float[4] past_given, float[N] past_last,
              float[1,1,L] past_scaled, float[P] past_shaped, float[Z] past_zero, float[W] past_window,
              float[N] past_cut)
           => (float[] y, float[] present_last, float[] present_scaled, float[] present_shaped, float[] present_zero,
               float[] present_window, float[] present_cut)
           <int64[1] far = {9999999999}, int64[1] back = {-1}, int64[1] zero = {0}, float[3] twice = {1, 1, 2}> {
          y = Neg(past_given)
          length = Shape(past_last)  start = Neg(length)
          a = Concat<axis = 0>(past_last, x)  present_last = Slice(a, start, far)
          b = Concat<axis = 1>(past_scaled, image)  c = Conv<pads = [1, 1], strides = [2]>(b, w)
          present_scaled = Resize(c, , twice)
          d = Concat<axis = 0>(past_shaped, x)  total = Shape(mask)  present_shaped = Reshape(d, total)
          present_zero = Concat<axis = 0>(past_zero, x)
          count = Shape(x)  head = Slice(past_cut, zero, count)  present_cut = Add(x, head)
          e = Concat<axis = 0>(past_window, x)  present_window = Slice(e, back, far) }""",
        weights={"w": normal(1, 2, 3)},
    )
    facts = json.loads(command("inspect", model.save(tmp_path / "m.onnx"), PAIRS, "--dim=Z=0", "--json").stdout)
    firsts = {state["input"].removeprefix("past_"): state["first_shape"] for state in facts["states"]}
    assert firsts == {"last": "[N]", "cut": "[N]", "scaled": "[1,1,L]"} | dict.fromkeys(
        ("shaped", "zero", "window"), "[0]"
    )


def test_inspect_suggests_the_pairs(tmp_path):
    assert "--state 'past*=present*'" in command("inspect", DECODER.save(tmp_path / "m.onnx")).stdout
    named = Model("""g (float[2] input, float[2] state, float[2] h0, float[2] c_in, float[T] seen, float[3] z_in)
        => (float[2] output, float[2] stateN, float[2] hn, float[2] c_out, float[U] all, float[2] z_out) {
      output = Neg(input)  stateN = Neg(state)  hn = Neg(h0)  c_out = Neg(c_in)  z_out = Abs(input)
      all = Concat<axis = 0>(seen, input) }""")
    facts = json.loads(command("inspect", named.save(tmp_path / "m.onnx"), "--json").stdout)
    assert facts["suggested_states"] == ["c_in=c_out", "h0=hn", "seen=all", "state=stateN"]


ODD = Model("""g (float[N] x, float[4] a, float[4] b, int64[4] i, float[K] k, string[1] s)
    => (float[] y, float[] z, float[] longer, float[] same, float[] square, string[] t, float[] queue)
    <int64[2] two = {2, 2}, int64[1] four = {4}, int64[1] far = {9999999999}> {
  y = Neg(a)  z = Neg(b)  longer = Concat<axis = 0>(a, x)  same = Neg(k)  square = Reshape(a, two)
  t = Identity(s)  rest = Slice(k, four, far)  queue = Concat<axis = 0>(rest, a) }""")


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ("--state a", 2, "not of the form IN=OUT"),
        ("--state a=y --state a=z", 2, "'a' twice"),
        ("--state aa=y", 1, "no such input"),
        ("--state y=a", 1, "the input comes first"),
        ("--state a=yy", 1, "no such output"),
        ("--state past*=present*", 1, "matches no input"),
        ("--state a*=y", 1, "one * on each side"),
        ("--state a=y --state a*=z*", 1, "feeds the input 'a' twice"),
        ("--state a=y --state b=y", 1, "uses the output 'y' twice"),
        ("--state i=y", 1, "'y', which is float[4], to the input 'i', which is int64[4]"),
        ("--state a=square", 1, "float[2,2]"),
        ("--state a=longer", 1, "an axis that grows must be symbolic"),
        ("--state k=same", 1, "--dim K=1"),
        ("--state k=queue", 1, "--dim K=1"),
        ("--state s=t", 1, "only tensors of bool, integers and floats"),
        ("--state a=y --grad", 1, "--grad cannot be used with --state"),
        ("verify --layers --state a=y", 2, "--layers takes no --state"),
    ],
)
def test_what_is_refused(tmp_path, options, status, words):
    assert words in command(*options.split(), ODD.save(tmp_path / "m.onnx"), status=status, cwd=tmp_path).stderr


HISTORY = """g (float[N] x, float[T] past, float[1] sum) => (float[U] y, float[1] before, float[U] all, float[1] more) {
  all = Concat<axis = 0>(past, x)  y = Mul(all, w)  before = Neg(sum)  part = ReduceSum(x)  more = Add(sum, part) }"""
SMALL = {
    "history": Model(HISTORY, weights={"w": np.float32([2])}, flags=["--shape=past=0"]),
    "hidden": Model(HISTORY, weights={"w": np.float32([2])}, flags=["--split", "--profile", "--weights=safetensors"]),
}
SOURCE = Path(__file__).with_name("states.cpp")
CUDA_ONLY = "on_a_stream_the_states_move_on_but_are_not_captured"


def test_verify_follows_the_states_for_as_long_as_the_inputs_fit(tmp_path):
    model = Model("""g (float[B,N] x, float[B,M] mask, float[B,P] past) => (float[] all, float[] y) {
      all = Concat<axis = 1>(past, x)  y = Mul(all, mask) }""").save(tmp_path / "m.onnx")
    report = command("verify", model, "--state=past=all", "--at=M=1", QUICK).stdout
    assert re.findall(r"y +float\[5,(\d+)\] .* ok", report) == ["5", "10", "15"]
    report = command("verify", model, "--state=past=all", QUICK).stdout
    assert report.count(" ok") == 1 and "do not fit call 2" in report


def test_bench_starts_each_call_anew(tmp_path):
    # A second call would need a longer mask.
    model = Model("""g (float[2] x, float[2] mask, float[P] past) => (float[] all, float[] y) {
      all = Concat<axis = 0>(past, x)  y = Mul(all, mask) }""").save(tmp_path / "m.onnx")
    report = command("bench", model, "--state=past=all", "--seconds=0.01", "--reference", QUICK).stdout
    assert "each call follows a reset()" in report and "latency" in report and "P=" not in report


def with_headers(folder, *flags):
    programs.write_headers(folder, SMALL, "--state=past=all", "--state=sum=more", *flags)
    return folder


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return programs.build(with_headers(tmp_path_factory.mktemp("states")), SOURCE.name, flags=["-fsanitize=address"])


@pytest.mark.parametrize("check", [name for name in programs.checks_in(SOURCE.name) if name != CUDA_ONLY])
def test_session(program, check):
    programs.run(program, check)


def test_cuda_session(tmp_path):
    build_with_emulator(SOURCE, tmp_path / "program", f"-I{with_headers(tmp_path, '--target=cuda')}")
    for check in (CUDA_ONLY, "every_call_moves_the_states_on", "a_copy_has_states_of_its_own"):
        programs.run(tmp_path / "program", check)


@needs_nvcc
def test_nvcc_builds_it(tmp_path):
    folder = with_headers(tmp_path, "--target=cuda")
    assert build_with_nvcc(SOURCE, tmp_path / "program", ARCHITECTURES[-1:], f"-I{folder}", "-x=cu")
