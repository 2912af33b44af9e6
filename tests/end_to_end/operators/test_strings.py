"""Strings, against ONNX Runtime."""

import itertools

import numpy as np
import onnx
import pytest

from tests.end_to_end.support import Model, normal, with_model, with_models

pytestmark = pytest.mark.compiled

WORDS = ["", "a", "ab", "Ab", "b", "é", "ÉTÉ", "日本語", "a b", "😀"]


def with_nodes(signature, nodes, opset=21):
    """For attributes that the text syntax cannot spell. Each node is (operator, attributes), on the input x."""
    model = Model(f'<ir_version: 11, opset_import: ["" : {opset}, "com.microsoft" : 1]> g {signature} {{}}')
    for (operator, attributes), output in zip(nodes, model.proto.graph.output, strict=True):
        domain, _, name = operator.rpartition(".")
        model.proto.graph.node.append(onnx.helper.make_node(name, ["x"], [output.name], domain=domain, **attributes))
    return model


def outputs(element, count):
    return "(" + ", ".join(f"{element}[] y{i}" for i in range(count)) + ")"


@with_model("""g (string[N,1] a, string[M] b) => (string[] both, bool[] same, string[] end, string[] padded, int64[] n)
    <string[1,1] colon = {": "}, int64[4] pads = {0, 1, 0, 0}, int64[1] last = {-1}, string none = {"none"}> {
    named = StringConcat(a, colon)
    both = StringConcat(named, b)
    same = Equal(a, b)
    chosen = Where(same, none, both)
    wide = Concat<axis = 1>(a, chosen, named, a)
    turned = Transpose(wide)
    end = Gather<axis = 1>(turned, last)
    padded = Pad(wide, pads, none)
    n = Shape(padded)
}""")
def test_strings_of_several_origins_are_joined_compared_and_moved(model):
    for a, b in (WORDS, WORDS[::-1]), ([""], [""]), (["x" * 70000], ["", "y"]):
        wide = [[x, *("none" if x == y else f"{x}: {y}" for y in b), f"{x}: ", x] for x in a]
        expected = [[f"{x}: {y}" for y in b] for x in a], [[x == y for y in b] for x in a], [[x] for x in wide[-1]]
        model.check([[x] for x in a], b, expected=[*expected, [["none", *row] for row in wide], [len(a), len(b) + 4]])


@with_model("""g (string[N] x, int64 turns, bool c) => (string[] grown, string[] either, string[] all) {
    empty = SequenceEmpty<dtype = 8>()
    grown, history = Loop<body = b (int64 i, bool go, string[N] s, seq(string[N]) past)
                                   => (bool on, string[N] longer, seq(string[N]) more) {
        on = Identity(go)
        mark = Constant<value_string = "+">()
        longer = StringConcat(s, mark)
        more = SequenceInsert(past, longer)
    }>(turns, , x, empty)
    all = ConcatFromSequence<axis = 0>(history)
    either = If<then_branch = t () => (string[] r) { r = Constant<value_strings = ["yes", "ja"]>() },
                else_branch = e () => (string[] r) { r = Identity(grown) }>(c)
}""")
def test_strings_pass_through_loops_and_branches(model):
    model.check(["a", "", "é"], 3, True)
    model.check(["b"], 1, False)


@with_model("""g (seq(string[K]) s, string[N] x) => (seq(string[K]) named, string joined) <string start = {">"}> {
    named = SequenceMap<body = b (string[K] each) => (string[K] y) { y = StringConcat(start, each) }>(s)
    joined = Scan<num_scan_inputs = 1, body = c (string a, string b) => (string y) { y = StringConcat(a, b) }>(start, x)
}""")
def test_strings_are_mapped_and_scanned(model):
    model.check([["a", "é"], [], ["c"]], ["x", "", "yz"], expected=[[[">a", ">é"], [], [">c"]], ">xyz"])
    model.check([], [], expected=[[], ">"])


@with_model("""g (string[N] x) => (string[] y, int64[] firsts, int64[] codes, int64[] counts, string[] hot)
    <int64 depth = {3}, string[2] marks = {"-", "×"}> {
    y, firsts, codes, counts = Unique(x)
    hot = OneHot(codes, depth, marks)
}""")
def test_unique_strings(model):
    model.check([*WORDS[::-1], *WORDS[2:6]])


SPLITS = ["", 'delimiter = ""', 'delimiter = "-"', 'delimiter = "--"', "maxsplit = 0", "maxsplit = 1"]
SPLITS += ['delimiter = "-", maxsplit = 2']


@with_model(
    f"g (string[N] x) => ({', '.join(f'string[] y{i}, int64[] n{i}' for i in range(len(SPLITS)))}) {{"
    + "".join(f" y{i}, n{i} = StringSplit{f'<{given}>' if given else ''}(x)" for i, given in enumerate(SPLITS))
    + "}"
)
def test_splitting(model):
    model.check(["".join(letters) for size in range(6) for letters in itertools.product("é- ", repeat=size)])
    model.check(["", ""])


PATTERNS = [
    *["", "a", "a*", "a+b?", "(a|b)*a", "(?:ab|a)(b|)", "a{2}", "a{1,2}?b{2,}", "a{,2}", "(a*)*b", "(?P<n>a)+|é"],
    *[".", ".*", "(?s).+", "[^a]+", "[]a-]*", r"[\w-]+", r"[^\W\d]+", "[[:upper:][:^alpha:]]*", r"\s\S", r"\D\d"],
    *[r"[\x{e0}-\x{ff}]\x61", r"\n\-", "^a$", r"(?m)a$\n^.", r"a$\n", r"\Aa*\z", r".*\b.\b.*", r".\B.", "(^a|b)+"],
    *["(?i)k+", "(?i:a)a", "a(?i)a|b", "(?i)[^k]", r"(?i)\W", "(?i)a(?-i)a"],
]


@with_models(
    {
        "patterns": with_nodes(
            f"(string[N] x) => {outputs('bool', len(PATTERNS))}", [("RegexFullMatch", {"pattern": p}) for p in PATTERNS]
        )
    }
)
def test_regular_expressions(model):
    letters = "abAk\u212a1é -]\n"
    model.check(["a{,2}", *("".join(word) for size in range(5) for word in itertools.product(letters, repeat=size))])


@pytest.mark.parametrize(
    ("pattern", "words"),
    [
        (r"\pL", r"the escape '\p' is not supported"),
        (r"(a)\1", r"the escape '\1' is not supported"),
        ("(?i)é", "beyond ASCII"),
        ("(?=a)", "must be followed by"),
        ("(a", "has no ')'"),
        ("[a", "ends within brackets"),
        ("a**", "nothing to repeat"),
        ("[z-a]", "ends before it starts"),
        (".*a.{30}", "too large"),
    ],
)
def test_a_pattern_is_refused_rather_than_guessed(assert_refused, pattern, words):
    model = with_nodes("(string[N] x) => (bool[] y)", [("RegexFullMatch", {"pattern": pattern})])
    assert_refused(model.proto, words=["RegexFullMatch", words])


TEXT_NODES = [
    ("StringNormalizer", {"case_change_action": action, "locale": "C.utf8", **more})
    for action in ("NONE", "LOWER", "UPPER")
    for more in ({}, {"stopwords": ["AB", "été"]}, {"stopwords": ["ab", "ÉTÉ"], "is_case_sensitive": 1})
]
TEXT_NODES += [
    ("com.microsoft.Tokenizer", {"tokenexp": pattern, "mark": mark, "mincharnum": shortest, "pad_value": "#"})
    for pattern, mark, shortest in [("[a-zA-Z0-9_]+", 0, 1), (r"\b\w\w+\b|[^ ]", 1, 2), (".", 1, 1)]
]


@with_models({"text": with_nodes(f"(string[N] x) => {outputs('string', len(TEXT_NODES))}", TEXT_NODES)})
def test_normalising_and_tokenising(model):
    model.check([*WORDS, "Straße ıſȺ", "one, two2 x\ny"])
    model.check(["ab", "ÉTÉ"])
    model.check([""])


@with_model("""g (float[N] f, int64[N] i, string[M] s, string[K] t) => (string[] a, string[] b, double[] c, int32[] d) {
    a = Cast<to = 8>(f)  b = CastLike(i, s)  c = Cast<to = 11>(s)  d = Cast<to = 6>(t)
}""")
def test_casts(model):
    floats, ints = [np.nan, np.inf, -np.inf, 0.1, -0.0, 1e10, 3e-40], [0, 1, -1, 2**63 - 1, -(2**63), 7, 10]
    model.check(floats, ints, ["3.14", " +1e-5", "-INF", "+Inf", "nAn", "100"], ["-7", "100.5", "+3"], rtol=0)
    for real, whole in ("", "1"), ("1,5", "1"), ("1e999", "1"), ("1", "1e3"):
        model.assert_throws([], [], [real], [whole], words=["Cast", "not a number"])


LABELS = 'classlabels_strings = ["muon", "π", ""]'


@with_model(f"""g (float[N,2] x) => (string[] linear, string[] binary, string[] svm, string[] tree, string[] taken) {{
    linear, a = ai.onnx.ml.LinearClassifier<{LABELS}, coefficients = [1.0, 0.0, 0.0, 1.0, -1.0, -1.0],
                                            intercepts = [0.0, 0.0, 0.0]>(x)
    binary, b = ai.onnx.ml.LinearClassifier<classlabels_strings = ["no", "yes"], coefficients = [1.0, 1.0],
                                            intercepts = [0.0]>(x)
    svm, c = ai.onnx.ml.SVMClassifier<{LABELS}, vectors_per_class = [1, 1, 1], rho = [0.0, 0.0, 0.0],
        support_vectors = [1.0, 0.0, 0.0, 1.0, -1.0, -1.0], coefficients = [1.0, -1.0, -1.0, 1.0, 1.0, -1.0],
        kernel_type = "RBF", kernel_params = [0.5, 0.0, 0.0]>(x)
    tree, d = ai.onnx.ml.TreeEnsembleClassifier<{LABELS}, nodes_treeids = [0, 0, 0], nodes_nodeids = [0, 1, 2],
        nodes_featureids = [1, 0, 0], nodes_modes = ["BRANCH_LEQ", "LEAF", "LEAF"], nodes_values = [0.0, 0.0, 0.0],
        nodes_truenodeids = [1, 0, 0], nodes_falsenodeids = [2, 0, 0], class_treeids = [0, 0, 0],
        class_nodeids = [1, 2, 2], class_ids = [1, 0, 2], class_weights = [1.0, 0.25, 0.75]>(x)
    classes = Constant<value_strings = ["e", "mu", "tau"]>()
    best = ArgMax<axis = 1>(a)
    taken = ai.onnx.ml.ArrayFeatureExtractor(classes, best)
}}""")
def test_class_labels(model):
    model.check(normal(40, 2))


@pytest.mark.parametrize(
    ("node", "words", "flags"),
    [
        ("y = Add(x, x)", "input 'x' holds strings", ()),
        ("y = Concat<axis = 0>(x, i)", "input 'i' must hold strings", ()),
        ("y = Gather(i, x)", "input 'i' must hold strings", ()),
        ('y = ScatterElements<reduction = "add">(x, i, x)', "the reduction 'add' is not supported for strings", ()),
        ('y = StringNormalizer<case_change_action = "UPPER", locale = "tr_TR">(x)', "the locale 'tr_TR'", ()),
        ("y = Cast<to = 8>(i)", "only on the CPU", ("--target", "cuda")),
    ],
)
def test_refusals(assert_refused, node, words, flags):
    assert_refused(f"g (string[N] x, int64[N] i) => (string[] y) {{ {node} }}", words=words, flags=flags)
