"""From classes at the pixels of many views to classes at the points of a surface."""

import numpy as np
from scipy import sparse

from .labels import LabelSet
from .sides import Sides
from .views import View
from .welded import WeldedMesh, nearest_vertices

SMALL = 2.0  # A point with fewer square pixels than this may be missed by every pixel, so it is depth-tested too.
DEPTH_TOLERANCE = 1.5  # pixels
_BATCH = 2_000_000  # pixels that wait to be counted together


class Ballot:
    """Votes for the classes of a label set. Takes 4 bytes for each point and class.

    A pixel gives its probabilities to its triangle's three corners, more to the nearer ones. With `majority` it is the
    paper's count instead: one vote for the pixel's best class at each corner, no depth test, and no change of side.
    """

    def __init__(self, surface: WeldedMesh, labels: LabelSet, sides: Sides, majority: bool = False) -> None:
        self.surface, self.labels, self.sides, self.majority = surface, labels, sides, majority
        self.shown: list[np.ndarray] = []  # for each view, the image area (C,) of each class, in the mesh's unit
        self._votes: np.ndarray | None = None
        self._waiting: list[tuple[sparse.coo_array, np.ndarray]] = []

    def add(self, view: View, probabilities: np.ndarray, mapping: np.ndarray) -> None:
        """Count a teacher's probabilities (P, T) at a view's pixels. `mapping` (T, C) takes them to the label set."""
        if self.majority:
            probabilities = mapping.take(probabilities.argmax(axis=1), axis=0)
        else:
            probabilities = probabilities @ self.sides.corrected(mapping, self.labels, view, probabilities)
        count = len(probabilities)
        self.shown.append(np.ones(count, np.float32) @ probabilities * view.camera.pixel**2)

        points, pixels = view.corners.ravel(), np.repeat(np.arange(count, dtype=np.int32), 3)
        weights = np.ones(3 * count, np.float32) if self.majority else 3 * view.weights.ravel()
        if not self.majority:
            small, their_pixels = _visible_small_points(view)
            points, pixels = np.concatenate([points, small]), np.concatenate([pixels, their_pixels])
            weights = np.concatenate([weights, np.ones(len(small), np.float32)])
        self._waiting.append((sparse.coo_array((weights, (points, pixels)), (len(self.surface), count)), probabilities))
        if sum(len(waiting) for _, waiting in self._waiting) > _BATCH:
            self.votes()

    def votes(self) -> np.ndarray:
        """(W, C) float32, the votes so far."""
        if self._waiting:
            matrices, probabilities = zip(*self._waiting)
            counted = sparse.hstack(matrices, format="coo") @ np.concatenate(probabilities)
            self._votes, self._waiting = counted if self._votes is None else counted + self._votes, []
        return np.zeros((len(self.surface), len(self.labels)), np.float32) if self._votes is None else self._votes

    def result(self) -> tuple[np.ndarray, np.ndarray]:
        """Each point's class (W,) uint8, and the share of its votes (W,) that agree. Both are 0 with no vote."""
        return winners(self.surface, self.votes(), self.labels, self.sides, self.majority)

    def agreement(self, voted: np.ndarray, shares: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """The `shares` (W,) of `result`, brought up to date where clean-up has turned its `voted` into `classes`."""
        changed = np.flatnonzero(voted != classes)
        votes, new = self.votes()[changed], classes[changed]
        agree = (np.arange(len(self.labels)) == new[:, None]) | (self.labels.mirror == new[:, None]) & (
            not self.majority
        )
        shares = shares.copy()
        shares[changed] = (votes * agree).sum(axis=1) / np.maximum(votes.sum(axis=1), 1e-20)
        return shares


def winners(
    surface: WeldedMesh, votes: np.ndarray, labels: LabelSet, sides: Sides, majority: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """The best class (W,) in `votes` (W, C), never the background, and its share (W,). Both are 0 with no vote.

    The two sides of a part pool their votes, and `sides` then says which it is. With `majority` they do not: `sides`
    only decides where left and right have equal votes, as from a teacher that knows no sides.
    """
    mirror, rows = labels.mirror, np.arange(len(votes))
    pool = np.eye(len(labels), dtype=np.float32)
    if not majority:
        pool[mirror, np.arange(len(labels))] = 1
    pool[:, 0] = 0
    best = np.concatenate([(block @ pool).argmax(axis=1) for block in np.array_split(votes, 1 + len(votes) // 8192)])
    own, other = votes[rows, best], votes[rows, mirror[best]]
    result = sides.settle(surface, best.astype(np.uint8), labels, (own - other) / np.maximum(own + other, 1e-20))
    pooled = mirror[best] != best
    if majority:
        pooled &= own == other
        result = np.where(pooled, result, best).astype(np.uint8)
    top = (own + other * pooled) * (best != 0)
    return result, np.minimum(top / np.maximum(votes @ np.ones(len(labels), np.float32), 1e-20), 1)


def fill(surface: WeldedMesh, labels: np.ndarray, along_surface: bool = True) -> np.ndarray:
    """Give each point labelled 0 the nearest label along the surface, or through space where none is connected."""
    labels = labels[surface.nearest_along(labels != 0)[0]] if along_surface else labels.copy()
    known = labels != 0
    if known.any() and not known.all():
        sources = np.flatnonzero(known)
        if along_surface:
            sources = sources[:: 1 + len(sources) // 100_000]
        labels[~known] = labels[sources[nearest_vertices(surface.points[sources], surface.points[~known])]]
    return labels


def _visible_small_points(view: View) -> tuple[np.ndarray, np.ndarray]:
    """The small points that lie at the depth of the pixel they fall in, and that pixel's place in the view."""
    (width, height), (x, y, depth) = view.camera.size, view.projected.T
    places = y.astype(np.int32).clip(0, height - 1) * width + x.astype(np.int32).clip(0, width - 1)
    near = np.abs(view.image(view.depths, np.inf).take(places) - depth) < DEPTH_TOLERANCE
    points = np.flatnonzero(near & (view.surface.areas < SMALL * view.camera.pixel**2)).astype(np.int32)
    return points, view.image(np.arange(len(view.pixels), dtype=np.int32), 0).take(places.take(points))
