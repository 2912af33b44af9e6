import numpy as np
import pytest

from tests.end_to_end.operators.variants import variants
from tests.end_to_end.support import integers, normal, with_model, with_models

GEMMS = [
    "Gemm(x, w, row)",
    "Gemm<transA = 1, alpha = 0.5, beta = -2.0>(x, x, column)",
    "Gemm<transB = 1, beta = 0.0>(x, x, nan)",
]
WEIGHTS = {"w": normal(3, 5), "row": normal(5), "column": normal(3, 1), "nan": np.float32(np.nan)}


@with_models({"variants": variants("float[N,3] x", *GEMMS, weights=WEIGHTS, blas=True)})
def test_gemm(model):
    for rows in (0, 1, 7):
        x = normal(rows, 3)
        model.check(x, expected=[x @ WEIGHTS["w"] + WEIGHTS["row"], 0.5 * x.T @ x - 2 * WEIGHTS["column"], x @ x.T])


@with_models(
    {
        "variants": variants(
            "float[B,N,3] x, float[3] v", "Gemm(x, w, row)", "Gemm<transA = 1>(v, w)", weights=WEIGHTS, opset=29
        )
    }
)
def test_gemm_takes_any_rank_from_opset_29(model):
    x, v = normal(2, 4, 3), normal(3)
    model.check(x, v, expected=[x @ WEIGHTS["w"] + WEIGHTS["row"], v @ WEIGHTS["w"]])


EXPERTS = {"w": normal(4, 5, 3), "b": normal(4, 5)}


@with_model(
    "g (float[M,3] x, int32[M,S] i) => (float[M,S,5] y) { y = GroupedMatMul<transB = 1>(x, w, i, b) }",
    weights=EXPERTS,
    opset=29,
)
def test_each_row_meets_its_own_experts(model):
    lopsided = np.array([[3]] * 10 + [[0], [1], [2]])
    for i in (integers(0, 4, 19, 2), lopsided, np.full((7, 3), 2), integers(0, 4, 1, 1), integers(0, 4, 0, 2)):
        x = normal(len(i), 3)
        model.check(x, i, expected=[np.einsum("mk,msnk->msn", x, EXPERTS["w"][i]) + EXPERTS["b"][i]])
    for wrong in (-1, 4):
        model.assert_throws(normal(1, 3), [[wrong]], words="group indices must be from 0 to 3")


MATMULS = ["MatMul(a, b)", "MatMul(v, b)", "MatMul(a, v)", "MatMul(v, v)"]


@with_models({"variants": variants("float[A,1,M,K] a, float[B,K,N] b, float[K] v", *MATMULS, blas=True)})
def test_matmul_broadcasts_batches_and_takes_vectors(model):
    for k in (0, 1, 19):
        a, b, v = normal(2, 1, 3, k), normal(4, k, 5), normal(k)
        model.check(a, b, v, expected=[a @ b, v @ b, a @ v, v @ v])


@with_model("g (int32[M,K] a, int32[K,N] b) => (int32[M,N] y) { y = MatMul(a, b) }")
def test_integer_products_wrap(model):
    a, b = integers(-(2**31), 2**31, 2, 5, dtype=np.int32), integers(-9, 9, 5, 3, dtype=np.int32)
    model.check(a, b, expected=[a @ b])


EQUATIONS = {
    "bij, bkj -> kbi": "aa",
    "...j,jk": "aw",
    "jk,bij->bki": "wa",
    "bij,jk,lk->bl": "aww",
    "...ij,...j->...": "ac",
    "bij,jk->bijk": "aw",
    "bii->b": "s",
    "ibi,bjk->ik": "ta",
    "bJa": "a",
}
EINSUMS = [f'Einsum<equation = "{equation}">({", ".join(names)})' for equation, names in EQUATIONS.items()]


@with_models(
    {
        "variants": variants(
            "float[B,N,3] a, float[C,3] c, float[B,N,N] s, float[N,B,N] t", *EINSUMS, weights={"w": WEIGHTS["w"]}
        )
    }
)
def test_einsum(model):
    for batch, size, broadcast in ((2, 4, 2), (3, 1, 1), (2, 0, 1)):
        inputs = normal(batch, size, 3), normal(broadcast, 3), normal(batch, size, size), normal(size, batch, size)
        named = dict(zip("acst", inputs, strict=True)) | WEIGHTS
        expected = [np.einsum(equation, *(named[name] for name in names)) for equation, names in EQUATIONS.items()]
        model.check(*inputs, expected=expected)


@pytest.mark.parametrize(
    ("node", "words"),
    [
        ("Gemm(x, x)", "has the shape [2,3], but needs [2,2]"),
        ("Gemm(v, x)", "input 'v' has rank 1, but must have rank 2"),
        ('Einsum<equation = "ij,jk">(x)', "equation 'ij,jk': it has 2 operands, but the node has 1 inputs"),
        ('Einsum<equation = "...ijk">(x)', "'...ijk' does not fit an input with 2 axes"),
        ('Einsum<equation = "i..">(x)', "not made of letters and at most one ellipsis"),
        ('Einsum<equation = "ij->k">(x)', "no operand has the label 'k'"),
        ('Einsum<equation = "ij->ii">(x)', "repeats the label 'i'"),
    ],
)
def test_refusal(assert_refused, node, words):
    assert_refused(variants("float[2,3] x, float[2] v", node).proto, words)
