"""Blender's importer for each format, with checks for the damage that it would pass over in silence."""

import codecs
import os
import re
import shutil
import struct
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ..core.errors import HumansegError
from ..core.limits import check_vertex_count
from ..core.vertex_lists import write_obj_without_bom
from .scene_mesh import corner_vertices, positions

# Blender's validation is off where it can be: it doubles the time, turns NaN into 0, and hides bad faces.
UNVALIDATED = (".obj", ".stl", ".fbx", ".usd", ".usda", ".usdc", ".usdz")
_BAD_INDEX = "its faces refer to vertices that it does not have"


def import_file(path: Path, appearance: bool = True) -> None:
    """Add a file's objects to the scene; a .blend replaces it. Raises ValueError with the cause if it is damaged.

    Without `appearance`, what only shading needs may be left out, which halves the time for glTF and FBX.
    """
    wm, filepath = bpy.ops.wm, str(path.absolute())
    match path.suffix.lower():
        case ".obj":
            _check_indices(_import_obj(path))
        case ".ply":
            options = {} if appearance else {"import_colors": "NONE", "import_attributes": False}
            _check_indices(call_quietly(wm.ply_import, filepath=filepath, **options))
        case ".stl":
            _import_stl(path)
        case ".glb" | ".gltf":
            _import_gltf(filepath, normals=appearance)
        case ".fbx" if bpy.app.version < (4, 5):
            call_quietly(bpy.ops.import_scene.fbx, filepath=filepath, use_custom_normals=appearance)
        case ".fbx":
            call_quietly(wm.fbx_import, filepath=filepath, validate_meshes=False, use_custom_normals=appearance)
            _check_meshes()
        case ".blend":
            call_quietly(wm.open_mainfile, filepath=filepath, load_ui=False, use_scripts=False)
            if bpy.context.mode != "OBJECT":
                bpy.ops.object.mode_set(mode="OBJECT")
        case _:
            call_quietly(wm.usd_import, filepath=filepath, support_scene_instancing=False)
            if bpy.data.pointclouds and not bpy.data.meshes:
                bpy.context.view_layer.objects.active = next(
                    obj for obj in bpy.data.objects if obj.type == "POINTCLOUD"
                )
                call_quietly(bpy.ops.object.convert, target="MESH")
            _check_meshes()


def check_finite(vertices: np.ndarray) -> None:
    if not np.isfinite(vertices).all():
        raise HumansegError("it has NaN or infinite coordinates")


def call_quietly(operator: Callable[..., set[str]], **options: Any) -> str:
    """Call an operator, and return what it printed. Raises ValueError, with Blender's last word, unless it finishes."""
    with tempfile.TemporaryFile() as log:
        try:
            with _output_to(log.fileno()):
                finished = operator(**options) == {"FINISHED"}
            log.seek(0)
            text = log.read().decode(errors="replace")
        except RuntimeError as error:
            finished, text = False, str(error)
    if finished:
        return text
    lines = [line for line in text.splitlines() if line.strip() and not line.startswith("Location:")]
    reason = lines[-1].removeprefix("Error: ").removesuffix(", see console for detail") if lines else "no reason given"
    raise ValueError(reason)


@contextmanager
def _output_to(descriptor: int) -> Iterator[None]:
    """Redirect standard output and error at the level where Blender's C++ writes to them."""

    def redirect(output: int, errors: int) -> None:
        sys.stdout.flush()
        sys.stderr.flush()
        os.dup2(output, 1)
        os.dup2(errors, 2)

    saved = os.dup(1), os.dup(2)
    try:
        redirect(descriptor, descriptor)
        yield
    finally:
        redirect(*saved)
        for copy in saved:
            os.close(copy)


def _import_obj(path: Path) -> str:
    with path.open("rb") as file:
        if file.read(3) != codecs.BOM_UTF8:
            return call_quietly(bpy.ops.wm.obj_import, filepath=str(path.absolute()), validate_meshes=False)
    with tempfile.TemporaryDirectory() as folder:  # Blender would skip the first line, and so shift every face.
        write_obj_without_bom(path, Path(folder, path.name))
        return _import_obj(Path(folder, path.name))


def _check_indices(log: str) -> None:
    if "Invalid vertex index" in log or "Invalid PLY vertex index" in log:
        raise ValueError(_BAD_INDEX)


def _import_stl(path: Path) -> None:
    """Blender takes a file for binary only at its exact size, so one with padding at its end is read from a copy."""
    size = path.stat().st_size
    with path.open("rb") as file, tempfile.TemporaryDirectory() as folder:
        triangles = int.from_bytes(file.read(84)[80:], "little")
        stated = 84 + 50 * triangles
        file.seek(min(stated, size))
        if size >= stated and not file.read().strip(b"\0\x1a \r\n"):
            check_vertex_count(triangles // 2)  # A surface has at least this many.
            if size > stated:
                path = shutil.copyfile(path, Path(folder, path.name))
                os.truncate(path, stated)
        else:
            file.seek(max(size - 1024, 0))
            if b"endsolid" not in file.read().lower():
                raise ValueError("it neither has the size that its header states, nor ends in `endsolid`")
        call_quietly(bpy.ops.wm.stl_import, filepath=str(path.absolute()), use_mesh_validate=False)


def _import_gltf(filepath: str, normals: bool) -> None:
    """The importer always validates, so the positions are looked at first, through its own reader."""
    from io_scene_gltf2.io.imp.gltf2_io_binary import BinaryData
    from io_scene_gltf2.io.imp.gltf2_io_gltf import glTFImporter

    try:
        gltf = glTFImporter(filepath, {"import_user_extensions": []})
        gltf.read()
        primitives = [primitive for mesh in gltf.data.meshes or () for primitive in mesh.primitives]
        accessors = {primitive.attributes.get("POSITION") for primitive in primitives} - {None}
        check_vertex_count(sum(gltf.data.accessors[accessor].count for accessor in accessors))
        for accessor in accessors:
            check_finite(BinaryData.decode_accessor(gltf, accessor))
        del gltf  # It holds the whole file.
        call_quietly(bpy.ops.import_scene.gltf, filepath=filepath, import_shading="NORMALS" if normals else "SMOOTH")
    except HumansegError:
        raise
    except (RuntimeError, ValueError, LookupError, TypeError, AssertionError, struct.error) as error:
        if re.search(r"^Extension |^glTF version|draco_bridge", str(error)):
            raise HumansegError(f"Blender cannot import this kind of glTF: {error}") from error
        raise ValueError(str(error)) from error


def _check_meshes() -> None:
    for mesh in bpy.data.meshes:
        check_finite(positions(mesh))
        if (corner_vertices(mesh).view(np.uint32) >= len(mesh.vertices)).any():
            raise ValueError(_BAD_INDEX)
