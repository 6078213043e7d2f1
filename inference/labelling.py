"""Showing a teacher the views of a figure, and counting its votes."""

from collections.abc import Mapping
from typing import Protocol

import numpy as np

from ..core.cameras import Camera
from ..core.class_names import class_mapping
from ..core.steps import Progress, Steps
from ..core.views import View
from ..core.voting import Ballot
from ..core.welded import WeldedMesh
from .teachers import Teacher


class Drawable(Protocol):
    """What `blender_addon.figure.Figure` offers, in this process or another."""

    look: str

    def draw(self, camera: Camera) -> tuple[np.ndarray, np.ndarray]: ...


def see(figure: Drawable, surface: WeldedMesh, camera: Camera) -> tuple[View, np.ndarray]:
    """One view of a figure whose surface this is, and its picture."""
    colour, triangles = figure.draw(camera)
    view = View(surface, camera, triangles)
    return view, view.picture(colour, figure.look)


def vote_steps(figure: Drawable, cameras: Mapping[str, Camera], teacher: Teacher, ballot: Ballot) -> Steps[None]:
    """Add the teacher's votes from each camera, by the name of its view, to the ballot."""
    mapping = class_mapping(teacher.names, ballot.labels)
    for index, (name, camera) in enumerate(cameras.items()):
        text = f"Looking at view {index + 1} of {len(cameras)}"
        yield Progress(index / len(cameras), text)
        view, picture = see(figure, ballot.surface, camera)
        yield Progress((index + 0.5) / len(cameras), text)
        if len(view.pixels):
            ballot.add(view, teacher.parse(picture, view.mask, name), mapping)
