"""Standing a person upright by moving their objects, with no change to the meshes."""

from collections.abc import Sequence

import numpy as np
from bpy.types import Object
from mathutils import Matrix

from ..core.rotation import rotation_between

_SNAP = np.cos(np.radians(12))


def stand_upright(objects: Sequence[Object], vertices: np.ndarray, rotation: np.ndarray) -> None:
    """Turn the person, whose world-space `vertices` stand when turned by `rotation`, and put their feet at Z = 0."""
    rotation = _snapped(rotation)
    centre = (vertices.min(axis=0) + vertices.max(axis=0)) / 2
    move = np.eye(4)
    move[:3, :3], move[:3, 3] = rotation, centre - rotation @ centre
    move[2, 3] = -(vertices @ rotation[2]).min()
    for obj in _roots(objects):
        obj.matrix_world = Matrix(move.tolist()) @ obj.matrix_world


def _snapped(rotation: np.ndarray) -> np.ndarray:
    """Most models lie exactly along an axis, and a few degrees off it is only the pose or the network's doubt."""
    for row in (2, 1):
        axis = np.rint(rotation[row]) * (np.abs(rotation[row]) > _SNAP)
        if not axis.any():
            break
        rotation = rotation @ rotation_between(rotation[row], axis).T
    return rotation


def _roots(objects: Sequence[Object]) -> set[Object]:
    """The fewest objects to move: the person's meshes and armature, or a parent that holds nothing else."""
    own = {*objects, *filter(None, (obj.find_armature() for obj in objects))}
    for obj in list(own):
        while (obj := obj.parent) and obj.type in {"EMPTY", "ARMATURE"}:
            if any(
                child.type == "MESH" and child.visible_get() and child not in own for child in obj.children_recursive
            ):
                break
            own.add(obj)
    return own - {child for obj in own for child in obj.children_recursive}
