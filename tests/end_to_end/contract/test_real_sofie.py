"""One program, and one .dat file, serve a header of ROOT's SOFIE and one of ours.

tools/dev/root tools/python -m pytest tests/end_to_end/contract/test_real_sofie.py
"""

import shutil

import pytest

from tests.end_to_end.contract import programs
from tests.end_to_end.support import Model
from tests.harness.commands import call

pytestmark = [
    pytest.mark.compiled,
    pytest.mark.skipif(not shutil.which("root"), reason="needs ROOT; see tools/dev/root"),
]

# conda-forge's ROOT has no ONNX parser, so SOFIE is given the model operator by operator.
MACRO = """
    #include <TMVA/RModel.hxx>
    #include <TMVA/ROperator_Gemm.hxx>
    #include <TMVA/ROperator_Relu.hxx>
    R__LOAD_LIBRARY(libROOTTMVASofie)
    void write_net() {
      using namespace TMVA::Experimental::SOFIE;
      RModel model("net", "today\\n");
      float weight[] = {0.1F, -2, 3, 4, 5.5, -6e-3F}, bias[] = {10, -20};
      model.AddInputTensorInfo("x", ETensorType::FLOAT, std::vector<Dim>{Dim{"N"}, Dim{3}});
      model.AddInputTensorName("x");
      model.AddInitializedTensor("fc-1.weight", {3, 2}, weight);
      model.AddInitializedTensor("fc-1.bias", {2}, bias);
      model.AddOperator(std::make_unique<ROperator_Gemm<float>>(1, 1, 0, 0, "x", "fc-1.weight", "fc-1.bias", "h"));
      model.AddOperator(std::make_unique<ROperator_Relu<float>>("h", "y"));
      model.AddOutputTensorNameList({"y"});
      model.Generate();
      model.OutputGenerated("net.hxx");
    }
"""

CALLER = """
    #include "net.hxx"
    void call_net() {
      using namespace TMVA_SOFIE_net;
      const float x[] = {1, 2, 3, 0, -1, 0.5};
      Session session("net.dat", 2);
      std::vector<float> y = session.infer(2, x);
      y.resize(8);
      doInfer(session, 2, x, y.data() + 4);
      for (const float value : y) printf("%.4f ", value);
      printf("%d %s %zu %zu\\n", hasDynamicInputTensors, std::string(dim_x[0].name).c_str(),
             inputTensorDims[0].data[1].dim, inputTensorDims[0].size);
    }
"""


def run_macro(folder, name, text):
    (folder / f"{name}.C").write_text(text)
    return call("threw", ["root", "-l", "-b", "-q", f"{name}.C"], folder).splitlines()[-1]


def test_the_same_caller_and_weight_file_give_the_same_answers(tmp_path):
    run_macro(tmp_path, "write_net", MACRO)
    theirs = run_macro(tmp_path, "call_net", "R__LOAD_LIBRARY(libopenblas)\n" + CALLER)
    their_weights = (tmp_path / "net.dat").read_bytes()

    # The weights are zeros, so the answers can only come from SOFIE's file.
    model = Model("""g (float[N,3] x) => (float[N,2] y)
        <float[3,2] "fc-1.weight" = {0, 0, 0, 0, 0, 0}, float[2] "fc-1.bias" = {0, 0}>
        { h = Gemm(x, "fc-1.weight", "fc-1.bias")  y = Relu(h) }""")
    programs.write_headers(tmp_path, {"net": model}, "--weights", "dat")
    (tmp_path / "net.dat").write_bytes(their_weights)
    assert run_macro(tmp_path, "call_net", CALLER) == theirs == "32.6000 0.0000 9.7500 0.0000 " * 2 + "1 N 3 2"
