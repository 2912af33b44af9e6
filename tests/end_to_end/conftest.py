"""End-to-end tests: a test shows its model, which is generated, compiled and run on every kernel path.

    from tests.end_to_end.support import Model, integers, normal, with_model, with_models

    @with_model("g (float[N,3] x, int64[K] i) => (float[K,4] y) { t = Gather(x, i)  y = MatMul(t, w) }",
                opset=13, weights={"w": normal(3, 4)}, blas=True)
    def test_rows_are_gathered_and_multiplied(model):
        for rows in (1, 17):
            model.check(normal(rows, 3), integers(0, rows, 5))              # Against ONNX Runtime.
        model.check(np.zeros((1, 3)), [0], expected=[[[0, 0, 0, 0]]], rtol=0)
        model.assert_throws(normal(2, 3), [2], words=["Gather", "out of range"])

    @with_models({op: Model(f"g (float[N] x) => (float[N] y) {{ y = {op}(x) }}") for op in ("Exp", "Tanh")})
    def test_function(model):
        model.check(normal(33))

    def test_wrong_axis(assert_refused):
        assert_refused("g (float[2] x) => (float[2] y) { y = Softmax<axis = 3>(x) }", words="axis 3", opset=13)

Declare the rank of each input and the element type of each output; `float[] y` leaves a shape open. The calls of one
test go to the same Session. All models of a module are compiled together, in one source file per path.

`tools/python -m pytest --evaluator` runs the models through the compiler's evaluator instead, which compiles nothing.
It skips the tests that are marked `compiled`, and the models that have `flags`.

The tuned path also runs on each narrower instruction set of x86, and without the sets' extensions, unless the model has
other `flags` than `ARITHMETIC_FLAGS`. In `NEON_MODULES`, and with `--neon` in all, it runs on AArch64 under qemu too.
`--emulate NAME` adds an emulated x86 processor, and `--emulate all` every one. Optimised code runs much faster there:
`--tuned-compiler 'clang++ -O2'`.

`--cuda`, or the mark `cuda` on a module, takes the CUDA paths in emulation. They must give the CPU's bits too. That
keeps them off the tensor cores, which a module with the mark `tensor_cores` takes instead.
"""

import numpy as np
import onnx
import pytest

from tests.end_to_end.support import BuiltModel, Model, assert_failure
from tests.harness.backends import Compiled, Evaluated, Job, compile_for, compile_together, emulate
from tests.harness.commands import QUICK_FLAGS, Compiler, Failure, generate
from tests.harness.cuda import EMULATOR
from tests.harness.emulation import ARM_PROCESSORS, X86_PROCESSORS, compiler_for, x86_processors
from tests.harness.instruction_sets import IS_X86, has_extensions, native_sets, plain_sets
from tests.harness.shim import Signature, element_type, graph_inputs, has_plain_tensors

# The flags of each path.
PATHS = {"tuned": (), "reference": ("--reference",), "blas": ("--blas",)}
CUDA_PATHS = {
    "cpu": ("--reproducible",),
    "cuda": ("--target", "cuda", "--reproducible"),
    "blas": ("--target", "cuda", "--blas"),
}
TENSOR_PATHS = {"tensor": ("--target", "cuda")}
# Together, these reach every vector kernel.
NEON_MODULES = {
    "fast_paths",
    "attention",
    "byte_products",
    "bytes",
    "classical",
    "convolution",
    "doubles",
    "elementwise",
    "indexing",
    "narrow_weights",
    "normalizations",
    "pooling",
    "products",
    "products_and_indices",
    "quantization",
    "reductions",
    "windows",
}
ARITHMETIC_FLAGS = {"--as-written", "--precision"}
WARNINGS = ("-Wall", "-Wextra", "-Wpedantic", "-Werror")


def pytest_report_header():
    return f"x86 instruction sets that this CPU can test: {', '.join(native_sets() + plain_sets()) or 'none'}"


def pytest_addoption(parser):
    parser.addoption("--neon", action="store_true", help="also run every model on AArch64, under qemu")
    parser.addoption(
        "--emulate", action="append", default=[], choices=[*X86_PROCESSORS, "all"], help="also run models there"
    )
    parser.addoption("--tuned-compiler", default="g++ -O0", help="for the tuned path on x86, with its flags")
    parser.addoption("--cuda", action="store_true", help="run models as CUDA, in emulation")
    parser.addoption("--evaluator", action="store_true", help="run models through the evaluator and compile nothing")
    parser.addoption("--long", action="store_true", help="also run the tests that are marked `long`")


def pytest_configure(config):
    config.addinivalue_line("markers", "compiled: needs sofie-gen itself, so --evaluator skips it")
    config.addinivalue_line("markers", "long: compiles for a long time, so it runs only with --long")
    config.addinivalue_line("markers", "cuda: the models of this module run as CUDA, in emulation")
    config.addinivalue_line("markers", "tensor_cores: the same, but without --reproducible")


def declared_model(item):
    return item.callspec.params.get("model") if hasattr(item, "callspec") else None


def pytest_runtest_setup(item):
    if item.get_closest_marker("long") and not item.config.getoption("long"):
        pytest.skip("takes long: run tools/test --long")
    model = declared_model(item)
    if item.config.getoption("evaluator") and (item.get_closest_marker("compiled") or (model and model.flags)):
        pytest.skip("needs generated code")


@pytest.fixture(scope="module")
def module_runners(request, tmp_path_factory):
    """For each Model of the module's selected tests, its runners by path."""
    declared = (declared_model(item) for item in request.session.items if item.module is request.module)
    folder = tmp_path_factory.mktemp("models")
    models = dict.fromkeys(filter(None, declared))
    files = {model: model.save(folder / f"model_{index}.onnx") for index, model in enumerate(models)}
    if request.config.getoption("evaluator"):
        return {model: {"evaluator": Evaluated(file, folder)} for model, file in files.items()}

    runners = {model: {} for model in models}
    is_cuda = request.config.getoption("cuda") or request.node.get_closest_marker("cuda")
    with_neon = request.config.getoption("neon") or request.path.stem.removeprefix("test_") in NEON_MODULES
    emulated = x86_processors(request.config.getoption("emulate"))
    paths = TENSOR_PATHS if request.node.get_closest_marker("tensor_cores") else CUDA_PATHS if is_cuda else PATHS
    for path, flags in paths.items():
        chosen = [model for model in models if path != "blas" or model.blas]
        chosen = [model for model in chosen if path in ("tuned", "tensor") or "bf16" not in model.flags]
        narrows = path == "tuned" and IS_X86
        jobs = [
            Job(
                files[m],
                Signature.declared(m.proto),
                flags + m.flags,
                not m.random,
                threads=3 if "--threads" in m.flags else 0,
                narrows=narrows and is_usual(m),
            )
            for m in chosen
        ]
        command = str(EMULATOR) if "cuda" in flags else Compiler.command
        command, *options = request.config.getoption("tuned_compiler").split() if narrows else (command, *QUICK_FLAGS)
        compiler = Compiler(command, (*options, *WARNINGS))
        built = compile_together(jobs, compiler, folder := tmp_path_factory.mktemp(path))
        others = on_other_instruction_sets(jobs, built, folder, with_neon, emulated)
        for model, runner, more in zip(chosen, built, others, strict=True):
            runners[model] |= {path: runner} | more
    return runners


def is_usual(model):
    return {flag.partition("=")[0] for flag in model.flags if flag.startswith("--")} <= ARITHMETIC_FLAGS


def on_other_instruction_sets(jobs, built, folder, with_neon, emulated):
    """For each job of `compile_together`, more runners by path."""
    jobs, built = ({f"m{i}": each for i, each in enumerate(many)} for many in (jobs, built))
    others = {name: {} for name in jobs}
    narrowing = [name for name, job in jobs.items() if job.narrows and isinstance(built[name], Compiled)]
    extended = {name for name in narrowing if has_extensions(folder / f"{name}.hxx")}
    for name in narrowing:
        sets = native_sets()[:-1] + (plain_sets() if name in extended else [])
        others[name] |= {isa: built[name].narrowed_to(isa) for isa in sets}

    plain = {name: jobs[name] for name in narrowing if has_plain_tensors(onnx.load(jobs[name].model))}
    if plain and with_neon:
        compiler = compiler_for("neon", Compiler(flags=("-O0", *WARNINGS)))
        for name, runners in compile_for(list(ARM_PROCESSORS), compiler, plain, folder / "on_arm").items():
            others[name] |= runners if name in extended else {"neon": runners["neon"]}
    if plain and emulated:
        objects = {built[name].object_file for name in plain}
        for name, runners in emulate(emulated, Compiler(), objects, plain, folder / "on_x86").items():
            others[name] |= runners
    return others.values()


@pytest.fixture
def model(request, module_runners):
    runners = module_runners[request.param]
    yield BuiltModel(request.param, runners)
    for runner in runners.values():
        runner.close()


@pytest.fixture
def assert_refused(request, tmp_path):
    """Takes the arguments of Model, and `words`: a phrase of the message, or a list of phrases."""

    def zeros(value):
        shape = [dim.dim_value if dim.HasField("dim_value") else 2 for dim in value.type.tensor_type.shape.dim]
        return np.zeros(shape, element_type(value) if element_type(value).kind != "O" else np.float32)

    def check(source, words, **options):
        __tracebackhide__ = True
        model = Model(source, **options)
        file = model.save(tmp_path / "model.onnx")
        with pytest.raises(Failure) as caught:
            if request.config.getoption("evaluator"):
                Evaluated(file, tmp_path).run([zeros(value) for value in graph_inputs(model.proto)])
            else:
                generate(file, tmp_path / "model.hxx", model.flags)
        # The folder is named after the test, whose name may hold the very words.
        assert_failure(Failure(caught.value.stage, caught.value.message.replace(str(tmp_path), "")), "refused", words)

    return check
