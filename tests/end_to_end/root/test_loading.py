"""sofie_gen::load and sofie_gen.root.load. All tests share a cache, so each of their few models is compiled once."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.end_to_end.root.support import NEEDS_ROOT, PROBE, TELLTALE, prompt, python, scaling
from tests.end_to_end.support import Model

pytestmark = NEEDS_ROOT

MODEL, CHANGED = "Ana's models/scale.onnx", "retrained/scale.onnx"
START = ["#include <sofie_gen/root.hpp>", "const float x = 7;"]
SHOW = 'printf("%g\\n", SOFIE_{}::Session().infer(1, &x)[0]);'


@pytest.fixture(autouse=True)
def models(as_a_user):
    scaling(MODEL, 2)
    scaling(CHANGED, 3)


def attempt(arguments):
    return f"try {{ sofie_gen::load({arguments}); }} catch (const std::exception& e) {{ puts(e.what()); }}"


def libraries():
    return {file: file.stat().st_mtime_ns for file in Path(os.environ["SOFIE_GEN_CACHE"]).glob("*/lib*.so")}


def test_processes_that_start_together_share_one_library(monkeypatch, tmp_path):
    monkeypatch.setenv("SOFIE_GEN_CACHE", str(tmp_path / "new/cache"))
    lines = [*START, f'sofie_gen::load("{MODEL}");', SHOW.format("scale")]
    command = ["root", "-l", "-b", "-q", *(word for line in lines for word in ("-e", line))]
    jobs = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    assert [job.communicate()[0].split() for job in jobs] == [["14"]] * 3
    built = libraries()
    assert len(built) == 1
    script = f"""
        import numpy as np, sofie_gen.root
        print(*sofie_gen.root.load({MODEL!r}).Session().infer(1, np.float32([7])))"""
    assert python(script) == "14.0"
    assert libraries() == built


def test_the_users_settings_stay():
    Path("probe.hpp").write_text(PROBE)
    settings = (
        'printf("%d|%s|%s|%s|%s|%d\\n", IS_OPTIMISED, gInterpreter->GetIncludePath(), gSystem->GetDynamicPath(), '
        "gSystem->GetFlagsOpt(), gSystem->GetBuildDir(), ROOT::IsImplicitMTEnabled());"
    )
    lines = [*START, '#include "probe.hpp"', settings, f'sofie_gen::load("{MODEL}");', settings]
    before, after = prompt(*lines).splitlines()
    assert before == after
    assert after.startswith("0|")


def test_a_macro_loads_a_model_for_its_data_frame():
    Path("analysis.C").write_text(f"""#include <sofie_gen/root.hpp>
        void analysis() {{
          ROOT::EnableImplicitMT(2);
          sofie_gen::load("{MODEL}");
          gInterpreter->Declare("const sofie_gen::Model<SOFIE_scale::Session> model;");
          printf("%g\\n", *ROOT::RDataFrame(1000).Define("y", "model(3.5)[0]").Sum<float>("y") + 0.0);
        }}""")
    assert prompt(".x analysis.C") == "7000"


def test_a_macro_that_uses_a_loaded_model_runs_again():
    Path("again.C").write_text(f"void again() {{ {SHOW.format('scale')} }}")
    assert prompt(*START, f'sofie_gen::load("{MODEL}");', *[".x again.C"] * 3).split() == ["14"] * 3


def test_a_changed_model_is_never_taken_for_the_old_one():
    first, second, renamed = f'"{MODEL}"', f'"{CHANGED}"', f'"{CHANGED}", {{"--name", "other"}}'
    lines = [
        attempt(first),
        attempt(first),
        attempt(second),
        attempt(renamed),
        SHOW.format("scale"),
        SHOW.format("other"),
    ]
    refusal, *results = prompt(*START, *lines).splitlines()
    assert "another model or header in SOFIE_scale" in refusal
    assert results == ["14", "21"]


def test_a_changed_custom_operator_is_never_taken_for_the_old_one():
    Model(TELLTALE).save(Path("tell.onnx"))
    script = """
        import pathlib, sofie_gen.root
        header = pathlib.Path("tell.hpp").resolve()
        flags = ["--include", str(header), "--custom-op", "test.Tell(float[1]) => (float[1]) = tell"]
        for number in 1, 1, 2:
            header.write_text(f"inline void tell(const float*, float* y) {{ *y = {number}; }}")
            try:
                print(sofie_gen.root.load("tell.onnx", flags=flags).__name__)
            except sofie_gen.Error as error:
                print(error)"""
    first, again, changed = python(script).splitlines()[:3]
    assert first == again == "SOFIE_tell"
    assert "another model or header in SOFIE_tell" in changed


def test_each_failure_names_its_cause():
    def with_variable(name, value):
        return [f'gSystem->Setenv("{name}", "{value}");', attempt(f'"{MODEL}"'), f'gSystem->Unsetenv("{name}");']

    lines = [attempt('"absent.onnx"'), attempt(f'"{MODEL}", {{"--target", "cuda"}}')]
    lines += with_variable("CXX", "no-such-compiler") + with_variable("SOFIE_GEN_CACHE", f"{MODEL}/cache")
    output = prompt(*START, *lines, *with_variable("SOFIE_GEN_PYTHON", "false"))
    for words in ("absent.onnx", "for the CPU", "'no-such-compiler'", "cannot write to the cache", "Python package"):
        assert words in output


def test_a_cache_that_has_the_model_is_only_read():
    script = f"import sofie_gen.root; sofie_gen.root.load({MODEL!r})"
    python(script)
    cache = Path(os.environ["SOFIE_GEN_CACHE"])
    before = {path: path.stat().st_mtime_ns for path in [cache, *cache.rglob("*")]}
    python(script)
    assert {path: path.stat().st_mtime_ns for path in [cache, *cache.rglob("*")]} == before


def test_dask_workers_need_neither_the_package_nor_a_compiler_nor_the_cache():
    Path("cluster.py").write_text(f"""if __name__ == "__main__":
        import os, distributed, ROOT, sofie_gen.root

        def total():
            return ROOT.RDataFrame(100, executor=client, npartitions=4).Define("y", "model(3.5)[0]").Sum("y").GetValue()

        def make_bare():
            import sys
            sys.modules["sofie_gen"] = None
            os.environ.update(PATH="", SOFIE_GEN_CACHE="/nowhere")

        options = dict(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
        with distributed.Client(**options) as client:
            client.register_worker_callbacks(make_bare)
            sofie_gen.root.load({MODEL!r}, client=client)
            ROOT.RDF.Distributed.DistributeCppCode("const sofie_gen::Model<SOFIE_scale::Session> model;")
            totals = [total(), total()]
            client.restart()
            print("totals", *totals, total())

            client.run(lambda: __import__("ROOT").gInterpreter.Declare("namespace SOFIE_other {{}}"))
            try:
                sofie_gen.root.load({CHANGED!r}, name="other", client=client)
            except RuntimeError as error:
                print(error)""")
    output = subprocess.run([sys.executable, "cluster.py"], stdout=subprocess.PIPE, text=True, timeout=600).stdout
    assert "totals 700.0 700.0 700.0" in output
    assert "on a Dask worker: sofie_gen: this process has another model" in output
