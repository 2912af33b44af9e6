"""A bad model gets status 1, a message with the file, the place and the cause, and no output."""

import io
import pickle
import subprocess
import zipfile

import onnx
import pytest
from onnx import TensorProto, helper

from tests.end_to_end.contract.examples import AFFINE
from tests.end_to_end.support import Model, normal
from tests.harness.commands import SOFIE_GEN

pytestmark = pytest.mark.compiled


def archive(*names):
    with zipfile.ZipFile(contents := io.BytesIO(), "w") as file:
        for name in names:
            file.writestr(name, "contents")
    return contents.getvalue()


def text(nodes, signature="(float[1,2,4] x) => (float[] y)", **options):
    return Model(f"g {signature} {{ {nodes} }}", **options).proto


def with_weight(**fields):
    model = text("y = Add(x, w)")
    model.graph.initializer.append(TensorProto(name="w", data_type=TensorProto.FLOAT, **fields))
    return model


def external(location, **more):
    entries = [onnx.StringStringEntryProto(key=k, value=v) for k, v in {"location": location, **more}.items()]
    return with_weight(dims=[4], data_location=TensorProto.EXTERNAL, external_data=entries)


def with_functions(*bodies):
    """The graph calls f0. Function i is called fi."""
    header = '<domain: "local", opset_import: ["" : 21, "local" : 1]>'
    functions = "".join(f"{header} f{i} (a) => (b) {{ {body} }}\n" for i, body in enumerate(bodies))
    graph = "g (float[2] x) => (float[2] y) { y = local.f0(x) }"
    return Model(f'<ir_version: 10, opset_import: ["" : 21, "local" : 1]> {graph}\n{functions}').proto


def sparse(length):
    model = text("y = Add(x, w)")
    values, indices = helper.make_tensor("w", TensorProto.FLOAT, [1], [1]), helper.make_tensor("i", 7, [1], [0])
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [length]))
    return model


SQUARINGS = " ".join(
    f'p{i} = Einsum<equation = "i,j->ij">(t{i}, t{i})  t{i + 1} = Reshape(p{i}, flat)' for i in range(30)
)
KERNEL = {"w": normal(3, 2, 1)}

BAD = {
    "empty": (b"", "the file is empty"),
    "truncated": (AFFINE.proto.SerializeToString()[:-20], "corrupt or truncated"),
    "lfs": (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n", ["Git LFS", "git lfs pull"]),
    "pytorch": (archive("net/data.pkl", "net/version"), ["PyTorch file", "torch.onnx.export"]),
    "keras": (archive("metadata.json", "config.json"), ["Keras file", "model.export"]),
    "hdf5": (b"\x89HDF\r\n\x1a\n" + bytes(64), ["HDF5", "model.export"]),
    "zip": (archive("model.onnx"), ["zip archive", "unpack"]),
    "pickle": (pickle.dumps({"weights": [1.0]}), "pickle"),
    "web page": (b"<!DOCTYPE html><html></html>", "web page"),
    "cycle": (text("[loop] y = Add(x, z)  z = Neg(y)"), "cycle"),
    "missing value": (text("[sum] y = Add(x, ghost)"), ["'sum'", "'ghost'"]),
    "missing output": (text("z = Neg(x)"), "'y'"),
    "defined twice": (text("y = Neg(x)  y = Abs(x)"), "'y'"),
    "short data": (with_weight(dims=[4], float_data=[1, 2]), ["'w'", "4 values"]),
    "short bytes": (with_weight(dims=[4], raw_data=bytes(15)), ["'w'", "15"]),
    "negative size": (with_weight(dims=[-4]), ["'w'", "negative"]),
    "overflowing weight": (with_weight(dims=[2**62, 4]), ["'w'", "too large"]),
    "overflowing input": (text("y = Neg(x)", f"(float[{2**40},{2**40}] x) => (float[] y)"), "'x'"),
    "overflowing result": (text("[grow] y = Expand(x, s)", weights={"s": [2**40, 2**40, 2, 4]}), "'grow'"),
    "wrong type": (text("[sum] y = Add(x, i)", weights={"i": [1]}), ["'sum'", "int64"]),
    "wrong rank": (text("[dense] y = Gemm(x, x)"), "'dense'"),
    "more axes than rank": (
        text("[sum] y = ReduceSum<keepdims = 0>(x, axes)", "(float[N] x, int64[2] axes) => (float[] y)"),
        ["'sum'", "2 axes", "rank 1"],
    ),
    "wrong attribute type": (text("[soft] y = Softmax<axis = 1.0>(x)"), ["'soft'", "'axis'"]),
    "unknown attribute": (text("[soft] y = Softmax<axes = 1>(x)"), ["'soft'", "'axes'"]),
    "zero stride": (text("[conv] y = Conv<strides = [0]>(x, w)", weights=KERNEL), ["'conv'", "strides"]),
    "zero step": (text("[cut] y = Slice(x, zero, one, one, zero)", weights={"zero": [0], "one": [1]}), "'cut'"),
    "new opset": (text("y = Neg(x)", opset=99), ["opset 99", "older opset"]),
    "recursion": (with_functions("b = local.f1(a)", "b = local.f0(a)"), "calls itself"),
    "external missing": (external("gone.bin"), ["'w'", "'gone.bin'"]),
    "external short": (external("model.onnx", offset="100000"), ["'w'", "too few"]),
    "external outside": (external("../weights.bin"), ["'w'", "outside"]),
    # The limits of compiler/ir/limits.hpp.
    "too many nodes": (
        with_functions(*(f"c = local.f{i}(a)  b = local.f{i}(c)" for i in range(1, 60)), "b = Neg(a)"),
        "more than 1000000 nodes",
    ),
    "too deep": (with_functions(*(f"b = local.f{i}(a)" for i in range(1, 102)), "b = Neg(a)"), "more than 100 deep"),
    "too many axes": (text("[more] y = Unsqueeze(x, axes)", weights={"axes": range(62)}), ["'more'", "65 axes"]),
    "too large a constant": (sparse(2**28 + 1), ["'w'", "when dense"]),
    "too long a size": (text(SQUARINGS, "(float[N] t0) => (float[] t30)", weights={"flat": [-1]}), "too long"),
}


@pytest.mark.parametrize(("model", "words"), BAD.values(), ids=list(BAD))
def test_it_is_refused(tmp_path, model, words):
    (tmp_path / "model.onnx").write_bytes(model if isinstance(model, bytes) else model.SerializeToString())
    done = subprocess.run([SOFIE_GEN, "model.onnx"], cwd=tmp_path, capture_output=True, text=True, timeout=20)
    assert done.returncode == 1 and done.stderr.startswith("model.onnx: ") and "internal error" not in done.stderr
    assert all(word in done.stderr for word in ([words] if isinstance(words, str) else words)), done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["model.onnx"]


def test_a_download_cache_of_links_works(tmp_path):
    for folder in ("blobs", "snapshot"):
        (tmp_path / folder).mkdir()
    files = {"model.onnx": external("weights.bin").SerializeToString(), "weights.bin": normal(4).tobytes()}
    for number, (name, contents) in enumerate(files.items()):
        (tmp_path / f"blobs/{number}").write_bytes(contents)
        (tmp_path / "snapshot" / name).symlink_to(f"../blobs/{number}")
    subprocess.run([SOFIE_GEN, "snapshot/model.onnx"], cwd=tmp_path, check=True)
