"""Create Rig: an armature on the predicted joints, bound by the body regions."""

from collections.abc import Sequence

import bpy
import numpy as np
from bpy.types import Object

from ..core.errors import HumansegError
from ..core.labels import BODY, MISSING
from ..core.skeleton import BONES, bone_ends, skin_weights
from ..core.steps import Progress, Steps, within
from ..core.weights import Weights
from ..core.welded import WeldedMesh
from .armature import bind, make_armature
from .jobs import watching
from .label_reader import read_layer
from .label_record import label_sets
from .label_writer import check_writable, is_skinned
from .mesh_data import actives_kept, free_suffix, taken_names
from .scene_mesh import SceneMesh, object_mode, read_objects
from .segmenting import person_steps
from .vertex_groups import add_weights


def rig_steps(objects: Sequence[Object], model: str, force: bool) -> Steps[str]:
    """Give the person an armature. Body regions that the objects already have are used, corrections and all."""
    check_writable(objects)
    if is_skinned(objects):
        raise HumansegError("this person already has an armature: remove their Armature modifiers to replace it")
    with object_mode():
        mesh = read_objects(objects)
        stored = read_layer(objects, "BODY").labels if "BODY" in label_sets(objects) else None
    joints, rotation, weights = yield from watching(_skeleton(mesh, stored, model, force), objects, mesh)
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")

    suffix = free_suffix([bone.name for bone in BONES.values()], set().union(*map(taken_names, objects)))
    names = {region: bone.name + suffix for region, bone in BONES.items()}
    ends = {names[region]: span for region, span in bone_ends(joints).items()}
    parents = {names[region]: names[bone.parent] for region, bone in BONES.items() if bone.parent}
    rig = make_armature("Rig", objects[0].users_collection[0], ends, parents, rotation)
    meshes = [obj.data for obj in objects]
    for obj in objects:
        if obj.data.users > 1 and meshes.count(obj.data) > 1:  # Weights belong to the mesh, and differ by side.
            meshes.remove(obj.data)
            obj.data = obj.data.copy()
    for obj, rows in zip(objects, mesh.slices):
        with actives_kept(obj):
            groups = {BODY.id(region): obj.vertex_groups.new(name=name).name for region, name in names.items()}
            add_weights(obj, groups, weights.take(rows))
    bind(objects, rig)
    return f"Made {rig.name}, with {len(names)} bones: switch to Pose Mode to try it"


def _skeleton(
    mesh: SceneMesh, stored: np.ndarray | None, model: str, force: bool
) -> Steps[tuple[np.ndarray, np.ndarray, Weights]]:
    result = yield from within(person_steps(mesh, "body", model, force), 0, 0.6)
    regions = result.labels[: len(mesh.vertices)]
    if stored is not None:
        regions = np.where(np.isin(stored, (0, MISSING)), regions, stored)
    yield Progress(0.6, "Blending weights")
    weights = skin_weights(WeldedMesh(mesh.vertices, mesh.faces), regions, result.joints)
    yield Progress(0.9, "Binding")
    return result.joints, result.rotation, weights
