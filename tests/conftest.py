"""Fixtures that every folder of tests can use."""

from pathlib import Path

import numpy as np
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


@pytest.fixture(scope="session")
def export():
    """export(path, **options): write the scene with Blender's exporter for that suffix."""
    import bpy

    from humanseg.blender_addon.importers import call_quietly

    def write(path, **options):
        wm, scene = bpy.ops.wm, bpy.ops.export_scene
        operators = {".obj": wm.obj_export, ".ply": wm.ply_export, ".stl": wm.stl_export, ".fbx": scene.fbx}
        operators |= {".glb": scene.gltf, ".gltf": scene.gltf, ".blend": wm.save_as_mainfile}
        if path.suffix == ".gltf":
            options["export_format"] = "GLTF_SEPARATE"
        call_quietly(operators.get(path.suffix, wm.usd_export), filepath=str(path), **options)
        return path

    return write


@pytest.fixture(scope="session")
def obj_text():
    """obj_text(vertices, faces): the `v` and `f` lines of an OBJ, at full precision."""

    def text(vertices, faces=()):
        lines = [f"v {x!r} {y!r} {z!r}\n" for x, y, z in np.asarray(vertices, float).tolist()]
        return "".join(lines + [f"f {' '.join(str(corner + 1) for corner in face)}\n" for face in faces])

    return text
