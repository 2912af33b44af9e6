"""Weights of fewer than 32 bits stay so, and give the bits of the floats that they stand for."""

import re

import ml_dtypes
import numpy as np
import onnx
import pytest

from tests.end_to_end.support import Model, integers, normal, with_models
from tests.harness.arrays import Tolerance, compare, same_bits
from tests.harness.commands import generate

pytestmark = pytest.mark.compiled

# Neither whole panels nor whole blocks, and just too many weights to be widened when they are loaded.
DEPTH, COLUMNS, BLOCK = 200, 170, 32
BLOCKS = -(-DEPTH // BLOCK)
TAPS, CHANNELS = (5, 2), 20
STORAGE = {"embedded": (), "file": ("--weights", "safetensors")}


def scales(*shape):
    """Of both signs, and one is zero."""
    values = normal(*shape, seed=3) / 50
    values.flat[1] = 0
    return values


def repeated(per_block):
    return np.repeat(per_block, BLOCK, axis=0)[:DEPTH]


def halves(dtype):
    values = normal(DEPTH, COLUMNS).astype(dtype)
    values[3, :3] = 65000, 1e-7, -0.0
    return "w = Cast<to = 1>(h)", {"h": values}, values


def per_column(dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max + 1
    q, z, s = integers(low, high, DEPTH, COLUMNS), integers(low, high, COLUMNS), scales(COLUMNS) * high / 128
    q[0, :2], z[:2] = (low, high - 1), (high - 1, low)
    tensors = {"q": q.astype(dtype), "s": s, "z": z.astype(dtype)}
    return "w = DequantizeLinear<axis = 1>(q, s, z)", tensors, (q - z).astype(np.float32) * s


def per_tensor():
    q, s = integers(-128, 128, COLUMNS, DEPTH, dtype=np.int8), np.float32(0.013)
    return "t = DequantizeLinear(q, s)  w = Transpose(t)", {"q": q, "s": s}, q.T * s


def per_block(dtype, low, high):
    q, z, s = integers(low, high, DEPTH, COLUMNS), integers(low, high, BLOCKS, COLUMNS), scales(BLOCKS, COLUMNS)
    s *= high / 16
    tensors = {"q": q.astype(np.int8).astype(dtype), "s": s, "z": z.astype(np.int8).astype(dtype)}
    text = f"w = DequantizeLinear<axis = 0, block_size = {BLOCK}>(q, s, z)"
    return text, tensors, (q - repeated(z)).astype(np.float32) * repeated(s)


def n_bits():
    """This one is the product too."""
    q, z, s = integers(0, 16, BLOCKS * BLOCK, COLUMNS), integers(0, 16, BLOCKS + 1, COLUMNS), scales(BLOCKS, COLUMNS)
    pairs = [(each[0::2] + 16 * each[1::2]).T.astype(np.uint8) for each in (q, z)]
    tensors = {"q": pairs[0].reshape(COLUMNS, BLOCKS, -1), "s": s.T, "z": pairs[1]}
    text = f"y = com.microsoft.MatMulNBits<K = {DEPTH}, N = {COLUMNS}, bits = 4, block_size = {BLOCK}>(x, q, s, z)"
    return text, tensors, (q[:DEPTH] - repeated(z)).astype(np.float32) * repeated(s)


# The nodes that make w, their tensors, and the matrix by numpy.
MATRICES = {
    "Float16Codes, 0": [halves(np.float16)],
    "BFloat16Codes, 0": [halves(ml_dtypes.bfloat16)],
    "ByteCodes, 0": [per_column(np.int8), per_column(np.uint8), per_tensor()],
    "ByteCodes, 32": [per_block(np.int8, -128, 128)],
    "NibbleCodes, 32": [per_block(ml_dtypes.int4, -8, 8), per_block(ml_dtypes.uint4, 0, 16), n_bits()],
}
CASES = [case for cases in MATRICES.values() for case in cases]


def products(flags, with_twins=True):
    """For each matrix a product with a bias and a residual, and perhaps the same with floats."""
    nodes, weights, outputs = [], {"bias": normal(COLUMNS)}, []
    for i, (text, tensors, matrix) in enumerate(CASES):
        text += "" if text.startswith("y") else "  y = MatMul(x, w)"
        nodes.append(re.sub(r"\b[hqsztwy]\b", rf"\g<0>{i}", text))
        weights |= {f"{name}{i}": values for name, values in tensors.items()}
        if with_twins:
            nodes.append(f"y{i}f = MatMul(x, floats{i})")
            weights[f"floats{i}"] = matrix.astype(np.float32)
        for y in [f"y{i}", f"y{i}f"][: 1 + with_twins]:
            nodes.append(f"{y}b = Add({y}, bias)  {y}r = Add({y}b, r)")
            outputs.append(f"float[] {y}r")
    text = f"g (float[N,{DEPTH}] x, float[N,{COLUMNS}] r) => ({', '.join(outputs)}) {{ {' '.join(nodes)} }}"
    return Model(text, weights=weights, flags=flags)


def header_of(model, folder):
    generate(model.save(folder / "model.onnx"), folder / "model.hxx", model.flags)
    return (folder / "model.hxx").read_text()


def weight_bytes(header):
    sizes = {"float": 4, "std::int64_t": 8, "rt::Float16": 2, "std::uint8_t": 1, "std::int8_t": 1}
    taken = re.findall(r"weights\.memory\[\d+\]\.take<([\w:]+)>\((\d+)\)", header)
    assert taken
    return sum(sizes[name] * int(count) for name, count in taken)


@with_models({"embedded": products(())})
def test_products_have_the_bits_of_floats(model):
    # Zeros are skipped in a single row. Up to six rows decode in registers.
    for x in (np.maximum(normal(1, DEPTH), 0), *(normal(rows, DEPTH) for rows in (1, 2, 3, 5, 8, 0))):
        r = normal(len(x), COLUMNS)
        expected = [x.astype(float) @ matrix.astype(float) + normal(COLUMNS) + r for _, _, matrix in CASES]
        for path, outputs in model.run(x, r).items():
            compare(outputs[0::2], [y.astype(np.float32) for y in expected], Tolerance())
            assert same_bits(outputs[0::2], outputs[1::2]), path


@pytest.mark.parametrize("flags", STORAGE.values(), ids=list(STORAGE))
def test_only_the_codes_are_kept(flags, tmp_path):
    header = header_of(products(flags, with_twins=False), tmp_path)
    assert {name: header.count(f"rt::coded_dense<rt::{name}") for name in MATRICES} == {
        name: len(cases) for name, cases in MATRICES.items()
    }
    assert "widen_codes" not in header
    # Three panels, with five bytes for each scale and zero point.
    per_column_bytes = 2 * 2 * DEPTH + 3 * (DEPTH + 5) + (DEPTH + 5 * BLOCKS) + 3 * (DEPTH // 2 + 5 * BLOCKS)
    assert weight_bytes(header) == 192 * per_column_bytes + 64 * len(CASES) + 4 * COLUMNS


def test_a_scale_after_the_product_leaves_them_narrow(tmp_path):
    text = f"""g (float[N,{DEPTH}] x) => (float[] z) {{
        w = Cast<to = 1>(h)  a = Mul(x, before)  y = MatMul(a, w)  z = Mul(y, after) }}"""
    weights = {"h": normal(DEPTH, COLUMNS, dtype=np.float16), "before": normal(DEPTH), "after": normal(COLUMNS)}
    assert "rt::coded_dense<rt::Float16Codes" in header_of(Model(text, weights=weights), tmp_path)


def not_finite():
    h, (_, tensors, _) = normal(DEPTH, COLUMNS, dtype=np.float16), per_column(np.int8)
    h[5, COLUMNS - 1], tensors["s"][2] = np.inf, np.nan
    text = f"""g (float[N,{DEPTH}] x) => (float[] a, float[] b) {{
        v = Cast<to = 1>(h)  a = MatMul(x, v)  w = DequantizeLinear<axis = 1>(q, s, z)  b = MatMul(x, w) }}"""
    return Model(text, weights=tensors | {"h": h})


def convolutions():
    (_, tensors, matrix), h = per_column(np.int8), normal(COLUMNS, CHANNELS, *TAPS, dtype=np.float16)
    tensors |= {"q": tensors["q"].T.reshape(h.shape), "wf": matrix.T.reshape(h.shape)}
    nodes = " ".join(f"y{w} = Conv<strides = [2, 2], pads = [1, 0, 2, 1]>(x, {w}, b)" for w in ("v", "vf", "w", "wf"))
    text = f"""g (float[N,{CHANNELS},H,4] x) => (float[] yv, float[] yvf, float[] yw, float[] ywf) {{
        v = Cast<to = 1>(h)  w = DequantizeLinear<axis = 0>(q, s, z)  {nodes} }}"""
    return Model(text, weights=tensors | {"h": h, "vf": h.astype(np.float32), "b": normal(COLUMNS)})


def tables():
    rows, width = 2100, 64
    weights = {"h": normal(rows, width, dtype=np.float16), "q": integers(-128, 128, rows, width, dtype=np.int8)}
    weights |= {"s": scales(rows), "p": integers(0, 256, rows, width // 2, dtype=np.uint8), "t": scales(rows, 2)}
    text = """g (int64[N,2] i) => (float[] a, float[] b, float[] c) {
        v = Cast<to = 1>(h)  a = Gather(v, i)  w = DequantizeLinear<axis = 0>(q, s)  b = Gather(w, i)
        c = com.microsoft.GatherBlockQuantized<block_size = 32>(p, i, t) }"""
    return Model(text, weights=weights)


@with_models({"model": not_finite()})
def test_a_zero_that_meets_an_infinity_is_not_skipped(model):
    for path, (a, b) in model.run(np.zeros((1, DEPTH))).items():
        assert [np.flatnonzero(np.isnan(y)).tolist() for y in (a, b)] == [[COLUMNS - 1], [2]], path


@with_models({"model": convolutions()})
def test_convolutions_have_the_bits_of_floats(model, tmp_path):
    header = header_of(convolutions(), tmp_path)
    assert "rt::coded_conv<rt::Float16Codes, 0>" in header and "rt::coded_conv<rt::ByteCodes, 0>" in header
    model.check(normal(2, CHANNELS, 5, 4))
    for path, outputs in model.run(normal(2, CHANNELS, 5, 4)).items():
        assert same_bits(outputs[0::2], outputs[1::2]), path


@with_models({"model": tables()})
def test_tables_are_gathered_before_they_are_widened(model, tmp_path):
    assert weight_bytes(header_of(tables(), tmp_path)) < 2100 * 64 * 3.8
    model.check([[0, 2099], [-1, 1], [7, 7]], rtol=0)
    model.assert_throws([[0, 2100]], words="out of range")


def large_layers():
    """They are read from the file piece by piece, along either axis, and multiplied a range of columns at a time."""
    q, s = integers(-8, 8, 1100, 512, dtype=np.int8).astype(ml_dtypes.int4), scales(1100, 16)
    text = """g (float[N,512] x) => (float[] y, float[] z) {
        w = DequantizeLinear<axis = 1, block_size = 32>(q, s)  y = Gemm<transB = 1>(x, w)
        v = Cast<to = 1>(h)  z = MatMul(x, v) }"""
    weights = {"q": q, "s": s, "h": normal(512, 600, dtype=np.float16)}
    return Model(text, weights=weights, flags=(*STORAGE["file"], "--threads"))


@with_models({"model": large_layers()})
def test_large_layers_from_a_file(model, tmp_path):
    header = header_of(large_layers(), tmp_path)
    assert header.count(" rt::pack_coded<rt::NibbleCodes") > 1 and header.count(" rt::pack_coded<rt::Float16Codes") > 1
    q, s, h = (onnx.numpy_helper.to_array(tensor).astype(float) for tensor in model.proto.graph.initializer)
    for x in (normal(1, 512), normal(7, 512)):
        model.check(x, expected=[x @ (q * np.repeat(s, 32, axis=1)).T, x @ h])
