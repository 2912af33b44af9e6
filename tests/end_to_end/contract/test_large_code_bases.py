"""--split and --isa. test_session.py runs all its checks on split headers too."""

import platform
import re

import pytest

from tests.end_to_end.contract import programs
from tests.end_to_end.contract.examples import AFFINE, mixed
from tests.end_to_end.support import Model
from tests.harness.commands import SOFIE_GEN, Failure, call, generate
from tests.harness.cuda import build_with_emulator

pytestmark = pytest.mark.compiled
on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="names the instruction sets of x86-64")

CALLER = """
    #include "affine.hxx"
    int main() {
      const float x[] = {1, 1, 1};
      const SOFIE_affine::Session session;
      return session({x, {1, 3}}).y.to_vector() == std::vector<float>{19, 32} ? 0 : 1;
    }
    """


def test_a_split_header_has_neither_kernels_nor_weights(tmp_path):
    programs.write_headers(tmp_path, {"light": mixed(flags=["--threads", "--profile", "--grad"])}, "--split")
    header, source = ((tmp_path / f"light.{suffix}").read_text() for suffix in ("hxx", "cpp"))
    assert all(words in source and words not in header for words in ("vector_size", "weight_bytes", "<thread>"))


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_a_split_model_with_every_option_shares_a_file_with_a_whole_one(tmp_path, compiler):
    programs.write_headers(tmp_path, {"affine": AFFINE}, "--split", "--threads", "--profile", "--grad", "--reference")
    programs.write_headers(tmp_path, {"whole": AFFINE}, "--reference")
    sources = ['#include "whole.hxx"\n' + CALLER, programs.split_sources(["affine"])]
    programs.run(programs.build(tmp_path, *sources, compiler=compiler, link_flags=["-pthread"]))


def test_a_split_cuda_model(tmp_path):
    programs.write_headers(tmp_path, {"affine": AFFINE}, "--split", "--target", "cuda")
    (tmp_path / "main.cu").write_text(CALLER)
    build_with_emulator(tmp_path / "main.cu", tmp_path / "program", str(tmp_path / "affine.cu"))
    programs.run(tmp_path / "program")


def test_a_source_file_refuses_another_header(tmp_path):
    programs.write_headers(tmp_path, {"affine": AFFINE}, "--split", "--reference")
    programs.write_headers(tmp_path, {"affine": AFFINE}, "--reference")
    with pytest.raises(Failure, match="generate both files again"):
        call("compile", ["g++", "-std=c++17", "-E", "affine.cpp"], tmp_path)


def test_only_its_own_source_file_is_replaced(tmp_path):
    model, source = AFFINE.save(tmp_path / "affine.onnx"), tmp_path / "affine.cpp"
    source.write_text("int main() {}\n")
    with pytest.raises(Failure, match=r"affine.cpp' is there already(.|\n)*--name"):
        generate(model, tmp_path / "affine.hxx", ["--split"])
    assert source.read_text() == "int main() {}\n" and not (tmp_path / "affine.hxx").exists()

    source.unlink()
    generate(model, tmp_path / "affine.hxx", ["--split"])
    generate(model, tmp_path / "affine.hxx", ["--split", "--reference"])
    with pytest.raises(Failure, match="is there already"):
        call("refused", [SOFIE_GEN, model, "--split", "-o", tmp_path / "other.hxx"])


@on_x86
@pytest.mark.parametrize(
    ("isa", "flags", "compiled"),
    [("sse2", "-march=native", {"sse2"}), ("avx2,avx512,neon", "-O0", {"avx2", "avx512"})],
)
def test_only_the_named_instruction_sets_are_compiled(tmp_path, isa, flags, compiled):
    programs.write_headers(tmp_path, {"affine": AFFINE}, "--isa", isa)
    program = programs.build(tmp_path, CALLER, flags=[flags])
    assert set(re.findall(r"(\w+)::Vec::call<", call("link", ["nm", "-C", program]))) == compiled
    call("threw", ["qemu-x86_64", "-cpu", "Haswell", program] if "avx2" in isa else [program])
    if "sse2" not in isa:
        with pytest.raises(Failure, match="--isa needs avx2, which this processor lacks"):
            call("threw", ["qemu-x86_64", "-cpu", "Nehalem", program])


@on_x86
@pytest.mark.parametrize(("isa", "compiler"), [("neon", "g++"), ("avx2", "aarch64-linux-gnu-g++")])
def test_a_header_for_another_architecture_says_so(tmp_path, isa, compiler):
    programs.write_headers(tmp_path, {"affine": Model(AFFINE.proto, flags=["--isa", isa])})
    with pytest.raises(Failure, match="--isa names no instruction set of"):
        call("compile", [compiler, "-std=c++17", "-fsyntax-only", "-xc++", "affine.hxx"], tmp_path)


@pytest.mark.parametrize(
    ("flags", "words"), [("--isa=avx", "avx not in .*avx512"), ("--isa=avx2 --target=cuda", "is for --target cpu")]
)
def test_wrong_instruction_sets(tmp_path, flags, words):
    with pytest.raises(Failure, match=f"status 2: .*{words}"):
        programs.write_headers(tmp_path, {"affine": AFFINE}, *flags.split())
