"""Linear models, support vector machines and trees, with each combination of their attributes and missing values.

Their importers decide all of this, so the evaluator runs them. A warning marks each case in which ONNX's text and
ONNX Runtime part; the cases in which sofie-gen keeps to the text have their own test.
"""

import itertools
import subprocess

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from tests.end_to_end.operators.test_trees import all_three, first, grow, in_turn, rows
from tests.end_to_end.support import Model, normal
from tests.harness.arrays import Tolerance, compare
from tests.harness.backends import Evaluated
from tests.harness.commands import SOFIE_GEN, Failure

TRANSFORMS = ["NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"]
CODES_OF_ONNX_RUNTIME = [
    "NONE",
    "LOGISTIC",
    "SOFTMAX",
    "SOFTMAX_ZERO",
    "PROBIT",
]  # For TreeEnsemble; not those of ONNX.
KERNELS = [("LINEAR", 0), ("RBF", 0), ("SIGMOID", 0), ("POLY", 2), ("POLY", 3), ("POLY", 4)]
LABELS = [7, 3, 5]
X = np.vstack([normal(30, 4), [[0, 0, 0, 0], [np.nan, 1, 2, 3], [np.nan] * 4]]).astype(np.float32)


def numbers(count, seed=0):
    return (0.3 * normal(count, seed=seed)).tolist()


def model_of(nodes, element=onnx.TensorProto.FLOAT):
    """Each node is an operator and its attributes, and reads the one input."""
    made, outputs = [], []
    for i, (operator, attributes) in enumerate(nodes):
        names = [f"label{i}", f"y{i}"] if "Classifier" in operator else [f"y{i}"]
        made.append(helper.make_node(operator, ["x"], names, f"n{i}", domain="ai.onnx.ml", **attributes))
        outputs += map(helper.make_empty_tensor_value_info, names)
    graph = helper.make_graph(made, "g", [helper.make_tensor_value_info("x", element, ["N", 4])], outputs)
    version = 5 if nodes[0][0] == "TreeEnsemble" else 3
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("ai.onnx.ml", version)]
    return Model(helper.make_model(graph, ir_version=10, opset_imports=opsets))


def evaluate(model, x, folder):
    return Evaluated(model.save(folder / "model.onnx"), folder).run(model.arguments([x]))


def linear_classifier(classes, scores, **more):
    weights = {"coefficients": numbers(4 * scores), "intercepts": numbers(scores)}
    return "LinearClassifier", {"classlabels_ints": LABELS[:classes]} | weights | more


def machine(classes, kernel="LINEAR", degree=0, *, probabilities=False, positive=False):
    supports, pairs = [3, 2, 4][:classes], classes * (classes - 1) // 2
    coefficients = numbers((classes - 1) * sum(supports))
    return "SVMClassifier", {
        "classlabels_ints": LABELS[:classes],
        "vectors_per_class": supports,
        "support_vectors": numbers(4 * sum(supports)),
        "coefficients": np.abs(coefficients).tolist() if positive else coefficients,
        "rho": numbers(pairs),
        "kernel_type": kernel,
        "kernel_params": [0.3, 0.5, float(degree)],
    } | ({"prob_a": numbers(pairs, 1), "prob_b": numbers(pairs, 2)} if probabilities else {})


def linear_machine(classes):
    weights = {"coefficients": numbers(4 * classes), "rho": [0.1], "kernel_params": [0.0] * 3}
    return "SVMClassifier", {"classlabels_ints": LABELS[:classes]} | weights


def tree_classifier(classes, targets_of_tree, lowest_weight=-1.0, trees=5, **more):
    grown = grow("class", trees, targets_of_tree, lowest_weight=lowest_weight)
    return "TreeEnsembleClassifier", {"classlabels_int64s": LABELS[:classes]} | grown | more


def opposite_votes():
    operator, attributes = tree_classifier(2, lambda tree: [0, 1], classlabels_int64s=[0, 1])
    attributes["class_weights"][::2] = [-weight for weight in attributes["class_weights"][1::2]]
    return operator, attributes


def linear_models():
    for targets, intercepts in itertools.product([1, 2, 3], [False, True]):
        weights = {"coefficients": numbers(4 * targets)} | ({"intercepts": numbers(targets)} if intercepts else {})
        yield "LinearRegressor", {"targets": targets} | weights
    for (classes, scores), multi_class in itertools.product([(2, 1), (2, 2), (3, 3)], [0, 1]):
        yield linear_classifier(classes, scores, multi_class=multi_class)


def machines():
    for (kernel, degree), supports, one_class in itertools.product(KERNELS, [0, 5], [0, 1]):
        weights = {"coefficients": numbers(supports or 4), "rho": [0.1], "kernel_params": [0.3, 0.5, float(degree)]}
        vectors = {"support_vectors": numbers(4 * supports)} if supports else {}
        yield (
            "SVMRegressor",
            {"n_supports": supports, "one_class": one_class, "kernel_type": kernel} | weights | vectors,
        )
    for classes, kernel, probabilities, positive in itertools.product([2, 3], KERNELS, [False, True], [False, True]):
        yield machine(classes, *kernel, probabilities=probabilities, positive=positive)
    yield linear_machine(3)


def numbered_trees():
    voters = [(1, first), (3, in_turn), (3, all_three), (4, in_turn)]
    for (targets, votes), aggregate, based in itertools.product(voters, ["SUM", "AVERAGE", "MIN", "MAX"], [0, 1]):
        base = {"base_values": numbers(targets)} if based else {}
        trees = grow("target", 5, votes)
        yield "TreeEnsembleRegressor", {"n_targets": targets, "aggregate_function": aggregate} | trees | base
    for lowest in (-1.0, 0.0):
        yield tree_classifier(2, first, lowest)
        yield tree_classifier(2, first, lowest, base_values=[0.1])
        yield tree_classifier(2, lambda tree: [1], lowest)
        for votes, trees in [(in_turn, 2), (in_turn, 5), (all_three, 5)]:
            yield tree_classifier(3, votes, lowest, trees)
            yield tree_classifier(3, votes, lowest, trees, base_values=numbers(3))
    yield opposite_votes()


def listed_trees():
    for mode, aggregate, targets, missing in itertools.product(range(7), range(4), [1, 2], [0, 1]):
        members = {"membership_values": numpy_helper.from_array(np.float32([1, 3, np.nan]))} if mode == 6 else {}
        branches = {"modes": np.uint8([mode, 0, 1]), "splits": np.float32([1, 0, 0.1])}
        lists = {"featureids": [0, 1, 2], "missing_value_tracks_true": [missing, 1, 0]}
        lists |= {"trueleafs": [0, 1, 1], "truenodeids": [1, 0, 3], "falseleafs": [1, 1, 1], "falsenodeids": [2, 1, 4]}
        nodes = {name: numpy_helper.from_array(array) for name, array in branches.items()} | lists
        leaves = {"leaf_targetids": [i % targets for i in range(5)]}
        leaves["leaf_weights"] = numpy_helper.from_array(np.float32([0.1, -0.2, 0.3, 0.4, 0.25]))
        head = {"n_targets": targets, "aggregate_function": aggregate, "tree_roots": [0, 2]}
        yield "TreeEnsemble", head | {f"nodes_{name}": value for name, value in nodes.items()} | leaves | members


def completes_one_score(operator, attributes):
    if len(attributes.get("classlabels_ints", attributes.get("classlabels_int64s", []))) != 2:
        return False
    if operator == "TreeEnsembleClassifier":
        return not any(attributes["class_ids"])
    return len(attributes.get("intercepts", attributes.get("rho"))) == 1 and "prob_a" not in attributes


@pytest.mark.parametrize("transform", TRANSFORMS)
@pytest.mark.parametrize("family", [linear_models, machines, numbered_trees, listed_trees])
def test_against_onnx_runtime(family, transform, tmp_path):
    nodes = [node for node in family() if not (transform == "PROBIT" and completes_one_score(*node))]

    def with_codes(codes):
        given = {"post_transform": codes.index(transform) if family is listed_trees else transform}
        return model_of([(operator, attributes | given) for operator, attributes in nodes])

    model, x = with_codes(TRANSFORMS), rows(60) if "trees" in family.__name__ else X
    expected = with_codes(CODES_OF_ONNX_RUNTIME).onnx_runtime(x)
    results = zip(model.proto.graph.output, evaluate(model, x, tmp_path), expected, strict=True)
    wrong = {}
    for output, ours, theirs in results:
        try:
            compare([ours], [theirs], Tolerance(1e-3, 1e-3 if transform == "PROBIT" else 1e-5))
        except Failure as failure:
            wrong[output.name] = failure.message
    assert not wrong


@pytest.mark.parametrize("element", ["DOUBLE", "INT32", "INT64"])
def test_inputs_of_other_types(element, tmp_path):
    nodes = [linear_classifier(3, 3), machine(3, "RBF"), tree_classifier(3, in_turn)]
    model, x = model_of(nodes, onnx.TensorProto.DataType.Value(element)), 3 * normal(20, 4)
    compare(evaluate(model, x, tmp_path), model.onnx_runtime(x), Tolerance(1e-4, 1e-5))


def regressor_of(classifier):
    """Gives the classifier's scores without their base values."""
    attributes = {name.replace("class_", "target_"): value for name, value in classifier[1].items()}
    del attributes["base_values"]
    return "TreeEnsembleRegressor", {"n_targets": len(attributes.pop("classlabels_int64s"))} | attributes


def test_where_onnx_runtime_contradicts_itself_the_text_holds(tmp_path):
    """Its label is then not that of its highest score, or no label of the model, or a column is never written."""
    both, second = (tree_classifier(2, lambda tree, ids=ids: ids, base_values=[0.1, 0.2]) for ids in ([0, 1], [1]))
    x = X[:30]
    results = evaluate(model_of([both, second, linear_machine(2)]), x, tmp_path)
    *sums, _, linear = model_of([regressor_of(both), regressor_of(second), linear_machine(2)]).onnx_runtime(x)
    expected = [*(np.array(sums) + [0.1, 0.2]), linear]
    for label, scores, wanted in zip(results[::2], results[1::2], expected, strict=True):
        np.testing.assert_allclose(scores, wanted, atol=1e-6)
        np.testing.assert_array_equal(label, np.take(LABELS, wanted.argmax(axis=1)))

    one = {"coefficients": [0.1, 0.0, 0.0, 0.0], "intercepts": [0.4], "post_transform": "PROBIT"}
    [quantile] = model_of([("LinearRegressor", one)]).onnx_runtime(x)
    _, quantiles = evaluate(model_of([linear_classifier(2, 1, **one)]), x, tmp_path)
    np.testing.assert_allclose(quantiles, np.hstack([-quantile, quantile]), atol=1e-3)


@pytest.mark.compiled
def test_warnings_name_their_node(tmp_path):
    regressor = {"coefficients": numbers(4), "post_transform": "LOGISTIC"}
    cases = [
        (("LinearRegressor", regressor), "LOGISTIC is not applied"),
        (("SVMRegressor", regressor | {"rho": [0.0]}), "LOGISTIC is not applied"),
        (linear_classifier(2, 1, post_transform="SOFTMAX"), "SOFTMAX is not applied"),
        (linear_classifier(2, 1, post_transform="PROBIT"), "column 1 undefined"),
        (linear_machine(2), "the higher score gives the label"),
        (tree_classifier(2, lambda tree: [0, 1]), "the higher gives the label"),
        (tree_classifier(2, first, base_values=[0.1, 0.2]), "the first base value"),
        (("TreeEnsembleRegressor", grow("target", 2, first) | {"n_targets": 2, "base_values": [1.0, 2.0]}), "no vote"),
    ]
    quiet = [linear_classifier(2, 1, post_transform="LOGISTIC"), tree_classifier(2, first), opposite_votes()]
    file = model_of([node for node, _ in cases] + quiet).save(tmp_path / "m.onnx")
    said = subprocess.run([SOFIE_GEN, file, "-q"], cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    for i, (line, ((operator, _), words)) in enumerate(zip(said.splitlines(), cases, strict=True)):
        assert f"warning: node 'n{i}' ({operator}" in line and words in line
