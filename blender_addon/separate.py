"""Separating a labelled object into one object for each part."""

import bmesh
import bpy
import numpy as np
from bpy.types import Mesh, Object

from ..core.borders import face_labels
from ..core.labels import MISSING, LabelSet
from .label_writer import put_in_step
from .mesh_data import actives_kept, face_starts, read_attribute, remove_attribute, write_attribute
from .node_chain import node_chain
from .scene_mesh import corner_vertices

_PART, _NORMAL = "humanseg_separating_part", "humanseg_separating_normal"


def polygon_labels(mesh: Mesh, labels: np.ndarray) -> np.ndarray:
    """The one part of each polygon, from the labels of the vertices."""
    return face_labels(labels[corner_vertices(mesh)], face_starts(mesh))


def part_name(labels: LabelSet, label: int) -> str:
    """What to call the object or material of a part."""
    return "Unlabelled" if label == MISSING else labels.group_name(label)


def separate(obj: Object, labels: LabelSet, ids: np.ndarray) -> dict[int, Object]:
    """The pieces by label. As with Blender's Separate, the object itself becomes one, and keeps any loose geometry."""
    if not len(obj.data.polygons):
        return {int(np.bincount(ids).argmax()): obj}
    parts = polygon_labels(obj.data, ids)
    counts = np.bincount(parts)
    present = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist()
    if len(present) == 1:
        return {present[0]: obj}
    if obj.data.users > 1 + obj.data.use_fake_user:
        obj.data = obj.data.copy()
    with actives_kept(obj):
        write_attribute(obj.data, _PART, "INT", parts, "FACE")
        # Normals along a cut would change, as each side loses the other's faces.
        if obj.data.normals_domain != "FACE":
            normals = np.empty((len(obj.data.loops), 3), np.float32)
            obj.data.corner_normals.foreach_get("vector", normals.ravel())
            write_attribute(obj.data, _NORMAL, "FLOAT_VECTOR", normals, "CORNER")
    pieces = (_split_with_nodes if _only_faces(obj.data) else _split_in_halves)(obj, present)
    for label, piece in pieces.items():
        with actives_kept(piece):
            if (kept := read_attribute(piece.data, _NORMAL, "FLOAT_VECTOR", "CORNER")) is not None:
                piece.data.normals_split_custom_set(kept)
            remove_attribute(piece.data, _NORMAL)
            remove_attribute(piece.data, _PART)
        put_in_step(piece)
        if piece != obj:
            piece.name = piece.data.name = f"{obj.name[:40]}.{part_name(labels, label)}"
    return pieces


def _only_faces(mesh: Mesh) -> bool:
    """Whether the mesh has no shape keys and no loose geometry, which nodes would drop."""
    edges = read_attribute(mesh, ".corner_edge", "INT", "CORNER")
    assert edges is not None
    uses = np.bincount(corner_vertices(mesh), minlength=len(mesh.vertices)), np.bincount(edges, None, len(mesh.edges))
    return not mesh.shape_keys and all(counts.all() for counts in uses)


def _sibling(obj: Object, mesh: Mesh) -> Object:
    other = obj.copy()
    other.data = mesh
    for collection in obj.users_collection:
        collection.objects.link(other)
    return other


def _split_with_nodes(obj: Object, labels: list[int]) -> dict[int, Object]:
    """Over ten times as fast as BMesh."""
    whole, name, meshes = obj.data, obj.data.name, []
    with node_chain(whole) as chain:
        differs = chain.node("FunctionNodeCompare", {0: chain.attribute(_PART)}, operation="NOT_EQUAL")
        chain.then("GeometryNodeDeleteGeometry", {"Selection": differs.outputs[0]}, domain="FACE")
        for label in labels:
            differs.inputs[1].default_value = label
            meshes.append(bpy.data.meshes.new_from_object(chain.evaluate()))
            meshes[-1].id_properties_ensure().update(whole.id_properties_ensure())
    obj.data = meshes[0]
    bpy.data.meshes.remove(whole)
    obj.data.name = name
    return dict(zip(labels, [obj, *(_sibling(obj, mesh) for mesh in meshes[1:])]))


def _split_in_halves(obj: Object, labels: list[int]) -> dict[int, Object]:
    """Halve the parts again and again, so that a face is copied a few times and not once for every part."""
    if len(labels) == 1:
        return {labels[0]: obj}
    other = _sibling(obj, obj.data.copy())
    stay, leave = labels[::2], labels[1::2]
    _delete(obj.data, leave, loose=False)
    _delete(other.data, stay, loose=True)
    return _split_in_halves(obj, stay) | _split_in_halves(other, leave)


def _delete(mesh: Mesh, labels: list[int], loose: bool) -> None:
    editable = bmesh.new()
    editable.from_mesh(mesh)
    part = editable.faces.layers.int[_PART]
    bmesh.ops.delete(editable, geom=[face for face in editable.faces if face[part] in labels], context="FACES")
    if loose:
        bmesh.ops.delete(editable, geom=[edge for edge in editable.edges if edge.is_wire], context="EDGES")
        bmesh.ops.delete(editable, geom=[vertex for vertex in editable.verts if not vertex.link_edges])
    editable.to_mesh(mesh)
    editable.free()
