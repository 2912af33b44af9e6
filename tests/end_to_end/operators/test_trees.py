"""Tree ensembles. Their tables are too long for ONNX's text syntax, so random trees are grown here."""

import numpy as np
import pytest
from onnx import helper, numpy_helper

from tests.end_to_end.support import Model, integers, with_model, with_models

FEATURES = 4
MODES = ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"]
# Thresholds and inputs come from one short list, so that ties and special values are common.
VALUES = np.float32([-np.inf, -2, -1e-45, -0.0, 0, 1e-45, 0.1, 1, np.nextafter(1, 2, dtype=np.float32), 3, np.inf])
FIELDS = ["treeids", "nodeids", "modes", "featureids", "values", "missing_value_tracks_true", "truenodeids"]


def rows(count):
    return np.append(VALUES, np.nan)[integers(0, len(VALUES) + 1, count, FEATURES)]


def grow(prefix, trees, targets_of_tree, *, depth=4, lopsided=False, lowest_weight=-1.0):
    """The attributes of random trees. A lopsided tree is one chain of tests for equality."""
    random = np.random.default_rng(trees)
    nodes, votes = [], []

    def add(tree, levels):
        position = len(nodes)
        nodes.append([tree, position, "LEAF", 0, 0.0, 0, 0, 0])
        if levels == 0 or (not lopsided and random.random() < 0.15):
            weights = random.uniform(lowest_weight, 1, len(targets_of_tree(tree))) / trees
            votes.extend([tree, position, *vote] for vote in zip(targets_of_tree(tree), weights, strict=True))
            return position
        test = ["BRANCH_EQ" if lopsided else random.choice(MODES), random.integers(FEATURES), random.choice(VALUES)]
        children = [add(tree, 0 if lopsided else levels - 1), add(tree, levels - 1)]
        nodes[position][2:] = [*(value if isinstance(value, str) else value.item() for value in test)]
        nodes[position] += [int(random.integers(2)), *children]
        return position

    for tree in range(trees):
        add(tree, depth)
    names = [f"nodes_{name}" for name in (*FIELDS, "falsenodeids")]
    names += [f"{prefix}_{name}" for name in ("treeids", "nodeids", "ids", "weights")]
    return dict(zip(names, map(list, [*zip(*nodes, strict=True), *zip(*votes, strict=True)]), strict=True))


def ensemble(operator, attributes, *, element="float", ml_opset=3):
    result = element if operator == "TreeEnsemble" else "float"
    declared, outputs = ("int64[] label, ", "label, y") if "Classifier" in operator else ("", "y")
    text = f"g ({element}[N,F] x) => ({declared}{result}[] y) {{ {outputs} = ai.onnx.ml.{operator}(x) }}"
    proto = Model(text, ml_opset=ml_opset).proto
    proto.graph.node[0].attribute.extend(helper.make_attribute(name, value) for name, value in attributes.items())
    return proto


def regressor(trees, element="float", **attributes):
    return Model(ensemble("TreeEnsembleRegressor", {"n_targets": 1} | trees | attributes, element=element))


def classifier(trees, labels, **attributes):
    return Model(ensemble("TreeEnsembleClassifier", trees | attributes | {"classlabels_int64s": labels}))


def first(tree):
    return [0]


def in_turn(tree):
    return [tree % 3]


def all_three(tree):
    return [0, 1, 2]


@with_models(
    {
        "boosted": regressor(grow("target", 19, first), base_values=[0.5]),
        "double": regressor(grow("target", 9, first), "double"),
        "deep": regressor(grow("target", 10, first, depth=30, lopsided=True)),
    }
)
def test_sums_have_the_bits_of_onnx_runtime(model):
    for count in (1, 15, 16, 17, 150):
        model.check(rows(count), rtol=0, atol=0)
    model.check(rows(0), expected=[np.zeros((0, 1))])
    model.assert_throws(np.zeros((1, 3)), words="the trees read feature 3, but the input has only 3 features")


@with_models(
    {
        "average": regressor(grow("target", 9, all_three), n_targets=3, aggregate_function="AVERAGE"),
        "minimum": regressor(grow("target", 9, in_turn), n_targets=4, aggregate_function="MIN"),
        "maximum": regressor(grow("target", 3, all_three), n_targets=3, aggregate_function="MAX"),
        "softmax": classifier(
            grow("class", 30, in_turn), [7, 5, 9], post_transform="SOFTMAX", base_values=[0.0, 0.1, 0.0]
        ),
        "margin": classifier(grow("class", 9, first), [3, 8], post_transform="LOGISTIC", base_values=[0.1]),
        "probability": classifier(grow("class", 9, first, lowest_weight=0), [3, 8]),
    }
)
def test_targets_and_classes(model):
    model.check(rows(70))


def listed_trees(**changes):
    """Feature 0 in {1, 3, 4} gives 10. Otherwise a test of feature 1, which is also a tree, gives 200 or 3000."""
    attributes = {
        "n_targets": 1,
        "tree_roots": [0, 1],
        "nodes_modes": numpy_helper.from_array(np.uint8([6, 2])),
        "nodes_featureids": [0, 1],
        "nodes_splits": numpy_helper.from_array(np.float64([0, 1 + 1e-12])),
        "membership_values": numpy_helper.from_array(np.float64([4, 1, 3, np.nan])),
        "nodes_missing_value_tracks_true": [1, 0],
        "nodes_trueleafs": [1, 1],
        "nodes_truenodeids": [0, 1],
        "nodes_falseleafs": [0, 1],
        "nodes_falsenodeids": [1, 2],
        "leaf_targetids": [0, 0, 0],
        "leaf_weights": numpy_helper.from_array(np.float64([10, 200, 3000])),
    }
    return ensemble("TreeEnsemble", attributes | changes, element="double", ml_opset=5)


@with_model(listed_trees())
def test_sets_and_shared_nodes(model):
    x = [[1, 1], [2, 1], [3, 2], [3.5, 2], [4, np.nan], [np.nan, 1 + 1e-12]]
    model.check(x, expected=[[[3010], [6000], [210], [400], [3010], [210]]], rtol=0)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"nodes_falseleafs": [0, 0], "nodes_falsenodeids": [1, 0]}, "a tree has a cycle"),
        ({"nodes_truenodeids": [0, 3]}, "'nodes_truenodeids' refers to position 3 of 3"),
        ({"nodes_featureids": [0, -1]}, "a tree reads feature -1"),
        ({"leaf_targetids": [0, 1, 0]}, "a leaf votes for target 1, but there are 1 targets"),
        ({"nodes_trueleafs": [1]}, "'nodes_trueleafs' has 1 elements, but must have 2"),
    ],
)
def test_bad_tables(assert_refused, changes, words):
    assert_refused(listed_trees(**changes), words=words)
