"""Fixtures that every folder of tests can use."""

from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]


@pytest.fixture(scope="session")
def root():
    """The checkout."""
    return ROOT


@pytest.fixture(scope="session")
def shared():
    """The folder of evaluation meshes and assets beside the checkout. Tests that use it skip without it."""
    folder = ROOT.parent / "shared"
    if not (folder / "eval").is_dir():
        pytest.skip("the evaluation meshes are not in ../shared/eval")
    return folder


@pytest.fixture(scope="session")
def bare_assets():
    """The generator's assets without an asset folder, loaded once."""
    from humanseg.training.people.assets import Assets

    return Assets(None)


@pytest.fixture(scope="session")
def sample_person(bare_assets):
    """One generated person. Do not change its arrays."""
    from humanseg.training.people.person import generate

    return generate(0, bare_assets, style="smooth")


@pytest.fixture
def empty_scene():
    """bpy, with nothing in its scene."""
    import bpy

    from humanseg.blender_addon.mesh_files import clear_scene

    clear_scene()
    return bpy
