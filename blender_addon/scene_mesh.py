"""Reading Blender objects as one person: arrays in world space, posed, on the objects' original vertices."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import bpy
import numpy as np
from bpy.types import Mesh, Object

from ..core.errors import HumansegError

Arrays = tuple[np.ndarray, np.ndarray]  # Vertices (V, 3) and triangles (F, 3).

# Modifiers that keep every vertex, in order. Any other is left out when the original vertices are located.
_KEEP_VERTICES = frozenset(
    ("ARMATURE", "CAST", "CLOTH", "COLLISION", "CORRECTIVE_SMOOTH", "CURVE", "DATA_TRANSFER", "DISPLACE",
     "DYNAMIC_PAINT", "HOOK", "LAPLACIANDEFORM", "LAPLACIANSMOOTH", "LATTICE", "MESH_CACHE", "MESH_DEFORM",
     "MESH_SEQUENCE_CACHE", "NORMAL_EDIT", "PARTICLE_SYSTEM", "SHRINKWRAP", "SIMPLE_DEFORM", "SMOOTH", "SOFT_BODY",
     "SURFACE", "SURFACE_DEFORM", "UV_PROJECT", "UV_WARP", "VERTEX_WEIGHT_EDIT", "VERTEX_WEIGHT_MIX",
     "VERTEX_WEIGHT_PROXIMITY", "WARP", "WAVE", "WEIGHTED_NORMAL", "NODES")
)  # fmt: skip
_USUALLY_KEEP_VERTICES = frozenset(("NODES", "MESH_SEQUENCE_CACHE"))
# Modifiers without which the mesh is not the whole person.
_COMPLETE_THE_PERSON = frozenset(("MIRROR", "SKIN"))


@dataclass
class SceneMesh:
    """One person. It holds no reference to Blender's data, so it outlives undo and deletion."""

    vertices: np.ndarray  # (V, 3) float64: each object's original vertices in turn, posed, in world space
    faces: np.ndarray  # (F, 3) int32: each object's loop triangles in turn, rewound where its scale mirrors it
    object_names: tuple[str, ...]
    object_offsets: tuple[int, ...]  # the first vertex of each object
    face_offsets: tuple[int, ...]  # the first face of each object
    # What to segment: `vertices` followed by those that Mirror and Skin modifiers add, and the faces of the whole
    # person. The first V values of a result on it belong to `vertices`.
    whole: Arrays

    @property
    def slices(self) -> list[slice]:
        """Each object's part of an array of values by vertex."""
        return [slice(*ends) for ends in zip(self.object_offsets, (*self.object_offsets[1:], len(self.vertices)))]


def person_objects(chosen: Iterable[Object]) -> list[Object]:
    """The chosen meshes, and the visible ones under or bound to a chosen armature or empty, sorted by name."""
    chosen = list(chosen)
    if not chosen:
        raise HumansegError("nothing is selected: select the person's meshes, or their armature")
    roots = [obj for obj in chosen if obj.type in {"ARMATURE", "EMPTY"}]
    family = {*roots, *(child for root in roots for child in root.children_recursive)}
    found = {obj for obj in chosen if obj.type == "MESH" and len(obj.data.vertices)}
    if roots:
        found.update(obj for obj in visible_meshes() if obj in family or obj.find_armature() in family)
    if found:
        return sorted(found, key=lambda obj: obj.name)
    for obj in family:
        if obj.instance_type == "COLLECTION":
            raise HumansegError(f"{obj.name} is a collection instance: use Object > Apply > Make Instances Real first")
    raise HumansegError("the selection has no mesh with vertices: select the person's meshes, or their armature")


def visible_meshes() -> list[Object]:
    """The view layer's visible mesh objects that have vertices, less the custom shapes of bones, sorted by name."""
    bpy.context.view_layer.update()
    objects = list(bpy.context.view_layer.objects)
    shapes = {bone.custom_shape for obj in objects if obj.pose for bone in obj.pose.bones}
    meshes = [obj for obj in objects if obj.type == "MESH" and len(obj.data.vertices) and obj not in shapes]
    return sorted((obj for obj in meshes if obj.visible_get()), key=lambda obj: obj.name)


@contextmanager
def object_mode() -> Iterator[None]:
    """Leave Edit, Sculpt or any other mode for the length of the block, so that mesh data is current and writable."""
    active = bpy.context.view_layer.objects.active
    if active is None or active.mode == "OBJECT":
        yield
        return
    mode = active.mode
    bpy.ops.object.mode_set(mode="OBJECT")
    try:
        yield
    finally:
        if bpy.context.view_layer.objects.active == active:
            bpy.ops.object.mode_set(mode=mode)


def read_objects(objects: Sequence[Object]) -> SceneMesh:
    """Read mesh objects as one person, and leave the scene as it was. Objects that share a mesh each get a part."""
    with object_mode():
        originals = [_original(obj) for obj in objects]
        vertices, faces = _join(originals)
        starts = _starts([part for part, _ in originals])
        added, surfaces, end = [], [], len(vertices)
        for obj, start, (part, own_faces) in zip(objects, starts, originals):
            if _modifier_types(obj) & _COMPLETE_THE_PERSON:
                more, their_faces = _evaluated(obj, _KEEP_VERTICES | _COMPLETE_THE_PERSON)
                added.append(more)
                surfaces.append(their_faces + end)
                end += len(more)
            elif "MASK" in _modifier_types(obj):
                shown, _ = _evaluated(obj, _KEEP_VERTICES | {"MASK"})
                surfaces.append(_without_helpers(part, own_faces, shown) + start)
            else:
                surfaces.append(None)
    face_starts = _starts([part for _, part in originals])
    whole = vertices, faces
    if any(surface is not None for surface in surfaces):
        own = np.split(faces, face_starts[1:])
        whole = (
            np.concatenate([vertices, *added]),
            np.concatenate([mine if surface is None else surface for mine, surface in zip(own, surfaces)]),
        )
    return SceneMesh(vertices, faces, tuple(obj.name for obj in objects), starts, face_starts, whole)


def positions(mesh: Mesh) -> np.ndarray:
    """(V, 3) float32, in the mesh's own space."""
    result = np.empty((len(mesh.vertices), 3), np.float32)
    if len(result):
        mesh.attributes["position"].data.foreach_get("vector", result.ravel())
    return result


def corner_vertices(mesh: Mesh) -> np.ndarray:
    """(L,) int32, the vertex of each face corner."""
    result = np.empty(len(mesh.loops), np.int32)
    if len(result):
        mesh.attributes[".corner_vert"].data.foreach_get("value", result)
    return result


def triangles(mesh: Mesh) -> np.ndarray:
    """(F, 3) int32, the vertices of each loop triangle."""
    corners = corner_vertices(mesh)
    return corners.reshape(-1, 3) if len(corners) == 3 * len(mesh.polygons) else corners[triangle_corners(mesh)]


def triangle_corners(mesh: Mesh) -> np.ndarray:
    """(F, 3) the face corners of each loop triangle."""
    result = np.empty((len(mesh.loop_triangles), 3), np.uint32)  # Blender copies memory only when the types agree.
    mesh.loop_triangles.foreach_get("loops", result.ravel())
    return result


def _modifier_types(obj: Object) -> set[str]:
    return {modifier.type for modifier in obj.modifiers if modifier.show_viewport}


def _original(obj: Object) -> Arrays:
    """The object's own vertices, where its shape keys and deforming modifiers put them."""
    vertices, faces = _evaluated(obj, _KEEP_VERTICES)
    if _modifier_types(obj) & _USUALLY_KEEP_VERTICES and len(vertices) != len(obj.data.vertices):
        vertices, faces = _evaluated(obj, _KEEP_VERTICES - _USUALLY_KEEP_VERTICES)
    if not np.isfinite(vertices).all():
        raise HumansegError(f"object {obj.name} has NaN or infinite coordinates")
    return vertices, faces


def _evaluated(obj: Object, types: frozenset[str]) -> Arrays:
    """The object in world space, with only the modifiers of these types."""
    if _modifier_types(obj) <= types and obj.visible_get():
        return _world_arrays(obj)
    # Switching the object's own modifiers off would free its simulation caches, and a driver could switch them back.
    copy = obj.copy()
    try:
        for modifier in [modifier for modifier in copy.modifiers if modifier.type not in types]:
            copy.modifiers.remove(modifier)
        copy.hide_viewport = False
        bpy.context.scene.collection.objects.link(copy)
        return _world_arrays(copy)
    finally:
        bpy.data.objects.remove(copy)


def _world_arrays(obj: Object) -> Arrays:
    evaluated = obj.evaluated_get(bpy.context.evaluated_depsgraph_get())
    mesh, matrix = evaluated.data, np.array(evaluated.matrix_world, np.float64)
    vertices = positions(mesh) @ matrix[:3, :3].T
    vertices += matrix[:3, 3]
    faces = triangles(mesh)
    return vertices, faces if np.linalg.det(matrix[:3, :3]) >= 0 else faces[:, ::-1].copy()


def _without_helpers(vertices: np.ndarray, faces: np.ndarray, shown: np.ndarray) -> np.ndarray:
    """The faces of a masked mesh that belong to the person.

    A mask may hide a limb, which the network should see. It may also hide separate pieces that lie over the body, such
    as MakeHuman's fitting helpers, which would read as a skirt and long hair.
    """
    from ..core.mesh import islands, sum_by, weld  # A stock Blender, which has no SciPy, imports this module.

    if not len(shown):
        return faces
    kept, welded = weld(np.concatenate([vertices, shown]))
    pieces = islands(welded[faces], len(kept))[welded]
    own, count = pieces[: len(vertices)], pieces.max() + 1
    centres = sum_by(own, vertices, count) / np.maximum(np.bincount(own, minlength=count), 1)[:, None]
    helper = ((centres >= shown.min(axis=0)) & (centres <= shown.max(axis=0))).all(axis=1)
    helper[pieces[len(vertices) :]] = False
    return faces[~helper[own[faces[:, 0]]]]


def _starts(parts: Sequence[np.ndarray]) -> tuple[int, ...]:
    return (0, *np.cumsum([len(part) for part in parts[:-1]], dtype=int).tolist())


def _join(parts: Sequence[Arrays]) -> Arrays:
    if len(parts) == 1:
        return parts[0]
    vertices, faces = zip(*parts)
    return np.concatenate(vertices), np.concatenate([part + start for part, start in zip(faces, _starts(vertices))])
