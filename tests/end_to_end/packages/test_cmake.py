"""What `cmake --install` delivers, used through find_package."""

import numpy as np
import onnx
import pytest

from tests.end_to_end.packages.users_project import DATA, MODEL, Project, run, scale
from tests.harness.commands import BUILD, SOFIE_GEN

pytestmark = pytest.mark.compiled


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Moved after installing, since a package may be unpacked anywhere."""
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "préfixe moved")


@pytest.fixture(scope="module")
def project(prefix, tmp_path_factory):
    return Project(tmp_path_factory.mktemp("user"), "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}")


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_the_header_follows_the_model_and_its_external_data(prefix, tmp_path, generator):
    project = Project(tmp_path, f"-G{generator}", f"-DCMAKE_PREFIX_PATH={prefix}")
    assert project.output() == "2 30\n"
    assert "Generating" not in project.build()

    (project.source / DATA).write_bytes(np.float32([4, 5]).tobytes())
    assert project.output() == "4 50\n"

    (project.source / DATA).unlink()
    onnx.save(scale([4, 5], "Add"), project.source / MODEL)
    assert project.output() == "5 15\n"


def test_a_c_program_links_a_model_and_finds_its_weight_file(project):
    assert project.output("analysis_in_c") == "2 30\n"


def test_the_library_gives_the_bytes_of_the_command(project, tmp_path):
    options = ["--name", "m", "--weights", "safetensors", "--dim", "N=4"]
    names, header = project.output("generator", MODEL, *options).split("\n", 1)
    run(SOFIE_GEN, project.source / MODEL, *options, cwd=tmp_path)
    assert names.split() == ["m.hxx", "m.safetensors"]
    assert header == (tmp_path / "m.hxx").read_text()
    assert not (project.source / "m.hxx").exists()


def test_the_library_tells_wrong_options_from_bad_models(project):
    assert project.output("generator", MODEL, "--blas", "--reproducible").startswith("wrong option: --")
    assert project.output("generator", MODEL, "--help").startswith("wrong option: ")
    assert project.output("generator", "missing.onnx").startswith("bad model: missing.onnx: cannot open")
