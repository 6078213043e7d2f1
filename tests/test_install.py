"""The package works away from the checkout, installed from a wheel or from a git URL."""

import os
import shutil
import subprocess
import sys
import tomllib
import zipfile

import pytest

from humanseg import LabelsFile

FOLDERS = ("core", "inference", "blender_addon", "batch", "training")
needs_network = pytest.mark.skipif(
    not os.environ.get("HUMANSEG_TEST_INSTALL"), reason="installs packages: set HUMANSEG_TEST_INSTALL=1"
)


def call(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def clone(root, tmp_path_factory):
    """The committed files, without the build leftovers of a working tree."""
    folder = tmp_path_factory.mktemp("clone")
    call("git", "clone", "--quiet", root, folder)
    return folder


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """The folder of programs of a new virtual environment."""
    folder = tmp_path_factory.mktemp("venv")
    call(sys.executable, "-m", "venv", folder)
    yield folder / ("Scripts" if os.name == "nt" else "bin")
    shutil.rmtree(folder)


def install_and_segment(requirement, programs, person, folder):
    call(programs / "python", "-m", "pip", "uninstall", "--yes", "humanseg")
    call(programs / "python", "-m", "pip", "install", "--no-compile", requirement)
    person.labels_file().save(folder / "person.npz")
    call(programs / "humanseg", "segment", "person.npz", "-o", "out.npz", "--preview", "out.png", cwd=folder)
    assert len(set(LabelsFile.load(folder / "out.npz").labels)) > 4


def test_every_package_is_listed(root):
    listed = tomllib.loads((root / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = {path.parent.relative_to(root) for name in FOLDERS for path in (root / name).rglob("*.py")}
    assert set(listed) == {"humanseg", *(".".join(("humanseg", *folder.parts)) for folder in folders)}


@needs_network
def test_from_a_wheel(clone, programs, sample_person, tmp_path):
    call(programs / "python", "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, clone)
    (wheel,) = tmp_path.glob("*.whl")
    tracked = {f"humanseg/{name}" for name in call("git", "ls-files", *FOLDERS, cwd=clone).splitlines()}
    with zipfile.ZipFile(wheel) as archive:
        assert tracked - set(archive.namelist()) == set()
    install_and_segment(wheel, programs, sample_person, tmp_path)


@needs_network
def test_from_a_git_url(clone, programs, sample_person, tmp_path):
    install_and_segment(f"git+{clone.as_uri()}", programs, sample_person, tmp_path)
