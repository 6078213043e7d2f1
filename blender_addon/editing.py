"""Working on labelled objects part by part: selecting, hiding, assigning and smoothing."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np
from bpy.types import Mesh, Object

from ..core.borders import smooth_borders
from ..core.errors import HumansegError
from ..core.mesh import weld
from ..core.welded import WeldedMesh
from .label_record import Kind, Layer, label_sets, stored_layers
from .label_writer import change_labels, check_writable, put_in_step
from .mesh_data import face_starts, read_attribute, write_attribute
from .scene_mesh import corner_vertices, object_mode, read_objects


@contextmanager
def current_layer(objects: Sequence[Object], kind: Kind) -> Iterator[tuple[list[Object], Layer]]:
    """Those of the objects that have this layer, put in step, and the layer on their vertices, in Object Mode."""
    if kind not in label_sets(objects):
        raise HumansegError("the selection has no labels yet: press Segment Human first")
    labelled = [obj for obj in objects if kind in stored_layers(obj)]
    check_writable(labelled)
    with object_mode():
        yield labelled, Layer.join([put_in_step(obj)[kind] for obj in labelled])


def vertex_flags(objects: Sequence[Object], name: str) -> np.ndarray:
    """`select` or `hide` of the vertices of each object in turn."""
    return np.concatenate([_flags(obj.data, name) for obj in objects])


def set_flags(objects: Sequence[Object], selected: np.ndarray, hidden: np.ndarray) -> None:
    """Select and hide these vertices, with their edges and faces. Nothing hidden is selected."""
    ends = np.cumsum([len(obj.data.vertices) for obj in objects])[:-1]
    for obj, select, hide in zip(objects, np.split(selected & ~hidden, ends), np.split(hidden, ends)):
        _spread(obj.data, "select", select, np.logical_and)
        _spread(obj.data, "hide", hide, np.logical_or)
        obj.data.update_tag()


def select_only(objects: Sequence[Object]) -> None:
    """Select these objects and no others, with one of them active. In Object Mode."""
    layer = bpy.context.view_layer
    layer.update()
    for obj in layer.objects:
        obj.select_set(obj in objects)
    if objects and layer.objects.active not in objects:
        layer.objects.active = objects[0]


def enter_edit_mode(objects: Sequence[Object]) -> None:
    """Edit these objects together, which is the only mode that shows selected and hidden vertices."""
    if bpy.context.mode != "EDIT_MESH":
        if bpy.context.mode != "OBJECT":
            bpy.ops.object.mode_set(mode="OBJECT")
        select_only(objects)
        bpy.ops.object.mode_set(mode="EDIT")


def assign(objects: Sequence[Object], layer: Layer, part: str) -> int:
    """Give the selected vertices, and those split from them along seams, to this part. Returns how many."""
    label, selected = layer.part_id(part), vertex_flags(objects, "select")
    if not selected.any():
        raise HumansegError("no vertices are selected")
    mesh = read_objects(objects)
    welded = weld(mesh.vertices)[1]
    rows, old = np.isin(welded, welded[selected]), layer.labels.copy()
    layer.correct(rows, label)
    change_labels(objects, mesh, old, layer)
    return int(rows.sum())


def smooth(objects: Sequence[Object], layer: Layer, width: float) -> int:
    """Smooth the borders between parts. Returns how many vertices changed part."""
    mesh, old = read_objects(objects), layer.labels
    layer.labels = smooth_borders(WeldedMesh(mesh.vertices, mesh.faces), old, width)
    change_labels(objects, mesh, old, layer)
    return int((layer.labels != old).sum())


def _flags(mesh: Mesh, name: str) -> np.ndarray:
    flags = read_attribute(mesh, f".{name}_vert", "BOOLEAN")
    return np.zeros(len(mesh.vertices), bool) if flags is None else flags


def _spread(mesh: Mesh, name: str, flags: np.ndarray, combine: Any) -> None:
    """Through attributes, since `mesh.edges.foreach_set("hide", ...)` can crash Blender."""
    write_attribute(mesh, f".{name}_vert", "BOOLEAN", flags)
    if len(mesh.edges):
        ends = flags[read_attribute(mesh, ".edge_verts", "INT32_2D", "EDGE")]
        write_attribute(mesh, f".{name}_edge", "BOOLEAN", combine(*ends.T), "EDGE")
    if len(mesh.polygons):
        faces = combine.reduceat(flags[corner_vertices(mesh)], face_starts(mesh))
        write_attribute(mesh, f".{name}_poly", "BOOLEAN", faces, "FACE")
