"""What a header promises to the program that includes it."""

import re

import pytest
from onnx import TensorProto, helper

from tests.end_to_end.contract import programs
from tests.end_to_end.contract.examples import AFFINE, dense, mixed
from tests.end_to_end.support import Model
from tests.harness.commands import QUICK_FLAGS, Failure, call

pytestmark = pytest.mark.compiled

VARIANTS = {
    "tuned": [],
    "reference": ["--reference"],
    "blas": ["--blas"],
    "exact": ["--reproducible"],
    "threaded": ["--threads", "--profile"],
    "filed": ["--weights", "safetensors"],
}


def includes(names):
    return "".join(f'#include "{name}.hxx"\n' for name in names)


def affine_is_right(name):
    return f"(SOFIE_{name}::Session().infer(1, std::vector<float>{{1, 1, 1}}.data()) == std::vector<float>{{19, 32}})"


def main_checking(*conditions):
    return f"int main() {{ return {' && '.join(conditions)} ? 0 : 1; }}\n"


def assert_kernels_are_whole(assembly):
    """An operation on vectors that stayed a call would make its kernel many times slower."""
    functions = re.findall(r"^(_Z\w+)[\w.]*:", assembly, re.MULTILINE)
    on_vectors = [name for name in functions if re.search(r"(sse2|avx2|avx512|neon)(3Vec|4Mask)", name)]
    assert on_vectors and [name for name in on_vectors if "3Vec4call" not in name] == []


def write_variants(folder, model):
    programs.write_headers(folder, {name: Model(model.proto, flags=flags) for name, flags in VARIANTS.items()})


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_headers_with_any_options_share_a_source_file_and_a_program(tmp_path, compiler):
    write_variants(tmp_path, AFFINE)
    checks = [affine_is_right(name) for name in VARIANTS]
    first = includes(VARIANTS) * 2 + "bool elsewhere();\n" + main_checking(*checks, "elsewhere()")
    second = includes(reversed(VARIANTS)) + f"bool elsewhere() {{ return {' && '.join(checks)}; }}\n"
    libraries = ["-lopenblas", "-pthread"]
    programs.run(programs.build(tmp_path, first, second, compiler=compiler, flags=QUICK_FLAGS, link_flags=libraries))


@pytest.mark.parametrize(
    "command",
    [
        "g++ -O2",  # Some of its warnings come from the optimiser.
        "g++ -fsyntax-only -std=c++20 -march=native",
        "g++ -fsyntax-only -DSOFIE_PLAIN_CPP",
        "clang++ -fsyntax-only",
        "clang++ -fsyntax-only -std=c++20 -march=native",
    ],
)
def test_no_warnings(tmp_path, command):
    names = list(VARIANTS) if "-fsyntax-only" in command else ["filed"]
    write_variants(tmp_path, mixed())
    uses = "".join(
        f"auto use_{name}(const float* x, const std::int64_t* e) {{"
        f" return SOFIE_{name}::Session().infer(1, 8, 8, x, 3, e); }}\n"
        for name in names
    )
    (tmp_path / "use.cpp").write_text(includes(names) + uses)
    compiler, *flags = command.split()
    call("compile", [compiler, "-std=c++17", *flags, *programs.WARNINGS, "-S", "use.cpp"], tmp_path)
    if "-O2" in flags:
        assert_kernels_are_whole((tmp_path / "use.s").read_text())


@pytest.mark.parametrize("name", VARIANTS)
def test_only_standard_headers_are_used_and_only_guards_are_left(tmp_path, name):
    programs.write_headers(tmp_path, {name: mixed(flags=VARIANTS[name])})
    text = (tmp_path / f"{name}.hxx").read_text()
    included = re.findall(r"^\s*#\s*include\s*(\S+)", text, re.MULTILINE)
    assert included and all(re.fullmatch(r"<[a-z_]+>", header) for header in included)

    def macros(source):
        (tmp_path / "macros.cpp").write_text(source)
        listing = call("compile", ["g++", "-std=c++17", "-dM", "-E", "macros.cpp"], tmp_path)
        return {line.split()[1] for line in listing.splitlines()}

    guards = set(re.findall(r"^#ifndef (\w+)\n#define \1\b", text, re.MULTILINE))
    assert macros(includes([name])) - macros("".join(f"#include {header}\n" for header in included)) <= guards


def test_the_reference_path_is_iso_cpp(tmp_path):
    programs.write_headers(tmp_path, {"plain": mixed()}, "--reference", "--reproducible")
    code = re.sub(r"//.*", "", (tmp_path / "plain.hxx").read_text())
    assert not re.findall(r"__attribute__|__asm__|\basm\b|__builtin_|__restrict", code)
    assert "Gemm_Ref" in code


def test_plain_cpp_stands_in_for_vector_extensions(tmp_path):
    programs.write_headers(tmp_path, {"affine": AFFINE})
    source = includes(["affine"]) + main_checking(affine_is_right("affine"))
    programs.run(programs.build(tmp_path, source, flags=["-DSOFIE_PLAIN_CPP"]))

    def uses_vectors(*flags):
        return "vector_size" in call("compile", ["g++", "-std=c++17", "-E", *flags, "source_0.cpp"], tmp_path)

    assert uses_vectors() and not uses_vectors("-DSOFIE_PLAIN_CPP")


@pytest.mark.parametrize("name", ["tuned", "reference", "blas"])
def test_only_the_blas_path_has_an_outside_symbol(tmp_path, name):
    programs.write_headers(tmp_path, {name: dense(flags=VARIANTS[name])})
    source = includes([name]) + f"int main(int count, char**) {{ SOFIE_{name}::Session().infer(count, nullptr); }}"
    programs.build(tmp_path, source, link_flags=["-lopenblas"] if name == "blas" else [])
    undefined = set(call("link", ["nm", "--undefined-only", "--format=just-symbols", "source_0.o"], tmp_path).split())
    blas = {symbol for symbol in undefined if re.fullmatch(r"(cblas_\w+|[sd][a-z]+_)", symbol)}
    assert ("sgemm_" in blas) if name == "blas" else not blas
    assert not undefined & {"expf", "tanhf", "logf", "erff", "pthread_create"}


def test_the_same_model_gives_the_same_bytes_wherever_it_lies(tmp_path):
    folders = [tmp_path / "here", tmp_path / "somewhere else"]
    for folder in folders:
        folder.mkdir()
        programs.write_headers(folder, {"embedded": mixed(), "filed": mixed(flags=VARIANTS["filed"])})
    for file in ("embedded.hxx", "filed.hxx", "filed.safetensors"):
        assert (folders[0] / file).read_bytes() == (folders[1] / file).read_bytes()


def test_two_plugins_may_have_models_of_one_name(tmp_path):
    retrained = Model(AFFINE.proto)
    retrained.proto.graph.initializer[1].float_data[0] = 110
    plugin = (
        includes(["model"]) + 'extern "C" float first(const float* x) { return SOFIE_model::Session().infer(1, x)[0]; }'
    )
    for name, model in {"old": AFFINE, "new": retrained}.items():
        (tmp_path / name).mkdir()
        programs.write_headers(tmp_path / name, {"model": model})
        programs.build(tmp_path / name, plugin, flags=["-fPIC"], link_flags=["-shared"])
    host = """
        #include <dlfcn.h>
        float first(const char* plugin) {
          const float x[] = {1, 1, 1};
          return reinterpret_cast<float (*)(const float*)>(dlsym(dlopen(plugin, RTLD_NOW | RTLD_GLOBAL), "first"))(x);
        }
        """
    checks = main_checking('first("old/program") == 19', 'first("new/program") == 119')
    programs.run(programs.build(tmp_path, host + checks, link_flags=["-ldl"]))


def test_builds_that_differ_in_a_shared_file_are_refused(tmp_path):
    programs.write_headers(tmp_path, {"old": AFFINE, "new": AFFINE}, "--reference")
    text = (tmp_path / "new.hxx").read_text()
    own_hash, own_sum = (re.findall(pattern, text)[0] for pattern in (r"_MEMORY_HPP (\w+)ULL", r"}, (0x\w+)ULL\);"))
    other_sum = (int(own_sum, 16) - int(own_hash, 16) + 1) % 2**64
    (tmp_path / "new.hxx").write_text(text.replace(own_hash, "0x1").replace(own_sum, hex(other_sum)))
    with pytest.raises(Failure, match="another build of this version"):
        programs.build(tmp_path, includes(["old", "new"]))

    old = includes(["old"]) + f"bool old() {{ return {affine_is_right('old')}; }}"
    new = includes(["new"]) + main_checking(affine_is_right("new"))
    programs.run(programs.build(tmp_path, new, flags=["-O1"]))
    with pytest.raises(Failure, match="different builds of one version"):
        call("threw", [programs.build(tmp_path, old, new, flags=["-O1"])])


def test_names_that_mean_something_in_cpp(tmp_path):
    names = ["int", "errno", "NULL", "assert", "linux", "std", "Session", "run", "size_t", "a.b", "a/b", "a_b", "1st"]
    names += ["__x", "_X", "ünï", "*/ end", "line\nbreak", "slash\\", 'quote"', "??/", "%s{}"]

    def value(name, extent):
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, [extent])

    # Each name serves as a dimension, a node, and once as an input and once as an output.
    def negations(inputs, outputs):
        nodes = [helper.make_node("Neg", [x], [y], name) for x, y, name in zip(inputs, outputs, names, strict=True)]
        graph = helper.make_graph(nodes, "*/", list(map(value, inputs, names)), list(map(value, outputs, names)))
        return Model(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)]))

    plain = [f"t{index}" for index in range(len(names))]
    programs.write_headers(tmp_path, {"int": negations(names, plain), "1st": negations(plain, names)})
    arguments = ", ".join(["1, &one"] * len(names))
    checks = [f"SOFIE_{name}::Session().infer({arguments}).back()[0] == -1" for name in ("int", "1st")]
    source = "#include <cassert>\n#include <cerrno>\n" + includes(["int", "1st"]) + "const float one = 1;\n"
    programs.run(programs.build(tmp_path, source + main_checking(*checks), flags=["-std=gnu++17"]))


def test_dimensions_are_described_as_in_sofie(tmp_path):
    programs.write_headers(tmp_path, {"affine": AFFINE, "fixed": Model(AFFINE.proto, flags=["--dim", "N=4"])})
    checks = main_checking(
        "hasDynamicInputTensors && !SOFIE_fixed::hasDynamicInputTensors",
        "inputTensorDims.size() == 1 && inputTensorDims[0].size == 2 && inputTensorDims[0].data[1].dim == 3",
        'std::string(dim_x[0].name) == "N" && dim_x[0].kind != dim_x[1].kind',
        "SOFIE_fixed::outputTensorDims[0].total_size() == 8",
    )
    programs.run(programs.build(tmp_path, includes(["affine", "fixed"]) + "using namespace SOFIE_affine;\n" + checks))


def test_a_header_can_be_read(tmp_path):
    model = dense()
    for index, node in enumerate(model.proto.graph.node):
        node.name = f"layer_{index}"
    programs.write_headers(tmp_path, {"tagger": model})
    text = (tmp_path / "tagger.hxx").read_text()
    top = text[: text.index("\n#")]
    assert all(words in top for words in ("tagger.onnx", "67", "energy", "SOFIE_tagger::Session", ".run("))
    assert all(node.name in text for node in model.proto.graph.node)


def test_the_profile_names_the_nodes(tmp_path):
    model = Model(AFFINE.proto, flags=["--profile"])
    model.proto.graph.node[0].name = "the_product"
    programs.write_headers(tmp_path, {"affine": model})
    source = """
        #include <cstdio>
        #include "affine.hxx"
        int main() {
          SOFIE_affine::Session session;
          session.infer(100, std::vector<float>(300).data());
          std::fputs(session.profile_report().c_str(), stdout);
        }
        """
    report = programs.run(programs.build(tmp_path, source))
    assert "the_product" in report and "GFLOP/s" in report
