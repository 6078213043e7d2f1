"""Left and right, settled in 3D. Parsers of images confuse them from behind, and some do not know them at all."""

import numpy as np

from .labels import BODY, LabelSet
from .views import View
from .welded import WeldedMesh

# The words that class names end in, for the arms and for the legs.
_LIMBS = (("arm", "forearm", "hand", "glove"), ("leg", "thigh", "shin", "foot", "sock", "shoe"))
_ONE_SIDED = 0.8  # A connected limb whose evidence leans this far is all on one side.


def _limbs(labels: LabelSet) -> tuple[np.ndarray, np.ndarray]:
    """By class: 1 for a part of an arm, 2 of a leg, 0 for one with no side; and +1 for left, -1 for right."""
    signs = np.array([name.startswith("left_") - name.startswith("right_") for name in labels.names], np.float32)
    limbs = [1 + (name.split("_")[-1] in _LIMBS[1]) for name in labels.names]
    return np.where(signs, limbs, 0).astype(np.uint8), signs


class Sides:
    """What the shape says of each point's side, were it on an arm and were it on a leg.

    `body` (W, len(BODY)) holds the probabilities of the body regions, and `rotation` stands the surface upright. Where
    they say nothing, or `body` is None, the half of the body that a point is in decides.
    """

    def __init__(self, surface: WeldedMesh, rotation: np.ndarray, body: np.ndarray | None = None) -> None:
        across = surface.points @ rotation[0].astype(np.float32)
        halves = np.sign(across - np.float32(across @ surface.areas / surface.areas.sum()))
        self.leaning = np.repeat(0.02 * halves[:, None], 3, axis=1)  # (W, 3) by limb: positive for left
        if body is not None:
            limbs, signs = _limbs(BODY)
            self.leaning += body @ (np.eye(3, dtype=np.float32)[limbs] * signs[:, None])

    def corrected(self, mapping: np.ndarray, labels: LabelSet, view: View, probabilities: np.ndarray) -> np.ndarray:
        """`mapping` (T, C), with sides swapped for each part that the teacher mostly got wrong in this view."""
        limbs, signs = _limbs(labels)
        leaning = self.leaning.take(view.corners[::8, 0], axis=0)
        agreement = (mapping.T @ (probabilities[::8].T @ leaning))[np.arange(len(labels)), limbs] * signs
        return np.where(agreement + agreement[labels.mirror] < 0, mapping[:, labels.mirror], mapping)

    def settle(self, surface: WeldedMesh, classes: np.ndarray, labels: LabelSet, lead: np.ndarray) -> np.ndarray:
        """`classes` (W,), each on its right side. `lead` (W,) in -1..1 is how far the votes prefer the side it has.

        Unanimous votes outweigh the shape, which matters where limbs cross.
        """
        limbs, signs = _limbs(labels)
        limb = limbs[classes]
        points = np.flatnonzero(limb)
        sign, areas = signs[classes[points]], surface.areas[points]
        evidence = lead[points] * sign + 0.8 * self.leaning[points, limb[points]]
        patch = surface.patches(limb)[points]
        mean = (np.bincount(patch, evidence * areas) / (np.bincount(patch, np.abs(evidence) * areas) + 1e-30))[patch]
        side = np.where(np.abs(mean) > _ONE_SIDED, mean, evidence + 0.2 * mean)
        swapped = points[side * sign < 0]
        result = classes.copy()
        result[swapped] = labels.mirror[classes[swapped]]
        return result
