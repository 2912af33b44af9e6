"""A model's metadata_props reach C++, C, Python and `inspect` as they are."""

import json

import onnx
import pytest

from tests.end_to_end.contract import programs
from tests.end_to_end.contract.examples import AFFINE
from tests.end_to_end.support import Model
from tests.harness.commands import SOFIE_GEN, call
from tools import sofie_gen

pytestmark = pytest.mark.compiled

METADATA = {
    "": "no key",
    "empty": "",
    "input_names": "pt,η,φ",
    'odd "key"\0?': '*/ ??/ "\\\r\n\0001\x1b[2J',
    "long": json.dumps(list(range(20000))),
}


@pytest.fixture
def tagger():
    proto = onnx.ModelProto.FromString(AFFINE.proto.SerializeToString())
    onnx.helper.set_model_props(proto, METADATA)
    return Model(proto, flags=["--reference", "--c-interface"])


def test_cpp_and_c(tmp_path, tagger):
    programs.write_headers(tmp_path, {"tagger": tagger, "bare": Model(AFFINE.proto, flags=["--reference"])})
    source = r"""
        #include "bare.hxx"
        #include "tagger_c.cpp"
        void print(std::string_view text) {
          for (const unsigned char byte : text) std::printf("%02x", byte);
          std::puts("");
        }
        int main() {
          using namespace SOFIE_tagger;
          for (const std::string_view key : metadata_keys()) print(key), print(*metadata(key));
          print(sofie_tagger_metadata("input_names"));
          return metadata("odd \"key\"") || SOFIE_bare::metadata("") || !SOFIE_bare::metadata_keys().empty() ||
                 sofie_tagger_metadata("missing") || sofie_tagger_metadata(nullptr);
        }
        """
    lines = programs.run(programs.build(tmp_path, source, compiler="clang++")).splitlines()
    expected = [text for entry in sorted(METADATA.items()) for text in entry] + [METADATA["input_names"]]
    assert [bytes.fromhex(line).decode() for line in lines] == expected


def test_python(tmp_path, tagger, monkeypatch):
    monkeypatch.setenv("SOFIE_GEN", str(SOFIE_GEN))
    model = sofie_gen.compile(tagger.proto, reference=True, split=True, compiler_flags=["-O0"], cache=tmp_path)
    assert model.metadata == METADATA
    assert model([[1, 1, 1]]).tolist() == [[19, 32]]


def test_inspect(tmp_path, tagger):
    file = tagger.save(tmp_path / "tagger.onnx")
    assert json.loads(call("refused", [SOFIE_GEN, "inspect", file, "--json"]))["metadata"] == METADATA
    text = call("refused", [SOFIE_GEN, "inspect", file])
    assert "input_names" in text and "pt,η,φ" in text and "\x1b" not in text
