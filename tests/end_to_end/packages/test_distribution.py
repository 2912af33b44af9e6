"""Every way to get sofie-gen, tried outside the checkout. tools/test-packages runs these.

The wheel is built from the working tree, and the git URLs give the last commit. CMAKE_ARGS reaches all three builds.
"""

import os
import shlex
import sys

import pytest

from tests.end_to_end.packages.users_project import Project, run
from tests.harness.commands import BUILD, ROOT

pytestmark = pytest.mark.skipif(
    not os.environ.get("SOFIE_GEN_TEST_PACKAGES"), reason="builds sofie-gen anew: run tools/test-packages"
)

JET_TAGGER = ROOT / "models/jet_tagger.onnx"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SOFIE_GEN_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("SOFIE_GEN", raising=False)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, ROOT)
    return next(folder.glob("sofie_gen-*-py3-none-*.whl"))


def check_command(program):
    run(program, JET_TAGGER)
    run("g++", "-O1", "-I.", ROOT / "models/demo.cpp", "-o", "demo")
    assert "jet 0: probabilities 0." in run("./demo")


def check_pip_install(folder, requirement):
    run(sys.executable, "-m", "venv", folder / "venv")
    python = folder / "venv/bin/python"
    run(python, "-m", "pip", "install", "--no-compile", requirement)
    check_command(folder / "venv/bin/sofie-gen")
    call = f"print(round(sofie_gen.compile({str(JET_TAGGER)!r})([[0.5] * 16] * 3).sum()))"
    assert run(python, "-c", f"import sofie_gen; {call}") == "3\n"
    return run(python, "-c", "import sofie_gen; print(sofie_gen.installation_prefix())").strip()


def test_deb(tmp_path):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
    (package,) = tmp_path.glob("sofie-gen_*.deb")
    assert "libonnx" in run("dpkg-deb", "--field", package, "Depends")
    run("dpkg-deb", "--extract", package, "unpacked")
    check_command("unpacked/usr/bin/sofie-gen")
    project = Project(tmp_path, f"-DCMAKE_PREFIX_PATH={tmp_path}/unpacked/usr")
    assert project.output() == "2 30\n"


def test_wheel(tmp_path, wheel):
    prefix = check_pip_install(tmp_path, wheel)
    assert Project(tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}").output() == "2 30\n"


def test_pytorch_and_keras(tmp_path, wheel):
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", "site", wheel)
    settings = {"SOFIE_GEN_REQUIREMENTS": ROOT / "models/exporters/requirements.txt", "PYTHONPATH": tmp_path / "site"}
    output = run(ROOT / "tools/python", ROOT / "models/examples/from_frameworks.py", env=os.environ | settings)
    print(output)
    assert "PyTorch agrees" in output and "Keras agrees" in output


def test_pip_from_git(tmp_path):
    check_pip_install(tmp_path, f"git+{ROOT.as_uri()}")


def test_fetch_content(tmp_path):
    commit = run("git", "rev-parse", "HEAD", cwd=ROOT).strip()
    arguments = shlex.split(os.environ.get("CMAKE_ARGS", ""))
    project = Project(tmp_path, "-GNinja", f"-DREPOSITORY={ROOT.as_uri()}", f"-DCOMMIT={commit}", *arguments)
    assert project.output() == "2 30\n"
    assert project.output("generator", JET_TAGGER).startswith("jet_tagger.hxx \n")
    assert "CMAKE_BUILD_TYPE:STRING=Plain" not in (project.binaries / "CMakeCache.txt").read_text()
