"""Making an armature for a person, and binding them to it."""

from collections.abc import Sequence

import bpy
import numpy as np
from bpy.types import Collection, Object
from mathutils import Matrix

from ..core.errors import HumansegError
from ..core.labels import BODY, MISSING
from ..core.skeleton import BONES, bone_ends, skin_weights
from ..core.steps import Progress, Steps, within
from ..core.weights import Weights
from ..core.welded import WeldedMesh
from .editing import select_only
from .jobs import watching
from .label_reader import read_layer
from .label_record import label_sets
from .label_writer import check_writable, is_skinned
from .mesh_data import actives_kept, add_weights, free_suffix, taken_names
from .scene_mesh import SceneMesh, object_mode, read_objects
from .segmenting import person_steps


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


def make_armature(
    name: str, collection: Collection, ends: dict[str, np.ndarray], parents: dict[str, str], rotation: np.ndarray
) -> Object:
    """An armature at the origin, left selected. Bones bend forward about X, for a body that `rotation` stands up."""
    rig = bpy.data.objects.new(name, bpy.data.armatures.new(name))
    rig.show_in_front = True
    (bpy.context.scene.collection if collection.library else collection).objects.link(rig)
    select_only([rig])
    bpy.ops.object.mode_set(mode="EDIT")
    forward, up = -rotation[1], rotation[2]
    for bone_name, (head, tail) in ends.items():
        bone = rig.data.edit_bones.new(bone_name)
        bone.head, bone.tail = head, tail
        bone.align_roll(up if abs(np.dot(bone.vector.normalized(), forward)) > 0.7 else forward)
        if bone_name in parents:
            bone.parent = rig.data.edit_bones[parents[bone_name]]
            bone.use_connect = bone.parent.tail == bone.head
    bpy.ops.object.mode_set(mode="OBJECT")
    return rig


def bind(objects: Sequence[Object], rig: Object) -> None:
    """Deform the objects by an armature at the origin, and parent them to it where they stand."""
    places = [obj.matrix_world.copy() for obj in objects]
    for obj, place in zip(objects, places):
        obj.modifiers.new("Armature", "ARMATURE").object = rig
        if obj.parent not in objects:
            was_child, obj.parent, obj.parent_type = obj.parent, rig, "OBJECT"
            obj.matrix_parent_inverse = place @ obj.matrix_basis.inverted_safe() if was_child else Matrix()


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
