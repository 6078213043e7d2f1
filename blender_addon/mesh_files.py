"""Opening a mesh file as one person, and relating the scene to the file's own frame and vertex order."""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

import bpy
import numpy as np
from bpy.types import Object

from ..core.errors import HumansegError
from ..core.file_layout import FileLayout
from ..core.files import atomic_path
from ..core.limits import SUFFIXES, check_vertex_count
from ..core.vertex_lists import ends_with_newline, obj_numbers, obj_vertices, ply_vertices, write_numbered_obj
from .importers import UNVALIDATED, call_quietly, check_finite, import_file
from .scene_mesh import SceneMesh, positions, read_objects, visible_meshes

_TO_Y_UP = np.array([[1.0, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
_MOSTLY = 0.75  # An OBJ states no counts, so one that was cut among its faces shows only by the vertices left unused.
_FAR = 64  # A mesh more than this many of its own radii from the origin loses detail in float32.


@dataclass
class MeshFile:
    """A file that is open in Blender. Work on `mesh`; `layout` puts the results in the file's frame and order."""

    objects: list[Object]  # valid until the next file is opened
    mesh: SceneMesh
    layout: FileLayout

    @property
    def linked_files(self) -> list[Path]:
        """The textures and libraries that the file refers to."""
        return [Path(path) for path in bpy.utils.blend_paths(absolute=True, packed=True)]


def open_file(path: Path, appearance: bool = True) -> MeshFile:
    """Replace the scene with this file, whose visible meshes are the person. Every error names the file.

    `appearance` keeps the file's normals and colours. They are slow, and matter only to draw or save the scene.
    """
    suffix = path.suffix.lower()
    try:
        if not path.stat().st_size:
            raise HumansegError("the file is empty")
        if suffix not in SUFFIXES:
            raise HumansegError(f"unsupported file type: use one of {', '.join(SUFFIXES)}")
        listed = obj_vertices(path) if suffix == ".obj" else ply_vertices(path) if suffix == ".ply" else None
        if listed is not None:
            check_finite(listed)
        clear_scene()
        import_file(path, appearance)
        objects = visible_meshes()
        if not objects:
            raise HumansegError("it holds no visible mesh")
        check_vertex_count(sum(len(obj.data.vertices) for obj in objects))
        if listed is None:
            return _in_import_order(objects, _file_frame(path))
        return _in_listed_order(path, objects, listed)
    except HumansegError as error:
        raise HumansegError(f"{path}: {error}") from error
    except OSError as error:
        raise HumansegError(f"{path}: {error.strerror or error}") from error
    except ValueError as error:
        raise HumansegError(f"{path}: damaged or truncated {suffix} file: {error}") from error


def open_arrays(path: Path, vertices: np.ndarray, faces: np.ndarray) -> MeshFile:
    """Replace the scene with one object, for a file at `path` that was read without Blender."""
    clear_scene()
    mesh = bpy.data.meshes.new(path.stem)
    mesh.vertices.add(len(vertices))
    mesh.loops.add(faces.size)
    mesh.polygons.add(len(faces))
    mesh.vertices.foreach_set("co", vertices.astype(np.float32).ravel())
    mesh.loops.foreach_set("vertex_index", faces.astype(np.int32).ravel())
    mesh.polygons.foreach_set("loop_start", np.arange(0, faces.size, 3, dtype=np.int32))
    mesh.validate()
    mesh.update(calc_edges=True)
    obj = bpy.data.objects.new(path.stem, mesh)
    bpy.context.scene.collection.objects.link(obj)
    return _in_listed_order(path, [obj], vertices)


def save_blend(path: Path, source: Path) -> None:
    """Write the scene that was opened from `source` whole, or leave what was there."""
    if source.suffix.lower() in UNVALIDATED:
        for mesh in bpy.data.meshes:
            mesh.validate()
    with atomic_path(path) as partial:
        partial.touch()  # Blender gives no clear reason when the folder cannot be written to.
        partial.unlink()
        try:
            call_quietly(bpy.ops.wm.save_as_mainfile, filepath=str(partial.absolute()), copy=True)
        except ValueError as error:
            raise HumansegError(f"cannot write {path}: {error}") from error


def clear_scene() -> None:
    """Start from an empty scene, whatever the user's startup file holds."""
    call_quietly(bpy.ops.wm.read_homefile, use_empty=True, use_factory_startup=True)


def _in_import_order(objects: list[Object], to_file: np.ndarray) -> MeshFile:
    mesh = read_objects(objects)
    vertices, rows = mesh.vertices @ to_file[:3, :3].T, np.arange(len(mesh.vertices))
    return MeshFile(
        objects, mesh, FileLayout(vertices, mesh.faces, mesh.object_names, mesh.object_offsets, rows, to_file)
    )


def _in_listed_order(path: Path, objects: list[Object], listed: np.ndarray) -> MeshFile:
    complete = len(objects) == 1 and len(objects[0].data.vertices) == len(listed)
    parts = [np.arange(len(listed))] if complete else _obj_rows(path, objects)
    rows = np.concatenate(parts)
    if len(rows) < _MOSTLY * len(listed) and not ends_with_newline(path):
        raise ValueError(
            f"it ends in the middle of a line, and its faces reach {len(rows):,} of {len(listed):,} vertices"
        )
    # Medians, since a stray vertex at the origin must not hide how far away the person is.
    sample = listed[rows[:: len(rows) // 1000 + 1]]
    centre = np.median(sample, axis=0)
    if np.abs(centre).max() > _FAR * np.median(np.abs(sample - centre).max(axis=1)):
        for obj, part in zip(objects, parts):
            obj.data.attributes["position"].data.foreach_set("vector", (listed[part] - centre).astype("f4").ravel())
            obj.data.update()
            obj.location = np.array(obj.matrix_world)[:3, :3] @ centre
    else:
        centre = np.zeros(3)
    mesh = read_objects(objects)
    to_file = np.linalg.inv(np.array(objects[0].matrix_world, np.float64))
    to_file[:3, 3] += centre
    return MeshFile(
        objects, mesh, FileLayout(listed, rows[mesh.faces], *_blocks(mesh.object_names, parts), rows, to_file)
    )


def _obj_rows(path: Path, objects: list[Object]) -> list[np.ndarray]:
    """The `v` line of each vertex of each object, which a numbered copy gives even where vertices share a position."""
    before = set(bpy.data.user_map())
    with tempfile.TemporaryDirectory() as folder:
        write_numbered_obj(path, Path(folder, "numbered.obj"))
        import_file(Path(folder, "numbered.obj"))
    twins = sorted((obj for obj in visible_meshes() if obj not in before), key=lambda obj: obj.session_uid)
    rows = dict(zip(sorted(objects, key=lambda obj: obj.session_uid), (positions(twin.data) for twin in twins)))
    bpy.data.batch_remove(set(bpy.data.user_map()) - before)
    return [obj_numbers(rows[obj]) for obj in objects]


def _blocks(names: tuple[str, ...], rows: list[np.ndarray]) -> tuple[tuple[str, ...], tuple[int, ...]]:
    """The names and offsets of an OBJ's objects in file order, or one object if their `v` lines are interleaved."""
    firsts, lasts, ordered = zip(*sorted((int(part.min()), int(part.max()), name) for part, name in zip(rows, names)))
    if any(first <= last for first, last in zip(firsts[1:], lasts)):
        return ("mesh",), (0,)
    return ordered, (0, *firsts[1:])


def _file_frame(path: Path) -> np.ndarray:
    """(4, 4) undoes the change of axes and units that the importer made."""
    suffix = path.suffix.lower()
    if suffix in (".glb", ".gltf"):
        return _TO_Y_UP
    if suffix == ".fbx":
        return _fbx_frame(path)
    if suffix.startswith(".usd"):
        bpy.utils.expose_bundled_modules()
        from pxr import Usd, UsdGeom

        stage = Usd.Stage.Open(str(path), Usd.Stage.LoadNone)
        scale = 1 / UsdGeom.GetStageMetersPerUnit(stage)
        return np.diag([scale, scale, scale, 1]) @ (_TO_Y_UP if UsdGeom.GetStageUpAxis(stage) == "Y" else np.eye(4))
    return np.eye(4)


def _fbx_frame(path: Path) -> np.ndarray:
    """The importer does not report the file's global settings, so these seven numbers are read from its head."""
    with path.open("rb") as file:
        head = file.read(1 << 20)

    def setting(name: str, default: float) -> float:
        if binary := re.search(rb"\0%s(?:S.\0\0\0\w*?){3}(?:I(.{4})|D(.{8}))" % name.encode(), head, re.DOTALL):
            return np.frombuffer(binary[binary.lastindex or 1], "<i4" if binary[1] else "<f8").item()
        text = re.search(rb'"%s",(?: *"\w*",)+ *([-+.\de]+)' % name.encode(), head)
        return float(text[1]) if text else default

    frame = np.diag([0.0, 0, 0, 1])
    # Blender's +X, +Y and +Z are the file's right, back and up.
    for column, (name, axis, sign) in enumerate([("CoordAxis", 0, 1), ("FrontAxis", 2, -1), ("UpAxis", 1, 1)]):
        frame[int(setting(name, axis)), column] = sign * setting(f"{name}Sign", 1) * 100 / setting("UnitScaleFactor", 1)
    return frame
