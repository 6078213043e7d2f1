"""The built zip, installed as an artist would into Blenders that have nothing else."""

import os
import shutil
import subprocess
import sys
import tomllib
import zipfile

import numpy as np
import pytest

import humanseg
from humanseg.inference import backbone

PYTHONS = [path for path in os.environ.get("HUMANSEG_BPY_PYTHONS", "").split(os.pathsep) if path]
needs_blenders = pytest.mark.skipif(not PYTHONS, reason="HUMANSEG_BPY_PYTHONS names no Python that has only bpy")

BLENDER = os.environ.get("HUMANSEG_BLENDER") or shutil.which("blender")

INSIDE_BLENDER = """
import importlib.util, subprocess, sys
from pathlib import Path
import bpy, numpy as np

archive, folder = sys.argv[1], Path(sys.argv[2])
assert not any(map(importlib.util.find_spec, ("humanseg", "scipy", "onnxruntime", "torch", "PIL")))
assert not bpy.app.online_access
tool = Path(bpy.utils.system_resource("SCRIPTS"), "addons_core/bl_pkg/cli/blender_ext.py")
subprocess.run([sys.executable, tool, "validate", archive], check=True)
bpy.ops.extensions.package_install_files(filepath=archive, repo="user_default", enable_on_install=True)

person, obj = np.load(folder / "person.npz"), bpy.data.objects["Cube"]
obj.data = bpy.data.meshes.new("Person")
obj.data.from_pydata(person["vertices"].tolist(), [], person["faces"].tolist())
ops = bpy.ops.humanseg
ops.segment(with_body=True, groups="SMOOTH")
np.save(folder / "labels.npy", [item.value for item in obj.data.attributes["humanseg_label"].data])
ops.segment(with_body=True, refine=sys.argv[3] == "True")
ops.select_part(part="face_neck")
ops.assign_part(part="hair")
bpy.ops.object.mode_set(mode="OBJECT")
ops.smooth_borders()
ops.stand_upright()
ops.create_rig()
ops.export_labels(filepath=str(folder / "parts.glb"), carrier="OBJECTS")
ops.export_labels(filepath=str(folder / "parts.npz"))
ops.remove_segmentation()
ops.import_labels(filepath=str(folder / "parts.npz"))
assert obj.find_armature() and "humanseg_body" in obj.data.attributes
bpy.ops.preferences.addon_disable(module="bl_ext.user_default.humanseg")
assert not dir(bpy.ops.humanseg)
"""

IN_A_WINDOW = """
import os, sys, traceback
import bpy, numpy as np

def artist():
    window, obj, person = bpy.context.window_manager.windows[0], bpy.data.objects["Cube"], np.load("person.npz")
    obj.data = bpy.data.meshes.new("Person")
    obj.data.from_pydata(person["vertices"].tolist(), [], person["faces"].tolist())

    def press(meanwhile=lambda: None):
        with bpy.context.temp_override(window=window):
            assert bpy.ops.humanseg.segment("INVOKE_DEFAULT", True) == {"RUNNING_MODAL"}
        meanwhile()
        while any("HUMANSEG" in operator.bl_idname for operator in window.modal_operators):
            yield

    yield from press(lambda: window.event_simulate("ESC", "PRESS"))
    assert "humanseg" not in obj.data and not obj.vertex_groups
    yield from press()
    assert "Seg.FaceNeck" in obj.vertex_groups
    bpy.context.scene.humanseg.labels = "body"
    yield from press()
    assert "Body.Head" in obj.vertex_groups and "Seg.FaceNeck" not in obj.vertex_groups
    yield from press(lambda: bpy.data.objects.remove(obj))

def tick(steps=artist()):
    try:
        next(steps)
        return 0.1
    except StopIteration:
        os._exit(0)
    except BaseException:
        traceback.print_exc()
        os._exit(1)

bpy.context.preferences.view.show_splash = False
bpy.ops.extensions.package_install_files(filepath=sys.argv[-1], repo="user_default", enable_on_install=True)
bpy.app.timers.register(tick, first_interval=1)
"""


@pytest.fixture(scope="module")
def archive(root, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    build = [sys.executable, root / "scripts" / "build_extension.py", "--platform", "linux-x64", "-o", folder]
    subprocess.run(build, check=True)
    (path,) = folder.iterdir()
    return path


def test_the_manifest_and_the_package_have_one_version(root):
    manifest = tomllib.loads((root / "blender_manifest.toml").read_text())
    assert manifest["version"] == tomllib.loads((root / "pyproject.toml").read_text())["project"]["version"]


@needs_blenders
def test_the_zip_has_the_wheels_and_no_training_code(archive):
    with zipfile.ZipFile(archive) as content:
        names, manifest = content.namelist(), tomllib.loads(content.read("blender_manifest.toml").decode())
    assert {name.partition("/")[0] for name in names if "/" in name} == {"blender_addon", "core", "inference", "wheels"}
    wheels = {tuple(wheel.removeprefix("./wheels/").split("-")[:3:2]) for wheel in manifest["wheels"]}
    assert wheels == {(name, python) for name in ("onnxruntime", "scipy") for python in ("cp311", "cp313")}


@needs_blenders
@pytest.mark.parametrize("python", PYTHONS or [None])
def test_the_installed_zip_segments_rigs_and_exports(archive, python, small_person, tmp_path):
    """It refines too, if the backbone has been downloaded."""
    vertices = small_person.vertices.astype(np.float32)
    np.savez(tmp_path / "person.npz", vertices=vertices, faces=small_person.faces)
    (tmp_path / "user").mkdir()
    environment = {**os.environ, "BLENDER_USER_RESOURCES": str(tmp_path / "user")}
    command = [python, "-I", "-c", INSIDE_BLENDER, archive, tmp_path, str(bool(backbone.find(None)))]
    done = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    assert (np.load(tmp_path / "labels.npy") == humanseg.segment(vertices, small_person.faces).labels).mean() > 0.97
    assert (tmp_path / "parts.glb").stat().st_size


@pytest.mark.skipif(
    not (BLENDER and shutil.which("xvfb-run")), reason="needs xvfb-run, and blender or HUMANSEG_BLENDER"
)
def test_in_a_window_the_button_cancels_and_follows_the_panel(archive, small_person, tmp_path):
    np.savez(tmp_path / "person.npz", vertices=small_person.vertices, faces=small_person.faces)
    (tmp_path / "user").mkdir()
    environment = {**os.environ, "BLENDER_USER_RESOURCES": str(tmp_path / "user")}
    command = ["xvfb-run", "-a", BLENDER, "--enable-event-simulate", "--python-expr", IN_A_WINDOW, "--", archive]
    done = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stdout + done.stderr
