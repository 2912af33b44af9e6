"""A plain #include has the interpreter optimise the model, and leaves the user's code as the user set it."""

from pathlib import Path

import pytest

from tests.end_to_end.packages.users_project import run
from tests.end_to_end.root.support import NEEDS_ROOT, PROBE, TELLTALE, prompt, python, quiet_output, scaling
from tests.end_to_end.support import Model
from tests.harness.commands import generate

pytestmark = NEEDS_ROOT

CALLS = """
#include <sofie_gen/rdataframe.hpp>
#include "first.hxx"
#include "second.hxx"

const SOFIE_second::Session global;
const float x[1] = {}, early = global({x, {1}}).y[0];

void calls() {
  SOFIE_first::Session session;
  float into[1], done[1];
  session.run_into({x, {1}}, {into, 1});
  doInfer(session, x, done);
  const sofie_gen::Model<SOFIE_first::Session> model;
  printf("model %g %g %g %g %g %g, user %d\\n", early, session.run({x, {1}}).y[0], session.infer(x)[0], into[0],
         done[0], model(0.5)[0], IS_OPTIMISED);
}
"""
ONLY_THE_MODEL = "model 1 1 1 1 1 1, user 0"


@pytest.fixture(autouse=True)
def headers(as_a_user):
    """Two models that give 1 if they were optimised."""
    Path("probe.hpp").write_text(PROBE + "inline void tell(const float*, float* y) { *y = IS_OPTIMISED; }\n")
    flags = ["--include", "probe.hpp", "--custom-op", "test.Tell(float[1]) => (float[1]) = tell"]
    for name in ("first", "second"):
        generate(Model(TELLTALE).save(Path("tell.onnx")), Path(f"{name}.hxx"), flags)
    Path("calls.C").write_text(CALLS)


@pytest.mark.parametrize(("pragma", "user"), [("", 0), ("#pragma cling optimize(3)", 1)], ids=["default", "own pragma"])
def test_a_macro_keeps_its_own_level(pragma, user):
    Path("calls.C").write_text(pragma + CALLS)
    assert quiet_output("root", "-l", "-b", "-q", "calls.C").endswith(f"model 1 1 1 1 1 1, user {user}")


def test_later_inputs_keep_their_level_and_call_optimised_code():
    later = 'void later() { printf("later %d\\n", IS_OPTIMISED); }'
    output = prompt('#include "first.hxx"', '#include "second.hxx"', '#include "calls.C"', "calls()", later, "later()")
    assert output.splitlines() == [ONLY_THE_MODEL, "later 0"]


def test_pyroot_calls_optimised_code():
    script = """
        import ROOT, numpy as np
        ROOT.gInterpreter.Declare('#include "first.hxx"')
        ROOT.gInterpreter.Declare("int user() { return IS_OPTIMISED; }")
        print(*ROOT.SOFIE_first.Session().infer(np.float32([0])), ROOT.user())"""
    assert python(script) == "1.0 0"


def test_threads_may_make_the_first_calls():
    Path("threads.C").write_text("""#include <sofie_gen/rdataframe.hpp>
        #include "first.hxx"
        const sofie_gen::Model<SOFIE_first::Session> model;
        void threads() {
          float x = 0, y[2] = {};
          std::thread one([&] { y[0] = model.session()({&x, {1}}).y[0]; }), two([&] { y[1] = model(x)[0]; });
          one.join(), two.join();
          ROOT::EnableImplicitMT(2);
          printf("%g %g %g\\n", y[0], y[1], *ROOT::RDataFrame(1000).Define("y", "model(rdfentry_)[0]").Sum("y"));
        }""")
    assert prompt(".x threads.C") == "1 1 1000"


def test_aclic_compiles_a_macro_with_a_header():
    generate(scaling("scale.onnx", 2), Path("scale.hxx"), ["--reference"])
    Path("compiled.C").write_text("""#include "scale.hxx"
        void compiled() { const float x = 7; printf("%g\\n", SOFIE_scale::Session().infer(1, &x)[0]); }""")
    interpreted = 'const float x = 4; printf("%g\\n", SOFIE_scale::Session().infer(1, &x)[0]);'
    assert run("root", "-l", "-b", "-q", "-e", ".x compiled.C+", "-e", interpreted + "0;").split() == ["14", "8"]
