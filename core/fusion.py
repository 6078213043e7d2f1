"""Joining a teacher's votes with the point network's probabilities. The two make different mistakes."""

import numpy as np

from .cleanup import clean
from .labels import LabelSet
from .mesh import blocks
from .sides import Sides
from .voting import winners
from .welded import WeldedMesh

# The teacher's share of the say, by what it was shown. Colour tells it much that the network cannot know.
TRUST = {"textured": 0.85, "plain": 0.8, "clay": 0.7}
REACH = 0.03  # How far votes carry into what no view saw, over the root of the surface's area: 4 cm on an adult.
_FLOOR = 0.003  # Neither side can rule a class out.


def fuse(
    mesh: WeldedMesh, votes: np.ndarray, network: np.ndarray, labels: LabelSet, sides: Sides, trust: float
) -> tuple[np.ndarray, np.ndarray]:
    """Classes (W,) and confidence (W,) from the weighted geometric mean of `votes` and `network`, both (W, C).

    Points far from any vote, such as layers under the clothes, keep the network's class.
    """
    totals = votes @ np.ones(len(labels), np.float32)
    nearest, distances = mesh.nearest_along(totals > 0)
    say = (trust * np.exp(-distances / (REACH * np.sqrt(mesh.areas.sum())))).astype(np.float32)[:, None]
    pool = np.eye(len(labels), dtype=np.float32)
    pool[labels.mirror, np.arange(len(labels))] = 1
    fused = np.empty_like(network)
    for block in blocks(len(mesh)):
        teacher = votes[nearest[block]] @ pool / np.maximum(totals[nearest[block], None], 1e-20) + _FLOOR
        own = network[block] + _FLOOR / pool.sum(axis=0)
        fused[block] = own * (teacher / (own @ pool)) ** say[block]
    fused[:, 0] = 0
    voted, confidence = winners(mesh, fused, labels, sides)
    classes = clean(mesh, voted, confidence, labels)
    changed = np.flatnonzero(classes != voted)
    confidence[changed] = fused[changed, classes[changed]] / fused[changed].sum(axis=1)
    return classes, confidence
