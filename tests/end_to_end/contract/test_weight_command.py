"""Writing weight files: the `weights` command, files of format 1, other headers' files, and interrupts."""

import shutil
import signal
import subprocess

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from tests.end_to_end.contract import programs
from tests.end_to_end.support import Model
from tests.harness.commands import ROOT, SOFIE_GEN

pytestmark = pytest.mark.compiled

STORED = ROOT / "tests/format_1"
FORMATS = ["safetensors", "dat"]
X = np.float32([[1, -2], [0.5, 3]])

PROGRAM = """
    #include "mixed_dat.hxx"
    #include "mixed_safetensors.hxx"
    #include "plain_dat.hxx"
    #include "plain_safetensors.hxx"
    template <class Session>
    void print(Session session) {
      const float x[] = {1, -2, 0.5, 3};
      for (const float y : session.infer(2, x)) std::printf("%.9g ", y);
    }
    int main(int, char** argv) try {
      const std::string header = argv[1];
      if (header == "mixed_dat") print(SOFIE_mixed_dat::Session(argv[2]));
      if (header == "mixed_safetensors") print(SOFIE_mixed_safetensors::Session(argv[2]));
      if (header == "plain_dat") print(SOFIE_plain_dat::Session(argv[2]));
      if (header == "plain_safetensors") print(SOFIE_plain_safetensors::Session(argv[2]));
    } catch (const std::runtime_error& error) {
      std::puts(error.what());
    }
"""


def sofie_gen(folder, *arguments):
    done = subprocess.run([SOFIE_GEN, *arguments], cwd=folder, capture_output=True, text=True)
    return done.returncode, done.stderr


def untrained(name):
    """The model with another `w`, so that right results can only come from a stored file."""
    model = Model(onnx.load(STORED / f"{name}.onnx"))
    model.proto.graph.initializer[0].CopyFrom(numpy_helper.from_array(np.zeros((2, 2), np.float32), "w"))
    return model


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("format_1")
    for suffix in FORMATS:
        headers = {f"{name}_{suffix}": untrained(name) for name in ("plain", "mixed")}
        programs.write_headers(folder, headers, "--weights", suffix, "--reference")
    return programs.build(folder, PROGRAM)


def assert_results_of(name, printed):
    [expected] = Model(onnx.load(STORED / f"{name}.onnx")).onnx_runtime(X)
    np.testing.assert_allclose(np.array(printed.split(), float), expected.ravel(), rtol=1e-6)


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_complete_file_of_format_1_loads_unchanged(program, suffix):
    assert_results_of("plain", programs.run(program, f"plain_{suffix}", STORED / f"plain.{suffix}"))


@pytest.mark.parametrize("old", FORMATS)
@pytest.mark.parametrize("new", FORMATS)
def test_an_incomplete_one_loads_after_the_upgrade_that_the_error_names(program, tmp_path, old, new):
    assert "sofie-gen weights MODEL --from" in programs.run(program, f"mixed_{old}", STORED / f"mixed.{old}")
    model = untrained("mixed").save(tmp_path / "m.onnx")
    status, said = sofie_gen(tmp_path, "weights", model, "--from", STORED / f"mixed.{old}", "-o", f"new.{new}")
    assert status == 0 and ("warning" in said and "bias, Constant_0" in said) == (old == "dat")
    assert_results_of("mixed", programs.run(program, f"mixed_{new}", tmp_path / f"new.{new}"))


def test_format_2_converts_both_ways(tmp_path):
    model = untrained("mixed").save(tmp_path / "m.onnx")
    assert sofie_gen(tmp_path, "weights", STORED / "mixed.onnx", "-o", "a.safetensors", "-q") == (0, "")
    assert sofie_gen(tmp_path, "weights", model, "--from", "a.safetensors", "-o", "B.DAT", "-q") == (0, "")
    assert sofie_gen(tmp_path, "weights", model, "--from", "B.DAT", "-o", "c.safetensors", "-q") == (0, "")
    assert (tmp_path / "c.safetensors").read_bytes() == (tmp_path / "a.safetensors").read_bytes()


def test_an_upgrade_never_mixes_two_trainings(tmp_path):
    other = untrained("mixed")
    other.proto.graph.initializer[1].CopyFrom(numpy_helper.from_array(np.int32([1, 2]), "bias"))
    other.save(tmp_path / "other.onnx")
    (tmp_path / "short.dat").write_text("tensor_step 1\n0.5\n")
    shutil.copy(STORED / "mixed.safetensors", tmp_path)
    for old, new, status, words in [
        ("mixed.safetensors", "new.dat", 1, "other values of the numbers that it does not hold"),
        ("short.dat", "new.dat", 1, "lacks the model's weight 'w'"),
        ("absent.dat", "new.dat", 1, "cannot open it"),
        ("short.dat", "short.dat", 2, "would overwrite short.dat"),
        ("short.dat", "new.bin", 2, "ends in .safetensors or .dat"),
    ]:
        result = sofie_gen(tmp_path, "weights", "other.onnx", "--from", old, "-o", new)
        assert result[0] == status and words in result[1]
    assert not list(tmp_path.glob("new.*"))


@pytest.mark.parametrize("suffix", FORMATS)
def test_another_headers_weights_are_not_overwritten(tmp_path, suffix):
    def generate(header, weight, *flags):
        model = Model("g (float[2] x) => (float[2] y) { y = Mul(x, w) }", weights={"w": np.float32([weight, 1])})
        return sofie_gen(tmp_path, model.save(tmp_path / "model.onnx"), "-o", header, "--weights", suffix, *flags)

    shutil.copy(STORED / f"plain.{suffix}", tmp_path / f"model.{suffix}")
    assert generate("barrel.hxx", 1, "--split")[0] == 0
    barrels = (tmp_path / f"model.{suffix}").read_bytes()
    status, said = generate("endcap.hxx", 2)
    assert status == 1 and "barrel.hxx" in said and "--name" in said
    assert (tmp_path / f"model.{suffix}").read_bytes() == barrels and not (tmp_path / "endcap.hxx").exists()

    for weight in (1, 3):  # Two headers of one model, before and after it is retrained.
        assert generate("barrel.hxx", weight)[0] == 0 and generate("barrel.cuh", weight, "--target", "cuda")[0] == 0
    if suffix == "dat":  # Other line ends are no other weights.
        (tmp_path / "model.dat").write_text((tmp_path / "model.dat").read_text(), newline="\r\n")
        assert generate("barrel.cuh", 3, "--target", "cuda")[0] == 0
    assert generate("barrel.cuh", 4)[0] == 1
    assert generate("barrel.hxx", 3, "--name", "barrel")[0] == 0 and generate("endcap.hxx", 2)[0] == 0
    (tmp_path / "endcap.hxx").unlink()
    assert generate("forward.hxx", 5)[0] == 0


@pytest.mark.parametrize("suffix", FORMATS)
def test_generating_again_keeps_values_that_no_model_has(tmp_path, suffix):
    file = tmp_path / f"m.{suffix}"

    def copy_kept_for(model):
        before, names = file.read_bytes(), set(tmp_path.glob("m.old*"))
        status, said = sofie_gen(tmp_path, model, "--name", "m", "--weights", suffix, "-q")
        kept = set(tmp_path.glob("m.old*")) - names
        assert status == 0 and bool(said) == bool(kept)
        assert all(path.read_bytes() == before and path.name in said for path in kept)
        return [path.stem for path in kept]

    trained, other = STORED / "mixed.onnx", untrained("mixed").save(tmp_path / "other.onnx")
    shutil.copy(STORED / f"mixed.{suffix}", file)
    assert copy_kept_for(trained) == copy_kept_for(other) == copy_kept_for(STORED / "plain.onnx") == []

    shutil.copy(STORED / f"mixed.{suffix}", file)
    assert copy_kept_for(other) == ["m.old"]
    assert sofie_gen(tmp_path, "weights", other, "--from", f"m.old.{suffix}", "-o", file)[0] == 0
    assert copy_kept_for(other) == ["m.old2"]
    zeros, edited = (b"\n0 0 0 0", b"\n0 0 0 7") if suffix == "dat" else (bytes(16), bytes(15) + b"@")
    file.write_bytes(file.read_bytes().replace(zeros, edited))
    assert copy_kept_for(other) == ["m.old3"]
    file.write_text("notes")
    assert copy_kept_for(other) == ["m.old4"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupt_leaves_all_files_or_none(tmp_path, number):
    weights = {"table": np.zeros(2**23, np.float32)}
    Model("g (int64[N] i) => (float[N] y) { y = Gather(table, i) }", weights=weights).save(tmp_path / "m.onnx")
    with subprocess.Popen(
        [SOFIE_GEN, "m.onnx"], cwd=tmp_path, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)
    ) as process:
        while process.poll() is None and not any(tmp_path.glob(".sofie-gen-*")):
            pass
        process.send_signal(number)
    assert {path.name for path in tmp_path.iterdir()} in ({"m.onnx"}, {"m.onnx", "m.hxx", "m.safetensors"})
