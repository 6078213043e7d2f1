"""Refine with Views: the built-in teacher looks at the objects, and its votes join the point network's."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from bpy.types import Object

from ..core.cameras import orbit
from ..core.fusion import REACH, TRUST, fuse
from ..core.labels import BODY
from ..core.mesh import lengths
from ..core.sides import Sides
from ..core.steps import Progress, Steps, within
from ..core.voting import Ballot
from ..core.welded import WeldedMesh, nearest_vertices
from ..inference.labelling import vote_steps
from ..inference.segmenter import Segmentation
from ..inference.teachers.built_in import BuiltInTeacher
from .figure import Figure
from .label_record import Record
from .scene_mesh import SceneMesh


def refine_steps(
    objects: Sequence[Object], mesh: SceneMesh, segmentation: Segmentation, backbone: str | Path | None = None
) -> Steps[Segmentation]:
    """The segmentation of `mesh.whole` with new `labels` and `confidence`. It never uses the network.

    Views are in colour if the objects have colour, and in clay if not. They say nothing of the `body` regions or of a
    point cloud, so those come back as they were. The objects are read in the first step, and are left unchanged.
    """
    labels = segmentation.label_set
    if labels == BODY or not len(mesh.whole[1]):
        return segmentation
    ours = [layer.attributes["color"] for obj in objects for layer in Record.load(obj.data).layers.values()]
    figure = Figure(objects, ignored=ours)
    if not len(figure.faces):
        return segmentation
    yield Progress(0, "Loading the teacher")
    teacher = BuiltInTeacher(backbone)
    yield Progress(0.04, "Preparing the views")
    shown = WeldedMesh(figure.vertices, figure.faces)
    ballot = Ballot(shown, labels, Sides(shown, segmentation.rotation))
    yield from within(vote_steps(figure, orbit(shown.outline, segmentation.rotation), teacher, ballot), 0.08, 0.9)

    yield Progress(0.9, "Counting the votes")
    if np.array_equal(figure.vertices, mesh.whole[0]):
        own, votes = shown, ballot.votes()
    else:
        own = WeldedMesh(*mesh.whole)
        votes = _carried(ballot.votes(), shown, own)
    yield Progress(0.95, "Joining the views with the shape")
    sides = Sides(own, segmentation.rotation, segmentation.probabilities("body")[own.kept])
    network = segmentation.probabilities(labels.name)[own.kept]
    classes, confidence = fuse(own, votes, network, labels, sides, TRUST[figure.look])
    return replace(segmentation, labels=classes[own.welded], confidence=confidence[own.welded])


def _carried(votes: np.ndarray, shown: WeldedMesh, own: WeldedMesh) -> np.ndarray:
    """Votes on what the modifiers make of a mesh, for its own points. Those that a mask hides get none."""
    points = own.points + (own.origin - shown.origin)
    voted = np.flatnonzero(votes.any(axis=1))
    nearest = voted[nearest_vertices(shown.points[voted], points)]
    slack = np.sqrt(np.maximum(own.areas, shown.areas[nearest])) / 2 + REACH / 10 * np.sqrt(own.areas.sum())
    return votes[nearest] * (lengths(shown.points[nearest] - points) < slack)[:, None]
