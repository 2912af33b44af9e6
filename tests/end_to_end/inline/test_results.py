"""What `eval` gives on the host, and what it needs there."""

import contextlib
import json
import re
from pathlib import Path

import numpy as np
import pytest

from tests.end_to_end.inline.zoo import ZOO
from tests.end_to_end.support import Model, assert_failure, normal
from tests.harness.arrays import Tolerance, compare, same_bits
from tests.harness.backends import Job, compile_together
from tests.harness.commands import QUICK_FLAGS, ROOT, SOFIE_GEN, Compiler, Failure, call, generate
from tests.harness.inline import check_stands_alone
from tests.harness.instruction_sets import IS_X86
from tests.harness.shim import Signature

STRICT = ("-ffreestanding", "-fno-exceptions", "-fno-rtti", "-Wall", "-Wextra", "-Wpedantic", "-Werror")
# The first has no FMA, which --reproducible then emulates.
BUILDS = {
    "plain": (Compiler("clang++", ("-O0", *STRICT)), ("--inline", "--reproducible")),
    "native": (Compiler("g++", ("-O2", "-march=native", "-fstack-usage", *STRICT), cached=False), ("--inline",)),
    "session": (Compiler("clang++", QUICK_FLAGS), ("--reproducible",)),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("zoo")


@pytest.fixture(scope="module")
def runners(folder):
    """By build and model."""
    models = {example.model.save(folder / f"{name}.onnx"): example.model for name, example in ZOO.items()}
    built = {}
    for build, (compiler, flags) in BUILDS.items():
        (folder / build).mkdir()
        jobs = [Job(file, Signature.declared(model.proto), flags + model.flags) for file, model in models.items()]
        built[build] = dict(zip(ZOO, compile_together(jobs, compiler, folder / build), strict=True))
    return built


def run(runner, inputs):
    with contextlib.closing(runner):
        return runner.run(inputs)


@pytest.mark.parametrize("name", ZOO)
def test_results_are_those_of_onnx_runtime(runners, name):
    example = ZOO[name]
    compare(run(runners["native"][name], example.inputs), example.model.onnx_runtime(*example.inputs), Tolerance(1e-4))


@pytest.mark.parametrize("name", ZOO)
def test_reproducible_results_have_the_bits_of_the_session(runners, name):
    inputs = ZOO[name].inputs
    assert same_bits(run(runners["plain"][name], inputs), run(runners["session"][name], inputs))


def test_every_nan_has_the_bits_of_the_session(runners):
    inputs = [np.full((1, 9), -np.nan, np.float32), np.full((1, 9), -np.nan)]
    outputs = run(runners["plain"]["functions"], inputs)
    assert np.isnan(outputs[0]).all() and same_bits(outputs, run(runners["session"]["functions"], inputs))


@pytest.mark.parametrize("index", [6, -7, 2**32, -(2**63)])
def test_an_index_out_of_range_gives_false(runners, index):
    x, kind, jets = ZOO["set"].inputs
    with pytest.raises(Failure) as caught:
        run(runners["native"]["set"], [x, np.where(np.arange(150) == 149, index, kind), jets])
    assert_failure(caught.value, "threw", "eval returned false")


@pytest.mark.parametrize("build", ["plain", "native"])
def test_it_depends_on_nothing(runners, build):
    check_stands_alone(runners[build]["dense"].object_file)


def test_the_stack_is_no_larger_than_the_header_says(runners, folder):
    """The compiler's figure is for the deepest frame, into which it has melted the kernels or some of them."""
    usage = runners["native"]["dense"].object_file.with_suffix(".su").read_text()
    frames = [(name, int(size)) for name, size, _ in (line.split("\t") for line in usage.splitlines())]
    for i in range(len(ZOO)):
        promised = int(re.search(r"stack_bytes = (\d+)", (folder / "native" / f"m{i}.hxx").read_text())[1])
        assert max(size for name, size in frames if re.search(f"SOFIE_m{i}::|run_m{i}\\(", name)) <= promised


@pytest.mark.parametrize("processor", ["haswell", "skylake-avx512"] if IS_X86 else ["native"])
def test_clang_keeps_to_the_stack_and_the_symbols(tmp_path, processor):
    """It spills the coefficients of many functions in one loop, and likes memmove for a copy within an array."""
    model = Model(
        """g (float[N,200] x, float[N,200] z) => (float[] y, float[] rolled)
           <int64[1] zero = {0}, int64[1] one = {1}, int64[1] end = {200}, int64 turns = {5}> {
             a = Erf(x)  b = Sin(a)  c = Pow(b, z)  d = Tanh(c)  e = Softplus(d)  f = Atan(e)  h = Asinh(f)  y = Tan(h)
             rolled = Loop(turns, "", x) <body = turn (int64 i, bool on, float[N,200] row) => (bool on, float[] next) {
               head = Slice(row, zero, one, one)  tail = Slice(row, one, end, one)
               next = Concat<axis = 1>(tail, head) }> }"""
    )
    generate(model.save(tmp_path / "m.onnx"), header := tmp_path / "m.hxx", ["--inline"])
    (source := tmp_path / "m.cpp").write_text('#include "m.hxx"\nauto* used = SOFIE_m::eval;')
    object_file = Compiler("clang++", ("-O2", f"-march={processor}", "-fstack-usage"), cached=False).compile(source)
    check_stands_alone(object_file)
    frames = [int(line.split("\t")[1]) for line in object_file.with_suffix(".su").read_text().splitlines()]
    assert max(frames) <= int(re.search(r"stack_bytes = (\d+)", header.read_text())[1])


@pytest.mark.parametrize("name", [name for name, example in ZOO.items() if example.whole_bytes])
def test_a_large_tensor_is_made_row_by_row(tmp_path, name):
    model = ZOO[name].model
    command = [SOFIE_GEN, "inspect", model.save(tmp_path / "m.onnx"), "--json", *model.flags]
    facts, of_session = (json.loads(call("refused", [*command, *more])) for more in (["--inline"], ["--dim=N=1"]))
    assert facts["stack_bytes"] <= 16384 < ZOO[name].whole_bytes
    assert facts["flops"] == pytest.approx(of_session["flops"], rel=0.1)


def test_a_narrow_layer_is_summed_in_halves_unless_its_bits_matter(tmp_path):
    def has_halves(last, *flags):
        model = Model(
            f"g (float[N,17] x) => (float[] y) {{ t = MatMul(x, w)  y = {last}(t) }}", weights={"w": normal(17, 8)}
        )
        generate(model.save(tmp_path / "m.onnx"), tmp_path / "m.hxx", ["--inline", *flags])
        return "rt::serial::dense_in_halves<" in (tmp_path / "m.hxx").read_text()

    assert has_halves("Tanh")
    assert not (has_halves("Floor") or has_halves("Tanh", "--reproducible") or has_halves("Tanh", "--as-written"))


def test_source_files_and_models_share_a_program(tmp_path):
    """Both files have a model of one name, and one has a second model too."""
    for name, factor in (("twice", 2), ("thrice", 3)):
        model = Model(f"g (float[N,1] x) => (float[] y) <float[1,1] w = {{{factor}}}> {{ y = MatMul(x, w) }}")
        generate(model.save(tmp_path / "m.onnx"), tmp_path / f"{name}.hxx", ["--inline"])
    (tmp_path / "other.cpp").write_text(
        '#include "twice.hxx"\nfloat other(float x) { float y; SOFIE_twice::eval(&x, &y); return y; }'
    )
    (tmp_path / "main.cpp").write_text(
        """#include "thrice.hxx"
           #include "twice.hxx"
           #include <cstdio>
           float other(float x);
           int main() {
             float x = other(1), y, z;
             SOFIE_twice::eval(&x, &y);
             SOFIE_thrice::eval(&y, &z);
             std::printf("%g", z);
           }"""
    )
    objects = [Compiler().compile(tmp_path / name) for name in ("main.cpp", "other.cpp")]
    assert call("threw", [Compiler().link(objects, tmp_path / "main")]) == "12"


def test_the_stand_ins_for_the_c_library_have_its_bits(tmp_path):
    source = Path(__file__).with_name("libm.cpp")
    call("compile", ["g++", "-std=c++17", "-O1", f"-I{ROOT}", "-DSOFIE_GEN_INLINE=1", source, "-o", tmp_path / "libm"])
    assert call("threw", [tmp_path / "libm"]) == "0 of 1200000 differ\n"


def test_verify_and_bench_call_eval():
    words = [ROOT / "models/jet_tagger.onnx", "--inline", "--cxxflags=-O0"]
    assert "batch=1: inline against evaluator" in call("wrong", [SOFIE_GEN, "verify", *words])
    assert "latency" in call("threw", [SOFIE_GEN, "bench", *words, "--seconds=0"])
