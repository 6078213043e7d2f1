"""Putting labels in step once the artist has finished editing a mesh with Blender's own tools."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import bmesh
import bpy
from bpy.app.handlers import persistent
from bpy.types import Depsgraph, Object, Scene

from ..core.errors import HumansegError
from .label_record import PROPERTY, SEALS, Record

_being_edited: set[int] = set()  # by the mesh's session_uid
_pauses: list[None] = []


@contextmanager
def paused() -> Iterator[None]:
    """Ignore what happens in the block. Our operators pass through modes, and keep the labels in step themselves."""
    _pauses.append(None)
    try:
        yield
    finally:
        _pauses.pop()


@persistent
def after_update(scene: Scene, depsgraph: Depsgraph) -> None:
    """Act on leaving Edit or Weight Paint Mode, and on a new vertex count, as after applying a modifier or joining."""
    if depsgraph.mode != "VIEWPORT" or scene != bpy.context.scene:
        return
    for obj in [update.id.original for update in depsgraph.updates if isinstance(update.id, Object)]:
        if obj.type != "MESH" or PROPERTY not in obj.data or obj.data.library or obj.data.override_library:
            continue
        mesh = obj.data
        if obj.mode in {"EDIT", "WEIGHT_PAINT"}:
            _being_edited.add(mesh.session_uid)
        elif obj.mode == "OBJECT" and not mesh.is_editmode and not _pauses:
            with paused(), suppress(HumansegError):  # The panel shows why a record cannot be read.
                if mesh.session_uid in _being_edited or Record.load(mesh).vertex_count != len(mesh.vertices):
                    from .label_writer import put_in_step

                    _being_edited.discard(mesh.session_uid)
                    put_in_step(obj)


@persistent
def after_undo(*_: Any) -> None:
    """Edit Mode's undo brings back the labels but not our record, so count the parts again for the panel's list."""
    for mesh in bpy.data.meshes:
        if mesh.is_editmode and PROPERTY in mesh:
            with suppress(HumansegError):
                record, vertices = Record.load(mesh), bmesh.from_edit_mesh(mesh).verts
                for stored in record.layers.values():
                    if (layer := vertices.layers.int.get(stored.attributes["seal"])) is not None:
                        found = Counter(vertex[layer] for vertex in vertices)
                        counts = (found[plain] + found[corrected] for plain, corrected in SEALS.tolist())
                        stored.counts = {name: count for name, count in zip(stored.label_set.names, counts) if count}
                record.save(mesh)
