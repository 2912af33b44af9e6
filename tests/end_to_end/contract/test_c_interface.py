"""--c-interface, as a strict C program sees it. The manual's C and Fortran examples are run by test_manual.py."""

import json

import pytest

from tests.end_to_end.contract import programs
from tests.end_to_end.support import Model
from tests.harness.commands import Compiler, call

pytestmark = pytest.mark.compiled

MODEL = "g (float[N,2] x, int64 i) => (float[N] EOF, bool[N,2] nan) { EOF = Gather<axis = 1>(x, i)  nan = IsNaN(x) }"
PROGRAM = r"""
    #include <stdio.h>
    #include "net_c.h"
    static sofie_net_session* session;
    static void try(sofie_tensor x, int64_t index) {
      const sofie_tensor in[2] = {x, {&index, SOFIE_INT64, 0, {0}}};
      sofie_tensor out[2];
      if (sofie_net_run(session, in, out) != 0) puts(sofie_net_error());
      else printf("%g %d %d %d\n", ((const float*)out[0].data)[1], out[1].type, out[1].rank, (int)out[1].shape[1]);
    }
    int main(void) {
      const float x[] = {1, 2, 3, 4};
      const sofie_tensor good = {x, SOFIE_FLOAT, 2, {2, 2}};
      puts(sofie_net_signature());
      if (!(session = sofie_net_create("missing"))) puts(sofie_net_error());
      try(good, 0);
      if (!sofie_net_create_from_memory("short", 5)) puts(sofie_net_error());
      sofie_net_destroy(sofie_net_create_from_memory("\2\0\0\0\0\0\0\0{}", 10));
      session = sofie_net_create(NULL);
      try((sofie_tensor){x, SOFIE_DOUBLE, 2, {1, 2}}, 0);
      try((sofie_tensor){x, SOFIE_FLOAT, 99, {0}}, 0);
      try((sofie_tensor){x, SOFIE_FLOAT, 2, {1, 4}}, 0);
      try(good, 2);
      try(good, 1);
      sofie_net_destroy(session);
    }
"""


def test_failures_become_statuses_and_the_session_stays_usable(tmp_path):
    programs.write_headers(tmp_path, {"net": Model(MODEL)}, "--c-interface", "--weights", "safetensors")
    (tmp_path / "main.c").write_text(PROGRAM)
    call("compile", ["gcc", "-std=c99", *programs.WARNINGS, "-c", "main.c"], tmp_path)
    compiler = Compiler(flags=("-O0", *programs.WARNINGS))
    (tmp_path / "unity.cpp").write_text('#include "net_c.cpp"\n')  # g++ warns of more in an included file.
    program = compiler.link([tmp_path / "main.o", compiler.compile(tmp_path / "unity.cpp")], tmp_path / "program")
    signature, *failures, result = programs.run(program).splitlines()

    assert json.loads(signature)["outputs"][1] == {"name": "nan", "type": "bool", "shape": ["N", 2]}
    words = [
        "'missing'",
        "session is a null",
        "memory: it is too short",
        "needs SOFIE_FLOAT",
        "rank 99",
        "shape [1,4]",
        "out of range",
    ]
    assert all(phrase in failure for phrase, failure in zip(words, failures, strict=True)), failures
    assert result == "4 9 2 2"
