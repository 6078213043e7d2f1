"""Making an armature, and binding objects to it."""

from collections.abc import Sequence

import bpy
import numpy as np
from bpy.types import Collection, Object
from mathutils import Matrix

from .editing import select_only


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
